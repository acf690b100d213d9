// How names, sizes and times are put.

/** Each kind's name, and what its shape counts. */
export const KINDS = {
  expression: ["Expression", "genes", "samples"],
  gene_sets: ["Gene sets", "sets", "genes"],
  modules: ["Modules", "modules", "genes"],
  network: ["Network", "nodes", "edges"],
  ontology: ["Ontology", "terms", "links"],
  sample_sheet: ["Sample sheet", "samples", "columns"],
  table: ["Table", "rows", "columns"],
};

export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export const number = (value) => value.toLocaleString("en");

export const shapeOf = ({ kind, shape }) =>
  shape
    .map((size, place) => `${number(size)} ${KINDS[kind][place + 1].slice(0, size === 1 ? -1 : undefined)}`)
    .join(", ");

export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function duration(seconds) {
  if (seconds < 90) return `${Number(seconds.toPrecision(2)) || 0} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const cellText = (value) =>
  typeof value === "number" && !Number.isInteger(value) ? String(Number(value.toPrecision(5))) : String(value ?? "");

/** The page's own address for a place in it. */
export function link(place, id, query) {
  return `#/${place}${id ? `/${encodeURIComponent(id)}` : ""}${query ? `?${new URLSearchParams(query)}` : ""}`;
}

export const go = (...place) => (location.hash = link(...place));
