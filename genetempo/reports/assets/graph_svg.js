// A network as SVG, which Cytoscape.js cannot write.

const CORNERS = { rectangle: [4, Math.PI / 4, 1.41], diamond: [4, 0, 1], hexagon: [6, 0, 1] };

function nodeShape({ x, y, size, colour, shape: name }) {
  const paint = { fill: colour, stroke: INK, "stroke-width": 0.7 };
  if (name === "ellipse") return shape("circle", { cx: x, cy: y, r: size / 2, ...paint });
  const [corners, turn, reach] = CORNERS[name];
  const points = Array.from({ length: corners }, (_, corner) => {
    const angle = turn + (2 * Math.PI * corner) / corners;
    return [x + (Math.cos(angle) * reach * size) / 2, y + (Math.sin(angle) * reach * size) / 2];
  });
  return shape("polygon", { points: points.join(" "), ...paint });
}

/** From `start` to `end`, bent towards `via`. */
function edgeShape({ colour, head, line, width = 1.6 }, start, end, via = start) {
  const degrees = (Math.atan2(end.y - via.y, end.x - via.x) * 180) / Math.PI;
  const outline = { triangle: "M0,0L-7,3.5V-3.5Z", tee: "M0,4.5H-2V-4.5H0Z" }[head];
  const stroke = { stroke: colour, "stroke-width": width, "stroke-dasharray": line === "dashed" ? "4 3" : undefined };
  return shape(
    "g",
    { opacity: 0.75 },
    shape("path", { d: `M${start.x},${start.y}Q${via.x},${via.y} ${end.x},${end.y}`, fill: "none", ...stroke }),
    outline
      ? shape("path", { d: outline, fill: colour, transform: `translate(${end.x},${end.y})rotate(${degrees})` })
      : [],
  );
}

/** A key's symbol, in a box of 24 by 14. */
const keySymbol = (node, edge) =>
  node ? nodeShape({ ...node, x: 12, y: 7, size: 11 }) : edgeShape(edge, { x: 1, y: 7 }, { x: 23, y: 7 });

/** The network as it stands on screen, with any nodes that were dragged, and its key beneath. */
function graphSvg(cy, key) {
  const { x1, y1, w, h } = cy.elements().boundingBox();
  const width = Math.max(w, 420);
  const text = (x, y, words, more) => shape("text", { x, y, "font-size": LABEL_SIZE, fill: INK, ...more }, words);
  const edges = cy
    .edges()
    .map((edge) => edgeShape(edge.data(), edge.sourceEndpoint(), edge.targetEndpoint(), edge.controlPoints()?.[0]));
  const nodes = cy.nodes().map((node) => ({ ...node.data(), ...node.position() }));
  const labelled = nodes.filter((node) => node.label);
  const labels = [{ stroke: "white", "stroke-width": 3, "stroke-linejoin": "round" }, {}].flatMap((halo) =>
    labelled.map((node) => text(node.x, node.y + node.size / 2 + 11, node.label, { "text-anchor": "middle", ...halo })),
  );
  let [left, top] = [0, h + 14];
  const entries = key.map(([words, node, edge]) => {
    const length = 44 + 6.2 * words.length;
    if (left && left + length > width) [left, top] = [0, top + 20];
    left += length;
    return shape(
      "g",
      { transform: `translate(${x1 + left - length},${y1 + top})` },
      keySymbol(node, edge),
      text(28, 11, words),
    );
  });
  const box = { x: x1 - 10, y: y1 - 10, width: Math.ceil(width + 20), height: Math.ceil(top + 36) };
  const frame = { viewBox: Object.values(box).join(" "), width: box.width, height: box.height, "font-family": FONT };
  const svg = shape(
    "svg",
    frame,
    shape("rect", { ...box, fill: "white" }),
    edges,
    nodes.map(nodeShape),
    labels,
    entries,
  );
  return new XMLSerializer().serializeToString(svg);
}
