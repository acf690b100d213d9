// What the forms for a job and for a preset share: their inputs, the forecast and the button.
import { get, post, Problem, v1 } from "../api.js";
import { useAction } from "../hooks.js";
import { html, useEffect, useState } from "../vendor/preact.min.js";
import { duration, go } from "../words.js";
import { Fault, Fold, Title } from "./common.js";
import { Curl } from "./curl.js";
import { choosableDatasets, InputChoice } from "./datasets.js";

const TYPING_MILLISECONDS = 600;

export async function named(list, name) {
  const found = (await list()).find((item) => item.name === name);
  if (!found) throw new Problem({ detail: `There is no analysis called ${name}.` });
  return found;
}

/** The data sets on offer, and a first choice: an `earlier` job's, or the one sent `with` the address and its kin. */
export async function firstInputs(ports, query, earlier) {
  const sent = query.get("with") && (await get(v1`datasets/${query.get("with")}`));
  const maker = sent?.job_id && (await get(v1`jobs/${sent.job_id}`));
  const kin = earlier?.inputs ?? { ...maker?.inputs, ...maker?.outputs };
  const datasets = await choosableDatasets([sent?.id ?? [], Object.values(kin)].flat(2));
  if (earlier) {
    const given = ports.filter(({ name }) => kin[name]);
    return { datasets, inputs: Object.fromEntries(given.map(({ name, many }) => [name, many ? [kin[name]].flat() : kin[name]])) };
  }
  const fitting = (port) => datasets.filter((dataset) => port.kinds.includes(dataset.kind));
  const takers = ports.filter((port) => port.kinds.includes(sent?.kind));
  const taker =
    takers.find((port) => port.name === sent.name) ?? takers.find((port) => port.name === sent.kind) ?? takers[0];
  const inputs = taker ? { [taker.name]: taker.many ? [sent.id] : sent.id } : {};
  for (const port of ports.filter((port) => port !== taker)) {
    const unused = fitting(port).filter(({ id }) => !Object.values(inputs).includes(id));
    const newest = !port.optional && unused.find(({ kind, job_id }) => kind === port.name && !job_id);
    const first = unused.find(({ id }) => id === kin[port.name]) ?? newest;
    if (first) inputs[port.name] = port.many ? [first.id] : first.id;
  }
  return { datasets, inputs };
}

const chosen = (inputs) => Object.fromEntries(Object.entries(inputs).filter(([, value]) => value?.length));

/** `makeBody` throws while a field cannot be read. `children` are the parameters. */
export function RequestForm({ place, ports, start, makeBody, me, forecast, children }) {
  const [inputs, setInputs] = useState(start.inputs);
  const { run, busy, error } = useAction();
  const send = run(async () => go(place, (await post(`v1/${place}`, makeBody(chosen(inputs)))).id));
  let body = null;
  try {
    body = makeBody(chosen(inputs));
  } catch {} // submitting says what is wrong
  const complete = body && ports.every((port) => port.optional || body.inputs[port.name]);
  const choice = (port) =>
    html`<${InputChoice}
      port=${port}
      datasets=${start.datasets}
      value=${inputs[port.name]}
      setValue=${(value) => setInputs({ ...inputs, [port.name]: value })}
    />`;
  return html`<form class="stack roomy" onSubmit=${send}>
    ${
      ports.length > 0 &&
      html`<section class="card stack">
        <h2>Data</h2>
        ${ports.map(choice)}
      </section>`
    }
    ${children}
    <${Fault} error=${error} />
    <div class="bar">
      <button class="primary" disabled=${me.read_only} aria-busy=${busy}>Run</button>
      ${me.read_only && html`<span class="muted">This key may only read.</span>`}
      ${forecast && complete && html`<${Forecast} body=${body} told=${error?.message} />`}
    </div>
    ${body && html`<${Curl} path="v1/${place}" body=${body} />`}
  </form>`;
}

/** The cost of the job as it stands, or why it would be refused. */
function Forecast({ body, told }) {
  const [text, setText] = useState("");
  useEffect(() => {
    let current = true;
    const describe = ({ seconds, reason }) => reason ?? (seconds < 1 ? "" : `About ${duration(seconds)} on one core.`);
    const ask = () =>
      post(v1`estimates`, body)
        .then(describe, (error) => error.message)
        .then((text) => current && setText(text));
    const timer = setTimeout(ask, TYPING_MILLISECONDS);
    return () => ((current = false), clearTimeout(timer));
  }, [JSON.stringify(body)]);
  return html`<span class="grow muted" role="status">${text !== told && text}</span>`;
}

export function Introduction({ title, text }) {
  const [lead, ...paragraphs] = text.replaceAll("`", "").split("\n\n");
  return html`<div class="stack">
    <div>
      <${Title}>${title}<//>
      <p class="lead muted">${lead}</p>
    </div>
    ${paragraphs.length > 0 && html`<${Fold} title="How it works">${paragraphs.map((text) => html`<p>${text}</p>`)}<//>`}
  </div>`;
}
