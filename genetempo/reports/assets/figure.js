// Vega-Lite figures, fitted to the room that they have.

const PRINT_WIDTHS = { wide: 720, half: 440 };
const NARROWEST_PANEL = 135;
const USUAL_PANEL = 190;

// Vega-Lite fits only single views to a width, so the panels and cells of a facet are sized here.
const LAYOUTS = {
  single(spec, width, { widest = Infinity }) {
    Object.assign(spec, { width: Math.min(width, widest), autosize: { type: "fit-x", contains: "padding" } });
  },
  panels(spec, width, { across }, rows) {
    const legend = spec.spec.layer.some((layer) => layer.encoding.color?.field) && !isNarrow(width);
    const room = width - (legend ? 160 : 52);
    const fitting = Math.max(1, Math.floor(room / (isNarrow(width) ? NARROWEST_PANEL : USUAL_PANEL)), 4 * (room > 540));
    const panels = new Set(rows.map((row) => row.panel)).size;
    const most = Math.min(fitting, panels, 4);
    spec.columns = across <= most ? most - (most % across) : most;
    spec.spec.width = Math.min(760, room / spec.columns - 18 * (spec.columns > 1));
    spec.facet.header.labelLimit = spec.spec.width;
  },
  cells(spec, width, { cells, series }) {
    const step = Math.min(48, (width - (isNarrow(width) ? 100 : 190) - 6 * series) / cells);
    spec.spec.width = { step: Math.max(3, step) };
    spec.facet.column.header.labelLimit = Math.max(24, (spec.spec.width.step * cells) / series);
  },
};

// Vega groups by keys in plain objects, where a name such as "constructor" is taken already. It gets an invisible end.
const asKey = (value) => (typeof value === "string" && value in Object.prototype ? `${value}\u200b` : value);
const forVega = (row) => Object.fromEntries(Object.entries(row).map(([field, value]) => [field, asKey(value)]));

function chartView(block, rows, width, options, heading) {
  const spec = { ...structuredClone(block.spec), data: { values: rows.map(forVega) } };
  if (heading) spec.title = { text: heading, anchor: "start", fontSize: 12, color: INK };
  const hints = spec.usermeta ?? {};
  LAYOUTS[hints.layout ?? "single"](spec, width, hints, rows);
  const compiled = charts.compile(spec, { config: theme(width) }).spec;
  // The interpreter stands in for eval, which the report's policy forbids.
  return new charts.View(charts.parse(compiled, null, { ast: true }), {
    expr: charts.expressionInterpreter,
    ...options,
  });
}

function tipText(tips, mark, datum) {
  const fields = Object.entries(tips).filter(([field]) => (datum?.[field] ?? "") !== "");
  // A line's datum is only its first point.
  const shown = mark === "line" ? fields.filter(([field]) => ["label", "series", "color"].includes(field)) : fields;
  return shown.map(([field, name]) => (name ? `${name}: ` : "") + formatValue(datum[field])).join("\n");
}

async function drawFigure(host, block, choice, about) {
  const rows = await loadRows(block.rows, choice);
  const plot = element("div", { class: "plot" });
  // Away from its menu, a figure has to say which choice it shows.
  const forPrint = () =>
    chartView(block, rows, PRINT_WIDTHS[block.wide ? "wide" : "half"], { renderer: "none" }, about).toSVG();
  const tooltip = (_, event, item, datum) => showTip(event, tipText(block.tips, item?.mark.marktype, datum));
  const width = Math.min(host.clientWidth, block.wide ? Infinity : 620);
  await chartView(block, rows, width, { renderer: "svg", tooltip }).initialize(plot).runAsync();
  fill(plot, { role: "img", "aria-label": block.title }, []); // after Vega, which sets its own
  // A figure that is a little too wide shrinks. One that would become illegible scrolls.
  plot.classList.toggle("scrolls", plot.firstChild.width.baseVal.value > 1.25 * width);
  host.replaceChildren(figureFrame(block, forPrint, plot, about));
}
