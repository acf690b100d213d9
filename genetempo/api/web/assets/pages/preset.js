// The form for a preset study, made from the catalogue.
import { algorithms, get, presets, v1 } from "../api.js";
import { useLoaded } from "../hooks.js";
import { Fold, Loaded } from "../parts/common.js";
import { firstInputs, Introduction, named, RequestForm } from "../parts/request_form.js";
import { Field, Fields, textsOf, valuesOf } from "../parts/schema_form.js";
import { html, useState } from "../vendor/preact.min.js";

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const repeatsOf = ({ steps }) => Object.values(steps).find((step) => step.for_each)?.for_each;

/** The preset that a pipeline was made from, if any: it has the same steps, whatever their parameters. */
export const presetOf = (pipeline, presets) =>
  presets.find(
    ({ steps }) =>
      Object.keys(steps).length === Object.keys(pipeline.steps).length &&
      Object.entries(steps).every(([name, { algorithm }]) => pipeline.steps[name]?.algorithm === algorithm),
  );

function StudyForm({ preset, catalogue, earlier, ...shared }) {
  const algorithmOf = (step) => catalogue.find(({ name }) => name === preset.steps[step].algorithm);
  const schemaOf = (step) => algorithmOf(step).params;
  const changed = ([step, { params }]) => {
    const own = Object.entries(params).filter(([name, value]) => !same(value, preset.steps[step].params[name]));
    return [step, textsOf(schemaOf(step), Object.fromEntries(own))];
  };
  const [texts, setTexts] = useState(Object.fromEntries(Object.entries(earlier?.steps ?? {}).map(changed)));
  const repeats = repeatsOf(preset);
  const [forEach, setForEach] = useState(
    earlier && !same(repeatsOf(earlier), repeats) ? [repeatsOf(earlier)].flat().join(", ") : "",
  );
  const makeBody = (inputs) => ({
    preset: preset.name,
    inputs,
    params: Object.fromEntries(Object.entries(texts).map(([step, own]) => [step, valuesOf(schemaOf(step), own)])),
    for_each: forEach.trim() ? forEach.trim().split(/\s*,\s*/) : undefined,
  });
  const step = ([name, { params }]) =>
    html`<${Fold}
      title=${html`${name} <span class="muted">${algorithmOf(name).summary.replaceAll("`", "")}</span>`}
      open=${earlier && !same(earlier.steps[name].params, params)}
    >
      <${Fields}
        schema=${schemaOf(name)}
        usual=${params}
        texts=${texts[name] ?? {}}
        setTexts=${(own) => setTexts({ ...texts, [name]: own })}
      />
    <//>`;
  const repeat = (ties) =>
    html`<input
      ...${ties}
      type="text"
      placeholder=${[repeats].flat().join(", ")}
      value=${forEach}
      onInput=${({ target }) => setForEach(target.value)}
    />`;
  return html`<${Introduction} title=${preset.title} text=${preset.description} />
    <${RequestForm} place="pipelines" ports=${preset.inputs} makeBody=${makeBody} ...${shared}>
      <section class="card stack">
        <h2>Steps</h2>
        ${repeats && html`<div class="fields"><${Field} label="Repeat for each" help="Columns of the sample sheet, with commas between.">${repeat}<//></div>`}
        ${Object.entries(preset.steps).map(step)}
      </section>
    <//>`;
}

export function PresetForm({ id, query, me }) {
  const state = useLoaded(async () => {
    const preset = await named(presets, id);
    const earlier = query.get("like") && (await get(v1`pipelines/${query.get("like")}`));
    return { preset, earlier, catalogue: await algorithms(), start: await firstInputs(preset.inputs, query, earlier) };
  });
  return html`<${Loaded} state=${state}>${(found) => html`<${StudyForm} me=${me} ...${found} />`}<//>`;
}
