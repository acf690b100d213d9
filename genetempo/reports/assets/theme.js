// How every figure looks. The palette is Okabe and Ito's, which colour-blind readers can tell apart.

const PALETTE = ["#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9", "#000000", "#f0e442"];
const FONT = "Helvetica, Arial, sans-serif";
const INK = "#1c2430";
const GREY = "#a9b1ba";

const isNarrow = (width) => width < 440;

function theme(width) {
  const text = { labelColor: INK, labelFontSize: 11, titleColor: INK, titleFontSize: 11.5, titleFontWeight: "normal" };
  const below = { orient: "bottom", columns: 3, layout: { bottom: { direction: "vertical" } } };
  return {
    font: FONT,
    background: "white",
    aria: false,
    padding: 4,
    view: { stroke: null, continuousHeight: 250 },
    mark: { tooltip: { content: "data" } },
    scale: { invalid: { color: { value: GREY }, fill: { value: GREY } } },
    range: { category: PALETTE },
    axis: { ...text, grid: false, domainColor: "#596573", tickColor: "#596573", gridColor: "#e8ecf0", titlePadding: 7 },
    axisQuantitative: { tickCount: 6, labelSeparation: 4 },
    axisY: { labelLimit: Math.min(340, width * 0.42) },
    legend: { ...text, gradientThickness: 10, gradientLength: 110, symbolLimit: 16, ...(isNarrow(width) && below) },
    header: { ...text, labelAnchor: "start", labelPadding: 4, labelLineHeight: 14, titlePadding: 4 },
    facet: { spacing: 18 },
  };
}
