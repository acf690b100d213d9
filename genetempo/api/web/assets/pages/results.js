// The project's studies, and its other jobs.
import { v1 } from "../api.js";
import { Paged, State, Table, Title } from "../parts/common.js";
import { html } from "../vendor/preact.min.js";
import { link, when } from "../words.js";

export function Results() {
  function section(place, title, items) {
    const rows = items.map((work) => [
      html`<a href=${link(place, work.id)}>${work.title ?? work.algorithm}</a>`,
      html`<${State} state=${work.state} />`,
      when(work.created_at),
      work.external_id ?? html`<code class="muted">${work.id}</code>`,
    ]);
    return (
      rows.length > 0 &&
      html`<section class="stack">
        <h2>${title}</h2>
        <${Table} label=${title} headers=${["Analysis", "State", "Started", "Id"]} rows=${rows} />
      </section>`
    );
  }
  const nothing = html`<p class="muted">Nothing has run yet. <a href=${link("analyse")}>Choose an analysis</a>.</p>`;
  return html`
    <${Title}>Results<//>
    <${Paged} path=${v1`pipelines?limit=10`}>${(items) => section("pipelines", "Studies", items)}<//>
    <${Paged} path=${v1`jobs?limit=100`}
      >${(items) =>
        items.length
          ? section(
              "jobs",
              "Jobs",
              items.filter((job) => !job.pipeline_id),
            )
          : nothing}<//
    >
  `;
}
