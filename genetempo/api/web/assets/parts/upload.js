// Dropping files in, and saying what each one is.
import { Problem, readingOptions, upload } from "../api.js";
import { useAction, useLoaded } from "../hooks.js";
import { html, useState } from "../vendor/preact.min.js";
import { go, KINDS } from "../words.js";
import { Fault, Fold, Loaded } from "./common.js";
import { Fields, valuesOf } from "./schema_form.js";

/** Files that go up with a matrix, under these form fields, rather than as data sets of their own. */
const COMPANIONS = { samples: "Sample sheet for the matrix", id_map: "Id map for the matrix" };
const ROLES = { ...Object.fromEntries(Object.entries(KINDS).map(([kind, [name]]) => [kind, name])), ...COMPANIONS };
delete ROLES.sample_sheet;

// Only a first suggestion, from the file's name. The service reads the content.
const SUGGESTIONS = [
  [/\.obo\b/, "ontology"],
  [/\.(gmt|gaf|gmx)\b|regulators\.txt/, "gene_sets"],
  [/\.(sif|graphml|gml)\b|network|edges|interact|biogrid|irefindex|protein\.links/, "network"],
  [/regulator_types/, "table"],
  [/samples\b|sheet|design|metadata|coldata|sdrf/, "samples"],
  [/^modules\./, "modules"],
];
const suggestion = (file) =>
  SUGGESTIONS.find(([pattern]) => pattern.test(file.name.toLowerCase()))?.[1] ?? "expression";

function DropZone({ add }) {
  const [over, setOver] = useState(false);
  const hover = (state) => (event) => (event.preventDefault(), setOver(state));
  const drop = (event) => (hover(false)(event), add([...event.dataTransfer.files]));
  const choose = ({ target }) => (add([...target.files]), (target.value = ""));
  return html`<label
    class="drop ${over ? "over" : ""}"
    onDragOver=${hover(true)}
    onDragLeave=${hover(false)}
    onDrop=${drop}
  >
    <input type="file" multiple onChange=${choose} />
    <strong>Drop files here, or <span class="as-link">choose them</span></strong>
    <span class="muted"
      >A count or expression matrix with its sample sheet, gene sets, a network. Text, Excel and h5ad all work.</span
    >
  </label>`;
}

/** The data sets that the staged files make: each a `kind` and its `entries`. */
function batches(staged, joined) {
  const matrices = staged.filter(({ role }) => role === "expression");
  const companions = staged.filter(({ role }) => role in COMPANIONS);
  if (companions.length && !matrices.length) {
    throw new Problem({ detail: `${companions[0].file.name} goes with a matrix. Add the matrix too.` });
  }
  const groups = joined && matrices.length ? [matrices] : matrices.map((entry) => [entry]);
  const others = staged.filter((entry) => !matrices.includes(entry) && !companions.includes(entry));
  return [
    ...others.map((entry) => ({ kind: entry.role, entries: [entry] })),
    ...groups.map((entries) => ({ kind: "expression", entries: [...entries, ...companions] })),
  ];
}

function ReadingOptions(props) {
  return html`<${Loaded} state=${useLoaded(readingOptions)}
    >${(schema) => html`<${Fields} schema=${schema} ...${props} />`}<//
  >`;
}

/** Once all is sent the service reads it, and cannot say how long that will take. */
const Sending = ({ name, share }) =>
  html`<div>
    <progress key=${share < 1} aria-label="Upload" ...${share < 1 ? { value: share } : {}} />
    <p class="muted" role="status">${share < 1 ? "Sending" : "Reading"} ${name}…</p>
  </div>`;

export function Upload() {
  const [staged, setStaged] = useState([]);
  const [joined, setJoined] = useState(false);
  const [texts, setTexts] = useState({});
  const [sent, setSent] = useState({});
  const { run, busy, error } = useAction();
  const add = (files) => setStaged([...staged, ...files.map((file) => ({ file, role: suggestion(file) }))]);

  const send = run(async () => {
    const options = Object.keys(texts).length ? valuesOf(await readingOptions(), texts) : {};
    let made;
    for (const { kind, entries } of batches(staged, joined)) {
      const parts = entries.map(({ file, role }) => [role in COMPANIONS ? role : "file", file]);
      const tell = (share) => setSent({ name: entries[0].file.name, share });
      tell(0);
      made = await upload(kind, parts, options, tell).catch((error) => {
        // A reader's advice misleads if the file holds something else than it was taken for.
        const taken = ` It was read as “${ROLES[kind]}”. If it holds something else, say so beside its name.`;
        throw error.status === 422 ? new Problem({ detail: error.message + taken }) : error;
      });
      // What was read stays read, should a later file be refused.
      setStaged((left) => left.filter((entry) => !entries.includes(entry) || entry.role in COMPANIONS));
    }
    go("data", made.id);
  });

  const row = (entry) =>
    html`<li class="bar">
      <span class="grow">${entry.file.name}</span>
      <select
        aria-label="What ${entry.file.name} holds"
        value=${entry.role}
        onInput=${({ target }) => setStaged(staged.map((other) => (other === entry ? { ...entry, role: target.value } : other)))}
      >
        ${Object.entries(ROLES).map(([role, text]) => html`<option value=${role}>${text}</option>`)}
      </select>
      <button
        type="button"
        class="small"
        aria-label="Remove ${entry.file.name}"
        onClick=${() => setStaged(staged.filter((other) => other !== entry))}
      >
        Remove
      </button>
    </li>`;

  return html`<${DropZone} add=${add} /> ${
      staged.length > 0 &&
      html`<form class="card stack" onSubmit=${send}>
        <ul class="rows">
          ${staged.map(row)}
        </ul>
        ${
          staged.filter(({ role }) => role === "expression").length > 1 &&
          html`<label
            ><input type="checkbox" checked=${joined} onInput=${() => setJoined(!joined)} /> Each expression file is one
            sample of one matrix</label
          >`
        }
        <${Fault} error=${error} />
        <${Fold} title="Reading options"><${ReadingOptions} texts=${texts} setTexts=${setTexts} /><//>
        ${busy && sent.name && html`<${Sending} ...${sent} />`}
        <div><button class="primary" aria-busy=${busy}>Read the files</button></div>
      </form>`
    }`;
}
