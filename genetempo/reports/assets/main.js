// Draw each block as it comes near the screen, so that a long report opens at once.

const DRAW = { figure: drawFigure, graph: drawGraph, listing: drawListing, menu: drawMenu };
const blocks = unpack(packedBlocks);
const hosts = [...document.querySelectorAll("[data-block]")];
const drawnAt = new Map(); // the width that each host had

async function draw(host) {
  const block = (await blocks)[host.dataset.block];
  const drawn = drawnAt.get(host);
  const refits = ["figure", "menu"].includes(block.sort) && Math.abs(drawn - host.clientWidth) > 40;
  if (!host.clientWidth || (drawn !== undefined && !refits)) return;
  drawnAt.set(host, host.clientWidth);
  try {
    await DRAW[block.sort](host, block);
  } catch (error) {
    host.replaceChildren(element("p", { class: "caution problem" }, `“${block.title}” could not be drawn.`));
    throw error;
  } finally {
    host.classList.remove("waiting");
  }
}

const nearScreen = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && draw(entry.target)),
  { rootMargin: "600px" },
);
hosts.forEach((host) => nearScreen.observe(host));

// The rest follow one by one, for printing and for the browser's own search. A study's closed steps wait.
(async () => {
  for (const host of hosts.filter((host) => !host.closest("details:not([open])"))) {
    await new Promise((resolve) => setTimeout(resolve, 30));
    await draw(host).catch(reportError);
  }
})();

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => drawnAt.forEach((_, host) => draw(host)), 200);
});

// In a notebook's frame, following a link would load the notebook itself.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  event.preventDefault();
  const part = document.getElementById(link.getAttribute("href").slice(1));
  if (part.matches("details")) part.open = true;
  part.tabIndex = -1;
  part.focus({ preventScroll: true });
  part.scrollIntoView();
});
