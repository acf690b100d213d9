// The form for a preset study, made from the catalogue.
import { algorithms, presets } from "../api.js";
import { useLoaded } from "../hooks.js";
import { Fold, Loaded } from "../parts/common.js";
import { firstInputs, Introduction, named, RequestForm } from "../parts/request_form.js";
import { Field, Fields, valuesOf } from "../parts/schema_form.js";
import { html, useState } from "../vendor/preact.min.js";

function StudyForm({ preset, catalogue, ...shared }) {
  const [texts, setTexts] = useState({});
  const [forEach, setForEach] = useState("");
  const algorithmOf = (step) => catalogue.find(({ name }) => name === preset.steps[step].algorithm);
  const schemaOf = (step) => algorithmOf(step).params;
  const repeats = Object.values(preset.steps).find((step) => step.for_each)?.for_each;
  // A list means a repeat for each file. One matrix has to go alone, to be divided by its sample sheet.
  const alone = ([name, ids]) => [name, Array.isArray(ids) && ids.length === 1 ? ids[0] : ids];
  const makeBody = (inputs) => ({
    preset: preset.name,
    inputs: Object.fromEntries(Object.entries(inputs).map(alone)),
    params: Object.fromEntries(Object.entries(texts).map(([step, own]) => [step, valuesOf(schemaOf(step), own)])),
    for_each: forEach.trim() ? forEach.trim().split(/\s*,\s*/) : undefined,
  });
  const step = ([name, { params }]) =>
    html`<${Fold} title=${html`${name} <span class="muted">${algorithmOf(name).summary.replaceAll("`", "")}</span>`}>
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
    return { preset, catalogue: await algorithms(), start: await firstInputs(preset.inputs, query) };
  });
  return html`<${Loaded} state=${state}>${(found) => html`<${StudyForm} me=${me} ...${found} />`}<//>`;
}
