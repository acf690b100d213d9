// Form fields from a JSON Schema. A form's state is text by field name, and blank means the default.
import { Problem } from "../api.js";
import { html, useId } from "../vendor/preact.min.js";

/** A property's schema, without its references and its `null`. Of several types, the one that takes a list. */
function plain(property, root) {
  const choices = (property.anyOf ?? []).filter((choice) => choice.type !== "null");
  const chosen = { ...(choices.find((choice) => choice.type === "array") ?? choices[0]), ...property };
  return { ...root.$defs?.[chosen.$ref?.split("/").pop()], ...chosen };
}

const isNumeric = (schema) => ["integer", "number"].includes(schema?.type);
const isListOfText = (schema) => schema.type === "array" && !isNumeric(schema.items);

function asText(value, schema) {
  if (Array.isArray(value)) return value.join(isListOfText(schema) ? "\n" : ", ");
  if (value && typeof value === "object") return Object.keys(value).length ? JSON.stringify(value) : "";
  return String(value ?? "");
}

/** What is no number goes as text, for the service to refuse in its own words. So does a seed too long for one. */
function asNumber(text) {
  const value = Number(text);
  return Math.abs(value) <= Number.MAX_SAFE_INTEGER ? value : text;
}

function asValue(text, schema, name) {
  if (schema.enum) return schema.enum.find((choice) => String(choice) === text);
  if (schema.type === "boolean") return text === "true";
  if (isNumeric(schema)) return asNumber(text);
  if (isListOfText(schema))
    return text
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean);
  if (schema.type === "array")
    return text
      .split(/[\s,]+/)
      .filter(Boolean)
      .map(asNumber);
  if (schema.type !== "object") return text;
  try {
    return JSON.parse(text);
  } catch {
    throw new Problem({ detail: `${name} must be a JSON object, such as {"name": 1}.` });
  }
}

export const textsOf = (schema, values) =>
  Object.fromEntries(
    Object.entries(values).map(([name, value]) => [name, asText(value, plain(schema.properties[name], schema))]),
  );

export function valuesOf(schema, texts) {
  const fields = Object.entries(texts).map(([name, text]) => [name, text, plain(schema.properties[name], schema)]);
  const filled = fields.filter(([, text, field]) => (field.enum ? text : text.trim()) !== "");
  return Object.fromEntries(filled.map(([name, text, field]) => [name, asValue(text, field, name)]));
}

/** A labelled control. `children` is a function of the attributes that tie the control to its label and help. */
export function Field({ label, help, children }) {
  const id = useId();
  return html`<div class="field">
    <label for=${id}>${label}</label>
    ${children({ id, "aria-describedby": `${id}-help` })}
    <p class="help" id="${id}-help">${help?.replaceAll("`", "")}</p>
  </div>`;
}

function Control({ schema, usual, ...shared }) {
  const choices = schema.enum?.map(String) ?? (schema.type === "boolean" ? ["true", "false"] : null);
  const shown = (choice) => ({ true: "yes", false: "no", " ": "space" })[choice] ?? choice;
  if (choices) {
    const blank =
      usual === "default" ? usual : usual ? `${shown(usual)} (default)` : shared.required ? "Choose…" : "automatic";
    const others = choices.filter((choice) => choice !== usual || choice === shared.value);
    return html`<select ...${shared}>
      <option value="">${blank}</option>
      ${others.map((choice) => html`<option value=${choice}>${shown(choice)}</option>`)}
    </select>`;
  }
  if (isListOfText(schema)) return html`<textarea rows="2" placeholder=${usual || "One on each line"} ...${shared} />`;
  return html`<input type="text" placeholder=${usual} autocomplete="off" spellcheck="false" ...${shared} />`;
}

/** The fields of `names`, or all. `usual` overrides the schema's defaults, as a preset does. */
export function Fields({ schema, names = Object.keys(schema.properties), usual = {}, texts, setTexts }) {
  const field = (name) => {
    const own = plain(schema.properties[name], schema);
    const control = {
      schema: own,
      usual: asText(usual[name] ?? own.default, own),
      required: schema.required?.includes(name) && !(name in usual),
      value: texts[name] ?? "",
      onInput: (event) => setTexts({ ...texts, [name]: event.target.value }),
    };
    return html`<${Field} key=${name} label=${name} help=${own.description}
      >${(ties) => html`<${Control} ...${control} ...${ties} />`}<//
    >`;
  };
  return html`<div class="fields">${names.map(field)}</div>`;
}
