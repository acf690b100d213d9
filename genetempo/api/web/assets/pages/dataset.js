// One data set: how it was read, and what can be done with it.
import { get, v1 } from "../api.js";
import { useLoaded } from "../hooks.js";
import { Delete, Fold, Loaded, Notes, Table, Title } from "../parts/common.js";
import { Reread, Samples } from "../parts/corrections.js";
import { Download, nameOf } from "../parts/datasets.js";
import { html } from "../vendor/preact.min.js";
import { cellText, KINDS, link, number, shapeOf, when } from "../words.js";

const PREVIEW_COLUMNS = 14;
const SCALES = { counts: "Counts", linear: "Linear", log: "Logarithms", log_ratio: "Log-ratios" };

function facts(dataset) {
  const distinct = (name) =>
    new Set(dataset.samples.map((sample) => sample[name]).filter((value) => value !== null)).size;
  return Object.entries({
    Kind: KINDS[dataset.kind][0],
    Size: shapeOf(dataset),
    Format: dataset.format,
    Values: SCALES[dataset.scale],
    Missing: dataset.missing && number(dataset.missing),
    Times: dataset.samples && (distinct("time") || "None found"),
    Conditions: dataset.samples && distinct("condition"),
    "Directed edges": dataset.directed_edges && number(dataset.directed_edges),
  }).filter(([, value]) => value);
}

function Preview({ id }) {
  function table({ columns, items, total }) {
    // JavaScript puts keys that are whole numbers first, and samples are often named by their times.
    const names = Object.keys(columns)
      .sort((a, b) => /^\d+$/.test(a) - /^\d+$/.test(b))
      .slice(0, PREVIEW_COLUMNS);
    const rows = items.map((item) => names.map((name) => cellText(item[name]).slice(0, 80)));
    return html`<${Table} label="First rows" headers=${names} rows=${rows} />
      <p class="help">
        ${items.length} of ${number(total)} rows; ${names.length} of ${Object.keys(columns).length} columns.
      </p>`;
  }
  return html`<${Loaded} state=${useLoaded(() => get(v1`datasets/${id}/rows?limit=6`))}>${table}<//>`;
}

export function Dataset({ id, me }) {
  function page(dataset) {
    const editable = !me.read_only && !dataset.reference;
    const uploaded = editable && !dataset.job_id;
    return html`
      <div class="bar heading">
        <div class="grow">
          <${Title}>${nameOf(dataset)}<//>
          <p class="muted">
            ${dataset.job_id && html`From <a href=${link("jobs", dataset.job_id)}>a job</a> · `}${when(dataset.created_at)}
            ${" · "}<code>${dataset.id}</code>
          </p>
        </div>
        <${Download} dataset=${dataset} />
        ${uploaded && html`<${Delete} path=${v1`datasets/${id}`} what=${dataset.name} then="data" />`}
        <a class="button primary" href=${link("analyse", null, { with: id })}>Analyse</a>
      </div>
      <section class="card stack">
        <h2>${dataset.job_id ? "What it holds" : "How it was read"}</h2>
        <dl class="facts">
          ${facts(dataset).map(
            ([name, value]) =>
              html`<div>
                <dt>${name}</dt>
                <dd>${value}</dd>
              </div>`,
          )}
        </dl>
        <${Notes} notes=${dataset.notes} />
        ${uploaded && html`<${Fold} title="Not right? Read it again with other options"><${Reread} dataset=${dataset} /><//>`}
      </section>
      ${dataset.kind === "expression" && html`<${Samples} dataset=${dataset} editable=${editable} />`}
      <section class="stack preview">
        <h2>First rows</h2>
        <${Preview} id=${id} />
      </section>
    `;
  }
  return html`<${Loaded} state=${useLoaded(() => get(v1`datasets/${id}`))}>${page}<//>`;
}
