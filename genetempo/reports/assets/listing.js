// A table that can be searched, sorted and paged.

const PAGE_ROWS = 10;

async function drawListing(host, block) {
  const frame = await loadColumns(block.rows);
  const all = [...(frame.columns[0] ?? []).keys()];
  const columns = frame.names
    .map((name, place) => ({
      name,
      values: frame.columns[place],
      sample: frame.columns[place].find((v) => v !== null),
    }))
    .filter((column) => column.sample !== undefined);
  for (const column of columns) column.class = typeof column.sample === "number" ? "number" : undefined;
  let [found, start, texts] = [all, 0, null];

  function search() {
    texts ??= all.map((row) =>
      columns
        .map(({ values }) => values[row] ?? "")
        .join("\t")
        .toLowerCase(),
    );
    const words = box.value.toLowerCase().split(/\s+/).filter(Boolean);
    found = order.filter((row) => words.every((word) => texts[row].includes(word)));
    show(0);
  }

  function sortBy({ values, sample }, header) {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = typeof sample === "string" ? byText : (a, b) => a - b;
    order.sort((a, b) => (values[a] === null) - (values[b] === null) || sign * compare(values[a], values[b]));
    search();
  }

  function cell(column, row) {
    const text = formatValue(column.values[row]);
    return element("td", { class: column.class, tabindex: text.length > 45 ? 0 : undefined }, text);
  }

  function show(first) {
    start = first;
    const page = found.slice(start, start + PAGE_ROWS);
    body.replaceChildren(
      ...page.map((row) =>
        element(
          "tr",
          {},
          columns.map((column) => cell(column, row)),
        ),
      ),
    );
    const range = `${formatValue(start + 1)}–${formatValue(start + page.length)} of ${formatValue(found.length)}`;
    const cut = `. Only the first ${formatValue(all.length)} of ${formatValue(block.total)} rows are in this report.`;
    status.textContent = (page.length ? range : "No rows") + (all.length < block.total ? cut : "");
    previous.disabled = start === 0;
    next.disabled = start + PAGE_ROWS >= found.length;
  }

  const order = [...all];
  const headers = columns.map((column, place) => {
    const button = element("button", { type: "button", onclick: () => sortBy(column, headers[place]) }, column.name);
    return element("th", { scope: "col", class: column.class }, button);
  });
  const box = element("input", {
    type: "search",
    placeholder: "Search",
    "aria-label": `Search ${block.title}`,
    oninput: search,
  });
  const body = element("tbody");
  const status = element("span", { class: "grow muted", role: "status" });
  const previous = smallButton("Previous", `Previous rows: ${block.title}`, () => show(start - PAGE_ROWS));
  const next = smallButton("Next", `Next rows: ${block.title}`, () => show(start + PAGE_ROWS));
  const table = element("table", {}, element("thead", {}, element("tr", {}, headers)), body);
  const long = block.total > PAGE_ROWS;
  show(0);
  host.replaceChildren(
    element(
      "div",
      { class: "listing" },
      element("div", { class: "bar" }, element("h3", { class: "grow" }, block.title), long ? box : []),
      element("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": block.title }, table),
      long || !all.length ? element("div", { class: "bar" }, status, long ? [previous, next] : []) : [],
    ),
  );
}
