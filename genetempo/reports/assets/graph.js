// The interactive view of a network.

const GRAPH_STYLE = [
  {
    selector: "node",
    style: {
      width: "data(size)",
      height: "data(size)",
      shape: "data(shape)",
      label: "data(label)",
      color: INK,
      "background-color": "data(colour)",
      "border-width": 0.7,
      "border-color": INK,
      "font-family": FONT,
      "font-size": LABEL_SIZE,
      "text-valign": "bottom",
      "text-margin-y": 2,
      "text-outline-color": "white",
      "text-outline-width": 1.5,
    },
  },
  {
    selector: "edge",
    style: {
      width: "data(width)",
      opacity: 0.75,
      "curve-style": "bezier",
      "control-point-step-size": 16,
      "arrow-scale": 0.9,
      "line-color": "data(colour)",
      "line-style": "data(line)",
      "target-arrow-color": "data(colour)",
      "target-arrow-shape": "data(head)",
    },
  },
  { selector: ".faded", style: { opacity: 0.12 } },
  { selector: "node.found", style: { label: "data(node)" } },
];

const PANS = { ArrowLeft: { x: 60 }, ArrowRight: { x: -60 }, ArrowUp: { y: 60 }, ArrowDown: { y: -60 } };

/** An edge that several modules share is drawn once, at its strongest. */
function distinct(edges) {
  const seen = new Set();
  return edges.filter((edge) => {
    const key = JSON.stringify([edge.source, edge.target, edge.directed, edge.sign]);
    return !seen.has(key) && seen.add(key);
  });
}

/** How many edges to offer, and how many to show at first: the significant ones, or 50, as far as is legible. */
function edgeCounts(edges, narrow) {
  const trusted = edges.filter((edge) => !edge.doubtful).length || edges.length;
  const steps = [25, 50, 75, 100, 150, 200, 300, 600, trusted].map((count) => Math.min(count, edges.length, 600));
  const counts = [...new Set(steps)].sort((a, b) => a - b);
  function isLegible(count) {
    const nodes = new Set(edges.slice(0, count).flatMap((edge) => [edge.source, edge.target])).size;
    return count <= Math.min(Math.max(trusted, 50), 3 * nodes) && nodes <= (narrow ? 45 : 110);
  }
  return [counts, counts.findLast(isLegible) ?? counts[0]];
}

async function drawGraph(host, block) {
  const [allNodes, allEdges] = await Promise.all([loadRows(block.nodes), loadRows(block.edges)]);
  // Cytoscape adds a style sheet of its own, which the report's policy forbids, unless it finds this id.
  if (!document.getElementById("__________cytoscape_stylesheet")) {
    document.head.append(element("meta", { id: "__________cytoscape_stylesheet" }));
  }
  const canvas = element("div", { class: "canvas", role: "img", "aria-label": block.title, tabindex: 0, onkeydown });
  const status = element("span", { class: "muted", role: "status" });
  const legend = element("div", { class: "key" });
  let edges, key;

  function show(count) {
    const aspect = (canvas.clientWidth / canvas.clientHeight) ** 0.7;
    const { nodes, links } = arrange(allNodes, edges.slice(0, count), block.groups, aspect);
    cy.elements().remove();
    cy.add(nodes.map(({ x, y, ...data }) => ({ group: "nodes", data, position: { x, y } })));
    cy.add(links.map((data) => ({ group: "edges", data })));
    fit();
    find();
    key = graphKey(nodes, links, block.groups);
    const symbol = (node, edge) => shape("svg", { width: 24, height: 14 }, keySymbol(node, edge));
    legend.replaceChildren(...key.map(([text, node, edge]) => element("span", {}, symbol(node, edge), text)));
  }

  function zoom(level) {
    cy.zoom({ level, renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 } });
  }

  function fit() {
    cy.fit(undefined, 16);
    zoom(Math.min(cy.zoom(), 1.4));
  }

  /** Fade all but these nodes and their neighbours; with null, nothing. */
  function pickOut(nodes) {
    cy.elements().removeClass("faded found");
    if (nodes) cy.elements().difference(nodes.closedNeighborhood().addClass("found")).addClass("faded");
  }

  function find() {
    const text = box.value.trim().toLowerCase();
    const found = text ? cy.nodes().filter((node) => node.data("node").toLowerCase().includes(text)) : null;
    status.textContent = found?.empty() ? "Not among the nodes drawn. Try more edges, or the tables below." : "";
    pickOut(found?.empty() ? null : found);
  }

  function onkeydown(event) {
    if (!Object.hasOwn(PANS, event.key)) return;
    event.preventDefault();
    cy.panBy(PANS[event.key]);
  }

  function choosePart(part) {
    edges = part === undefined ? distinct(allEdges) : allEdges.filter((edge) => edge.part === part);
    const [counts, first] = edgeCounts(edges, isNarrow(host.clientWidth));
    countMenu.replaceChildren(...counts.map((count) => element("option", { value: count }, `${count} edges`)));
    show((countMenu.value = first));
  }

  const parts = [...new Set(allEdges.map((edge) => edge.part))].filter((part) => part !== null).sort(byText);
  const partMenu = element(
    "select",
    { "aria-label": `Which ${block.parts}`, onchange: () => choosePart(parts[partMenu.selectedIndex - 1]) },
    [`Every ${block.parts}`, ...parts.map((part) => `${block.parts} ${part}`)].map((text) =>
      element("option", {}, text),
    ),
  );
  const countMenu = element("select", { "aria-label": "Edges shown", onchange: () => show(+countMenu.value) });
  const box = element("input", { type: "search", placeholder: "Find a node", "aria-label": "Find a node", oninput: find });
  const controls = element(
    "div",
    { class: "bar controls" },
    parts.length > 1 ? partMenu : [],
    countMenu,
    box,
    smallButton("+", "Zoom in", () => zoom(cy.zoom() * 1.4)),
    smallButton("−", "Zoom out", () => zoom(cy.zoom() / 1.4)),
    smallButton("Fit", "Fit the network", fit),
    status,
  );
  host.replaceChildren(figureFrame(block, () => graphSvg(cy, key), [controls, canvas, legend]));

  // The wheel is left to scroll the page.
  const cy = graphs.cytoscape({
    container: canvas,
    style: GRAPH_STYLE,
    userZoomingEnabled: false,
    autounselectify: true,
  });
  const describe = (item) =>
    item.isNode()
      ? [item.data("node"), item.data("group")].filter(Boolean).join("\n")
      : `${item.source().data("node")} ${item.data("directed") ? "→" : "–"} ${item.target().data("node")}\n` +
        `Weight: ${formatValue(item.data("weight"))}`;
  cy.on("tap", ({ target }) => pickOut(target.isNode?.() ? target : null));
  cy.on("mouseover", "node, edge", ({ target, originalEvent }) => showTip(originalEvent, describe(target)));
  cy.on("mouseout", "node, edge", () => showTip());
  let fitted = cy.width();
  cy.on("resize", () => cy.width() !== fitted && ((fitted = cy.width()), fit()));
  choosePart();
}
