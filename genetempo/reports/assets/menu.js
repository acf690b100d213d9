// Figures of one thing at a time, such as a module.

async function drawMenu(host, block) {
  const id = `menu-${block.id}`;
  const options = block.choices.map((text) => element("option", {}, text));
  const select = element("select", { id, onchange: () => show(select.selectedIndex) }, options);
  const places = block.figures.map((figure) => element("div", { class: figure.wide ? "block wide" : "block" }));

  function show(choice) {
    block.chosen = select.selectedIndex = (choice + options.length) % options.length;
    const about = block.choices[block.chosen].split(" · ")[0];
    return Promise.all(block.figures.map((figure, place) => drawFigure(places[place], figure, block.chosen, about)));
  }

  const previous = smallButton("‹", `Previous: ${block.title}`, () => show(select.selectedIndex - 1));
  const next = smallButton("›", `Next: ${block.title}`, () => show(select.selectedIndex + 1));
  const bar = element("div", { class: "bar" }, element("label", { for: id }, block.title), select, previous, next);
  host.replaceChildren(element("div", { class: "menu" }, bar, element("div", { class: "blocks" }, places)));
  await show(block.chosen ?? 0);
}
