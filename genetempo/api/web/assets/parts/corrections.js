// Putting right how a file was read. Each correction makes a new data set, and leaves the old one.
import { fetchFile, post, readingOptions, upload, v1 } from "../api.js";
import { useAction, useLoaded } from "../hooks.js";
import { html, useState } from "../vendor/preact.min.js";
import { cellText, go, KINDS, number, words } from "../words.js";
import { Fault, Loaded, Table } from "./common.js";
import { Field, Fields, textsOf, valuesOf } from "./schema_form.js";

export function Reread({ dataset }) {
  const form = (schema) => html`<${RereadForm} dataset=${dataset} schema=${schema} />`;
  return html`<${Loaded} state=${useLoaded(readingOptions)}>${form}<//>`;
}

function RereadForm({ dataset, schema }) {
  const [kind, setKind] = useState(dataset.kind);
  const [texts, setTexts] = useState(textsOf(schema, dataset.options));
  const { run, busy, error } = useAction();
  const send = run(async () => {
    const made = await post(v1`datasets/${dataset.id}/reread`, { kind, options: valuesOf(schema, texts) });
    go("data", made.id);
  });
  const kinds = Object.entries(KINDS).map(([value, [name]]) => html`<option value=${value}>${name}</option>`);
  return html`<form class="stack" onSubmit=${send}>
    <div class="fields">
      <${Field} label="Read it as"
        >${(ties) =>
          html`<select ...${ties} value=${kind} onInput=${({ target }) => setKind(target.value)}>
            ${kinds}
          </select>`}<//
      >
    </div>
    <${Fields} schema=${schema} texts=${texts} setTexts=${setTexts} />
    <${Fault} error=${error} />
    <div><button class="primary" aria-busy=${busy}>Read it again</button></div>
  </form>`;
}

function sheetFile(samples, timeUnit) {
  const columns = Object.keys(samples[0]).filter((name) => samples.some((sample) => (sample[name] ?? "") !== ""));
  const header = columns.map((name) => (name === "time" && timeUnit ? `time_${timeUnit}` : name));
  const quoted = (value) => `"${String(value ?? "").replaceAll('"', '""')}"`;
  const lines = [header, ...samples.map((sample) => columns.map((name) => sample[name]))];
  return new File([lines.map((cells) => `${cells.map(quoted).join(",")}\n`).join("")], "samples.csv");
}

/** The samples as they were understood. With `editable`, a corrected sheet goes up with the stored matrix. */
export function Samples({ dataset, editable }) {
  const [edited, setEdited] = useState(null);
  const { run, busy, error } = useAction();
  const columns = Object.keys(dataset.samples[0]).filter(
    (name) => edited || dataset.samples.some((sample) => sample[name] !== null),
  );
  const headers = columns.map((name) =>
    name === "time" && dataset.time_unit ? `Time (${dataset.time_unit})` : words(name),
  );

  const save = run(async () => {
    const matrix = await fetchFile(v1`datasets/${dataset.id}/content?format=gt`);
    const made = await upload("expression", [
      ["file", matrix],
      ["samples", sheetFile(edited, dataset.time_unit)],
    ]);
    go("data", made.id);
  });

  function cell(sample, place, name) {
    if (!edited || name === "sample") return cellText(sample[name]);
    const change = ({ target }) => setEdited(edited.with(place, { ...sample, [name]: target.value }));
    return html`<input
      type="text"
      aria-label="${name} of ${sample.sample}"
      value=${sample[name] ?? ""}
      onInput=${change}
    />`;
  }

  const rows = (edited ?? dataset.samples).map((sample, place) => columns.map((name) => cell(sample, place, name)));
  const toggle = () => setEdited(edited ? null : dataset.samples);
  return html`<form class="stack" onSubmit=${save}>
    <div class="bar">
      <h2 class="grow">${number(rows.length)} samples</h2>
      ${editable && html`<button type="button" onClick=${toggle}>${edited ? "Discard the changes" : "Correct the samples"}</button>`}
    </div>
    <div class="tall"><${Table} label="Samples" headers=${headers} rows=${rows} /></div>
    <${Fault} error=${error} />
    ${edited && html`<div><button class="primary" aria-busy=${busy}>Save as a new data set</button></div>`}
  </form>`;
}
