// Where a network's nodes go, and how nodes and edges look. The screen and the saved figure share this.

const NODE_SHAPES = ["ellipse", "rectangle", "diamond", "hexagon"];
const NODE_COLOURS = ["#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00"];
const EDGE_COLOURS = { 1: "#d55e00", 0: "#7d8894", "-1": "#0072b2" };
const LABEL_SIZE = 11;
const MOST_LABELS = 110;

function groupLook(groups, group) {
  const place = groups.indexOf(group);
  if (place < 0) return { colour: groups.length ? "#d5dae0" : "#56b4e9", shape: "ellipse" };
  return { colour: NODE_COLOURS[place], shape: NODE_SHAPES[(groups.length - 1 - place) % NODE_SHAPES.length] };
}

function edgeLook({ sign, directed, doubtful }) {
  return {
    colour: EDGE_COLOURS[sign],
    head: !directed ? "none" : sign < 0 ? "tee" : "triangle",
    line: doubtful ? "dashed" : "solid",
  };
}

/** The nodes that `edges` join, and those edges, with their looks and places. d3's forces repeat exactly. */
function arrange(allNodes, edges, groups, aspect) {
  const degrees = new Map();
  for (const end of edges.flatMap((edge) => [edge.source, edge.target])) degrees.set(end, (degrees.get(end) ?? 0) + 1);
  const chosen = allNodes
    .map((node) => ({ ...node, degree: degrees.get(node.node) }))
    .filter((node) => node.degree)
    .sort((a, b) => b.degree - a.degree);
  const nodes = chosen.map((node, place) => ({
    ...node,
    ...groupLook(groups, node.group),
    id: `n${place}`,
    size: 8 + 18 * Math.sqrt(node.degree / Math.max(10, chosen[0].degree)),
    label: place < MOST_LABELS ? node.node.slice(0, 24) : "",
  }));
  const ids = new Map(nodes.map((node) => [node.node, node.id]));
  const weights = edges.map((edge) => Math.abs(edge.weight));
  const [least, most] = [Math.min(...weights), Math.max(...weights)];
  const links = edges.map((edge, place) => ({
    ...edge,
    ...edgeLook(edge),
    source: ids.get(edge.source),
    target: ids.get(edge.target),
    width: 1 + 1.6 * ((weights[place] - least) / (most - least) || 0),
  }));
  const room = (node) => Math.max(node.size / 2 + 9, Math.min(38, 9 + 3.1 * node.label.length));
  const spread = Math.sqrt(Math.max(1, links.length / nodes.length)); // dense parts need more room
  graphs
    .forceSimulation(nodes)
    .force(
      "link",
      graphs
        .forceLink(structuredClone(links))
        .id((node) => node.id)
        .distance(52 * spread),
    )
    .force("charge", graphs.forceManyBody().strength(-130 * spread ** 2))
    .force("collide", graphs.forceCollide(room).iterations(2))
    .force("x", graphs.forceX().strength(0.085 / aspect))
    .force("y", graphs.forceY().strength(0.085 * aspect))
    .stop()
    .tick(300);
  return { nodes, links };
}

/** What the colours and line ends mean: `[text, node look or null, edge look or null]`. */
function graphKey(nodes, links, groups) {
  const present = groups.filter((group) => nodes.some((node) => node.group === group));
  const key = present.map((group) => [group.replaceAll("_", " "), groupLook(groups, group), null]);
  if (groups.length && nodes.some((node) => !groups.includes(node.group))) key.push(["other", groupLook(groups), null]);
  const directed = links.every((link) => link.directed);
  for (const [text, sign] of [
    ["positive", 1],
    ["negative", -1],
  ]) {
    if (links.some((link) => link.sign === sign)) key.push([text, null, edgeLook({ sign, directed })]);
  }
  if (links.some((link) => link.doubtful)) key.push(["not significant", null, edgeLook({ sign: 0, doubtful: true })]);
  return key;
}
