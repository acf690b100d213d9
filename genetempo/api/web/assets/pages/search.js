// The modules that hold a gene, or are enriched for a term.
import { v1 } from "../api.js";
import { Paged, Table, Title } from "../parts/common.js";
import { html } from "../vendor/preact.min.js";
import { cellText, link } from "../words.js";

const BY_GENE = {
  Gene: (match) => match.gene,
  Score: (match) => match.score?.toFixed(2),
  "Best term": (match) => match.summary?.best_name,
};
const BY_TERM = { Term: (match) => match.name ?? match.term, "Adjusted p": (match) => match.p_adj?.toPrecision(2) };

function Matches({ title, path, columns, none }) {
  const source = ({ job_id, algorithm, dataset_id }) =>
    html`<a href=${job_id ? link("jobs", job_id) : link("data", dataset_id)}>${algorithm ?? "An upload"}</a>
      <code class="muted"> …${(job_id ?? dataset_id).slice(-5)}</code>`;
  const all = {
    Analysis: source,
    Module: (match) => match.module + (match.summary?.significant === false ? " (not significant)" : ""),
    Genes: (match) => cellText(match.summary?.size),
    Shape: (match) => match.summary?.shape,
    ...columns,
  };
  const table = (matches) =>
    html`<${Table}
      label=${title}
      headers=${Object.keys(all)}
      rows=${matches.map((match) => Object.values(all).map((cell) => cell(match)))}
    />`;
  return html`<section class="stack">
    <h2>${title}</h2>
    <${Paged} path=${path}>${(matches) => (matches.length ? table(matches) : html`<p class="muted">${none}</p>`)}<//>
  </section>`;
}

export function Search({ query }) {
  const text = query.get("q") ?? "";
  return html`
    <${Title}>Search: ${text}<//>
    ${
      text &&
      html`<${Matches}
          title="Modules that hold this gene"
          path=${v1`search?gene=${text}&limit=25`}
          columns=${BY_GENE}
          none="None. Use the id that the data has."
        />
        <${Matches}
          title="Modules enriched for this term"
          path=${v1`search?term=${text}&limit=25`}
          columns=${BY_TERM}
          none="None."
        />`
    }
  `;
}
