// A job or a pipeline: its progress, then its outputs and report.
import { algorithms, download, follow, get, isUnfinished, post, presets, v1 } from "../api.js";
import { useLoaded } from "../hooks.js";
import { Action, Delete, Fault, Fold, Loaded, State, Table, Title } from "../parts/common.js";
import { Curl } from "../parts/curl.js";
import { Download } from "../parts/datasets.js";
import { Report } from "../parts/report.js";
import { html, useEffect, useState } from "../vendor/preact.min.js";
import { duration, link, shapeOf, when, words } from "../words.js";
import { changedParams } from "./algorithm.js";
import { presetOf } from "./preset.js";

function useFollowed(path) {
  const [state, setState] = useState({});
  useEffect(() => {
    const leaving = new AbortController();
    const warn = () => setState((known) => ({ ...known, lost: true }));
    follow(path, (value) => setState({ value }), warn, leaving.signal).catch((error) => setState({ error }));
    return () => leaving.abort();
  }, [path]);
  return state;
}

function Progress({ work, path, me }) {
  const stage = work.stage ? `${words(work.stage.name)}: ${work.stage.done} of ${work.stage.total}` : "Working…";
  return html`<section class="card stack">
    <progress aria-label="Progress" ...${work.progress ? { value: work.progress } : {}} />
    <div class="bar">
      <span class="grow muted"
        >${work.state === "queued" ? "Waiting for a worker…" : stage} You can leave this page.</span
      >
      ${!me.read_only && html`<${Action} work=${() => post(`${path}/cancel`)}>Cancel<//>`}
    </div>
  </section>`;
}

function Outputs({ job }) {
  const state = useLoaded(() =>
    Promise.all([algorithms(), ...Object.values(job.outputs).map((id) => get(v1`datasets/${id}`))]),
  );
  function list([catalogue, ...datasets]) {
    // Any table fits any port for tables, but only one of the same name is likely to have the right columns.
    const takes = (port, { kind, name }) => port.kinds.includes(kind) && (kind !== "table" || port.name === name);
    const isTaken = (dataset) => catalogue.some(({ inputs }) => inputs.some((port) => takes(port, dataset)));
    const row = (dataset) =>
      html`<li class="bar">
        <span class="grow"
          ><a href=${link("data", dataset.id)}>${dataset.name}</a>
          <span class="muted size">${shapeOf(dataset)}</span></span
        >
        ${isTaken(dataset) && html`<a class="button" aria-label="Send ${dataset.name} on" href=${link("analyse", null, { with: dataset.id })}>Send on</a>`}
        <${Download} dataset=${dataset} />
      </li>`;
    return html`<ul class="rows outputs" aria-label="Outputs">
      ${datasets.map(row)}
    </ul>`;
  }
  return html`<${Loaded} state=${state}>${list}<//>`;
}

function Runs({ pipeline }) {
  const rows = pipeline.runs
    .filter((run) => run.step || run.error)
    .map((run) => [
      run.job_id ? html`<a href=${link("jobs", run.job_id)}>${run.name}</a>` : run.name,
      run.algorithm,
      html`<${State} state=${run.state} />`,
      run.error?.message ??
        (run.state === "running"
          ? `${Math.round(100 * run.progress)}%`
          : run.reused_from && "An earlier result was reused."),
    ]);
  const table = html`<${Table} label="Steps" headers=${["Step", "Algorithm", "State", "Remarks"]} rows=${rows} />`;
  return pipeline.state === "succeeded" ? html`<${Fold} title="The steps, with their outputs">${table}<//>` : table;
}

function SameRequest({ work, place }) {
  const algorithm = useLoaded(algorithms).value?.find(({ name }) => name === work.algorithm);
  const body = work.steps
    ? { title: work.title, steps: work.steps, inputs: work.inputs }
    : { algorithm: work.algorithm, inputs: work.inputs, params: changedParams(algorithm, work.params) };
  return html`<${Curl} path="v1/${place}" body=${body} />`;
}

function Rerun({ work }) {
  const known = useLoaded(presets).value ?? [];
  const [place, name] = work.steps ? ["presets", presetOf(work, known)?.name] : ["analyse", work.algorithm];
  return name && html`<a class="button" href=${link(place, name, { like: work.id })}>Change and rerun</a>`;
}

export function Work({ place, id, me }) {
  const path = v1`${place}/${id}`;
  function page(work) {
    const [going, isJob] = [isUnfinished(work), place === "jobs"];
    const reported = work.state === "succeeded" || (!going && work.runs?.some((run) => run.state === "succeeded"));
    const seconds = work.finished_at && (new Date(work.finished_at) - new Date(work.created_at)) / 1000;
    return html`
      <div class="bar heading">
        <div class="grow">
          <${Title}>${work.title ?? work.algorithm}<//>
          <p class="muted">
            <span role="status"><${State} state=${work.state} /></span>
            ${when(work.created_at)}${!going && ` · ${duration(seconds)}`}
            ${work.pipeline_id && html` · in <a href=${link("pipelines", work.pipeline_id)}>a study</a>`}
          </p>
        </div>
        ${
          reported &&
          html`<${Action}
              class="primary"
              work=${() => download(`${path}/report`, `${work.algorithm ?? "study"}-report.html`)}
              >Download the report<//
            >
            <${Action} work=${() => download(`${path}/crate`)}>RO-Crate<//>`
        }
        ${!going && html`<${Rerun} work=${work} />`}
        ${!going && !me.read_only && !work.pipeline_id && html`<${Delete} path=${path} what="this analysis and its outputs" then="jobs" />`}
      </div>
      <div class="stack">
        ${going && html`<${Progress} work=${work} path=${path} me=${me} />`}
        <${Fault} error=${work.error} />
        ${isJob ? work.state === "succeeded" && html`<${Outputs} job=${work} />` : html`<${Runs} pipeline=${work} />`}
        <${SameRequest} work=${work} place=${place} />
      </div>
      ${reported && html`<${Report} path=${path} />`}
    `;
  }
  const state = useFollowed(path);
  const lost = html`<p class="caution" role="alert">The service is not answering, so this page may be out of date. Trying again…</p>`;
  return html`${state.lost && lost}<${Loaded} state=${state}>${page}<//>`;
}
