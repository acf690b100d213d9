// Choosing an analysis: all of them, or those that take one data set.
import { algorithms, get, presets, v1 } from "../api.js";
import { useLoaded } from "../hooks.js";
import { Loaded, Title } from "../parts/common.js";
import { nameOf } from "../parts/datasets.js";
import { html } from "../vendor/preact.min.js";
import { link } from "../words.js";

export function Catalogue({ query }) {
  const id = query.get("with");
  const state = useLoaded(() => Promise.all([algorithms(), presets(), id && get(v1`datasets/${id}`)]));

  function page([algorithms, presets, dataset]) {
    const takes = ({ inputs }) => !dataset || inputs.some((port) => port.kinds.includes(dataset.kind));
    const card = (place, name, title, text) =>
      html`<a class="card choice" href=${link(place, name, id && { with: id })}>
        <strong>${title}</strong><span class="muted">${text}</span>
      </a>`;
    const groups = new Map([
      ["Whole studies", presets.filter(takes).map((one) => card("presets", one.name, one.title, one.description))],
    ]);
    for (const { name, subject, summary } of algorithms.filter(takes)) {
      groups.set(subject, [...(groups.get(subject) ?? []), card("analyse", name, name, summary.replaceAll("`", ""))]);
    }
    const filled = [...groups].filter(([, cards]) => cards.length);
    return html`
      <div>
        <${Title}>Choose an analysis<//>
        ${dataset && html`<p class="lead muted">${filled.length ? "These take" : "None takes"} <a href=${link("data", id)}>${nameOf(dataset)}</a>.</p>`}
      </div>
      ${filled.map(
        ([title, cards]) =>
          html`<section class="stack">
            <h2>${title}</h2>
            <div class="choices">${cards}</div>
          </section>`,
      )}
    `;
  }
  return html`<${Loaded} state=${state}>${page}<//>`;
}
