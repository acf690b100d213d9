// Data sets in lists, in forms, and as downloads.
import { download, get, v1 } from "../api.js";
import { html, useState } from "../vendor/preact.min.js";
import { KINDS, link, shapeOf, when, words } from "../words.js";
import { Action, Table } from "./common.js";
import { Field } from "./schema_form.js";

const MORE_FORMATS = { gene_sets: ["gmt"], modules: ["gmt"], network: ["graphml", "sif", "cytoscape"] };

export const nameOf = (dataset) => dataset.reference ?? dataset.name;

export function DatasetTable({ label, datasets }) {
  const rows = datasets.map((dataset) => [
    html`<a href=${link("data", dataset.id)}>${nameOf(dataset)}</a>`,
    KINDS[dataset.kind][0],
    shapeOf(dataset),
    when(dataset.created_at),
  ]);
  return html`<${Table} label=${label} headers=${["Name", "Kind", "Size", "Added"]} rows=${rows} />`;
}

export function Download({ dataset }) {
  const [format, setFormat] = useState("tsv");
  const formats = ["tsv", "csv", "xlsx", "parquet", ...(MORE_FORMATS[dataset.kind] ?? []), "gt"];
  return html`<span class="bar joined">
    <select aria-label="Format of ${dataset.name}" value=${format} onInput=${({ target }) => setFormat(target.value)}>
      ${formats.map((name) => html`<option>${name}</option>`)}
    </select>
    <${Action}
      aria-label="Download ${dataset.name}"
      work=${() => download(v1`datasets/${dataset.id}/content?format=${format}`)}
      >Download<//
    >
  </span>`;
}

/** The uploads, the references, the newest outputs and those of `ids`, each with a `label` that says where it came from. */
export async function choosableDatasets(ids) {
  // Uploads are asked for apart: a few studies make enough outputs to push them off the first page.
  const paths = [v1`datasets?uploaded=true&limit=500`, v1`references`, v1`datasets?limit=500`];
  const lists = await Promise.all([v1`jobs?limit=500`, v1`pipelines?limit=50`, ...paths].map(get));
  const [jobs, pipelines, ...datasets] = lists.map((list) => list.items);
  const known = new Map(datasets.flat().map((dataset) => [dataset.id, dataset]));
  for (const id of ids.filter((id) => !known.has(id))) {
    await get(v1`datasets/${id}`).then(
      (dataset) => known.set(dataset.id, dataset),
      () => {},
    ); // it may have been deleted
  }
  const makers = new Map(jobs.map((job) => [job.id, ` from ${job.algorithm}`]));
  // Only its step's name tells one condition's network from another's.
  for (const run of pipelines.flatMap(({ runs }) => runs)) if (run.job_id) makers.set(run.job_id, ` from ${run.name}`);
  const label = (dataset) =>
    `${nameOf(dataset)}${makers.get(dataset.job_id) ?? ""} · ${shapeOf(dataset)} · ${when(dataset.created_at)}`;
  return [...known.values()].map((dataset) => ({ ...dataset, label: label(dataset) }));
}

/** The choice for one input: an id, or a list of them. */
export function InputChoice({ port, datasets, value, setValue }) {
  const fitting = datasets.filter((dataset) => port.kinds.includes(dataset.kind));
  const label = words(port.name) + (port.optional ? " (optional)" : "");
  const kinds = port.kinds.map((kind) => KINDS[kind][0].toLowerCase()).join(" or ");
  const help = fitting.length ? port.description : `${port.description} Add a file of kind ${kinds} under Data first.`;
  if (port.many) {
    const toggle = (id) =>
      setValue(value?.includes(id) ? value.filter((other) => other !== id) : [...(value ?? []), id]);
    // Parameters such as `names` follow the order of ticking.
    const place = (id) => value?.length > 1 && value.includes(id) && html`<strong>${value.indexOf(id) + 1}. </strong>`;
    return html`<fieldset class="field">
      <legend>${label}</legend>
      <div class="tall">
        ${fitting.map(({ id, label }) => html`<label><input type="checkbox" checked=${value?.includes(id) ?? false} onInput=${() => toggle(id)} /> ${place(id)}${label}</label>`)}
      </div>
      <p class="help">${help}</p>
    </fieldset>`;
  }
  const select = (ties) =>
    html`<select
      ...${ties}
      required=${!port.optional}
      value=${value ?? ""}
      onInput=${({ target }) => setValue(target.value)}
    >
      <option value="">${port.optional ? "None" : "Choose…"}</option>
      ${fitting.map(({ id, label }) => html`<option value=${id}>${label}</option>`)}
    </select>`;
  return html`<${Field} label=${label} help=${help}>${select}<//>`;
}
