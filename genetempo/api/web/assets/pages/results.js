// The project's studies and jobs.
import { v1 } from "../api.js";
import { Paged, State, Table, Title } from "../parts/common.js";
import { html } from "../vendor/preact.min.js";
import { link, when } from "../words.js";

export function Results() {
  function section(place, title, items) {
    const rows = items.map((work) => [
      html`<a href=${link(place, work.id)}>${work.title ?? work.algorithm}</a>${work.pipeline_id && html` <span class="muted">in a study</span>`}`,
      html`<${State} state=${work.state} />`,
      when(work.created_at),
      work.external_id ?? html`<code class="muted">${work.id}</code>`,
    ]);
    return html`<section class="stack"><h2>${title}</h2><${Table} label=${title} headers=${["Analysis", "State", "Started", "Id"]} rows=${rows} /></section>`;
  }
  const nothing = html`<p class="muted">Nothing has run yet. <a href=${link("analyse")}>Choose an analysis</a>.</p>`;
  return html`
    <${Title}>Results<//>
    <${Paged} path=${v1`pipelines?limit=10`}>${(items) => items.length > 0 && section("pipelines", "Studies", items)}<//>
    <${Paged} path=${v1`jobs?limit=25`}>${(items) => (items.length ? section("jobs", "Jobs", items) : nothing)}<//>
  `;
}
