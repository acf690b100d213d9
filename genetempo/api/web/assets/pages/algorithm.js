// The form for a job, made from the catalogue.
import { algorithms, get, v1 } from "../api.js";
import { useLoaded } from "../hooks.js";
import { Fold, Loaded } from "../parts/common.js";
import { firstInputs, Introduction, named, RequestForm } from "../parts/request_form.js";
import { Fields, textsOf, valuesOf } from "../parts/schema_form.js";
import { html, useState } from "../vendor/preact.min.js";

const FIRST_PARAMETERS = 3;

/** The parameters of a job that are not at their defaults. */
export const changedParams = (algorithm, params) =>
  Object.fromEntries(
    Object.entries(params).filter(
      ([name, value]) => JSON.stringify(value) !== JSON.stringify(algorithm?.params.properties[name]?.default ?? null),
    ),
  );

function JobForm({ algorithm, earlier, ...shared }) {
  const schema = algorithm.params;
  const [texts, setTexts] = useState(earlier ? textsOf(schema, changedParams(algorithm, earlier.params)) : {});
  const names = Object.keys(schema.properties);
  const first = names.filter(
    (name, place) =>
      place < FIRST_PARAMETERS || schema.required?.includes(name) || names.length <= 2 * FIRST_PARAMETERS,
  );
  const rest = names.filter((name) => !first.includes(name));
  const [restChanged] = useState(rest.some((name) => texts[name]));
  const fields = (names) => html`<${Fields} schema=${schema} names=${names} texts=${texts} setTexts=${setTexts} />`;
  const makeBody = (inputs) => ({ algorithm: algorithm.name, inputs, params: valuesOf(schema, texts) });
  return html`<${Introduction} title=${algorithm.name} text=${algorithm.description} />
    <${RequestForm} place="jobs" ports=${algorithm.inputs} makeBody=${makeBody} forecast ...${shared}>
      ${
        names.length > 0 &&
        html`<section class="card stack">
          <h2>Parameters</h2>
          ${fields(first)}
          ${rest.length > 0 && html`<${Fold} title="${rest.length} more parameters" open=${restChanged}>${fields(rest)}<//>`}
        </section>`
      }
    <//>`;
}

export function AlgorithmForm({ id, query, me }) {
  const state = useLoaded(async () => {
    const algorithm = await named(algorithms, id);
    const earlier = query.get("like") && (await get(v1`jobs/${query.get("like")}`));
    return { algorithm, earlier, start: await firstInputs(algorithm.inputs, query, earlier) };
  });
  return html`<${Loaded} state=${state}>${(found) => html`<${JobForm} me=${me} ...${found} />`}<//>`;
}
