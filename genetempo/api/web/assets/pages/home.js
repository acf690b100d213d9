// The first page: the example, the drop zone, and the project's data.
import { fetchFile, get, post, upload, v1 } from "../api.js";
import { useLoaded } from "../hooks.js";
import { Action, Paged, Title } from "../parts/common.js";
import { DatasetTable } from "../parts/datasets.js";
import { Upload } from "../parts/upload.js";
import { html } from "../vendor/preact.min.js";
import { go } from "../words.js";

async function runExample() {
  const bundled = async (kind, name, options) =>
    (await upload(kind, [["file", await fetchFile(`assets/${name}`, name)]], options)).id;
  const inputs = {
    expression: await bundled("expression", "cdc15.tsv.gz", { time_unit: "min" }),
    gene_sets: await bundled("gene_sets", "go.gmt.gz"),
  };
  go("jobs", (await post(v1`jobs`, { algorithm: "ectdisa", inputs })).id);
}

const Example = ({ first }) =>
  html`<section class="card bar example ${first ? "first" : ""}">
    <div class="grow">
      <h3>${first ? "New here? Try the example" : "The example"}</h3>
      <p class="muted">
        Find temporal modules in the yeast cell cycle (Spellman et al. 1998), guided by the Gene Ontology.
      </p>
    </div>
    <${Action} class=${first && "primary"} work=${runExample}>Run the example<//>
  </section>`;

export function Home({ me }) {
  const references = useLoaded(() => get(v1`references`)).value?.items ?? [];
  const section = (title, datasets) =>
    datasets.length > 0 &&
    html`<section class="stack">
      <h2>${title}</h2>
      <${DatasetTable} label=${title} datasets=${datasets} />
    </section>`;
  return html`
    <div>
      <${Title}>From a time course to modules, networks and regulators<//>
      <p class="lead muted">Add your files, check how they were read, then choose an analysis.</p>
    </div>
    ${!me.read_only && html`<${Upload} />`}
    <${Paged} path=${v1`datasets?uploaded=true&limit=20`}>
      ${(datasets) =>
        html`${!me.read_only && html`<${Example} first=${!datasets.length} />`} ${section("Your files", datasets)}`}
    <//>
    ${section("Reference data", references)}
  `;
}
