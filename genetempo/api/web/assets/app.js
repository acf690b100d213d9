// The page's frame: who is signed in, and which page the address names.
import { get, key, v1 } from "./api.js";
import { useLoaded } from "./hooks.js";
import { AlgorithmForm } from "./pages/algorithm.js";
import { Catalogue } from "./pages/catalogue.js";
import { Dataset } from "./pages/dataset.js";
import { Home } from "./pages/home.js";
import { PresetForm } from "./pages/preset.js";
import { Results } from "./pages/results.js";
import { Search } from "./pages/search.js";
import { SignIn } from "./pages/sign_in.js";
import { Work } from "./pages/work.js";
import { Loaded, Title } from "./parts/common.js";
import { html, render, useEffect, useState } from "./vendor/preact.min.js";
import { go, link } from "./words.js";

/** By the first part of the address: the tab, the page without an id, and the page with one. */
const PAGES = new Map([
  ["", ["data", Home]],
  ["data", ["data", Home, Dataset]],
  ["analyse", ["analyse", Catalogue, AlgorithmForm]],
  ["presets", ["analyse", Catalogue, PresetForm]],
  ["jobs", ["jobs", Results, Work]],
  ["pipelines", ["jobs", Results, Work]],
  ["search", [null, Search]],
]);
const TABS = { data: "Data", analyse: "Analyse", jobs: "Results" };

const Missing = () => html`<${Title}>There is no such page<//>`;

function useAddress() {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => addEventListener("hashchange", () => setHash(location.hash)), []);
  const [, place, id, query] = hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)/);
  return { hash, place, id: new URLSearchParams(`id=${id}`).get("id"), query: new URLSearchParams(query) };
}

function Header({ tab, me, signOut }) {
  function search(event) {
    event.preventDefault();
    go("search", null, { q: event.target.q.value.trim() });
  }
  return html`<header class="top">
    <a class="brand" href="#/"><img src="assets/icon.svg" alt="" width="24" height="24" />genetempo</a>
    ${
      me &&
      html`<nav aria-label="Main">
          ${Object.entries(TABS).map(([name, text]) => html`<a href=${link(name)} aria-current=${name === tab ? "page" : null}>${text}</a>`)}
          <a href="docs">API</a>
        </nav>
        <form role="search" onSubmit=${search}>
          <input
            type="search"
            name="q"
            required
            maxlength="255"
            placeholder="Find a gene or term"
            aria-label="Find a gene or term"
          />
        </form>`
    }
    ${me?.key_id && html`<button class="small" onClick=${signOut}>Sign out of ${me.project}${me.read_only && " (read-only)"}</button>`}
  </header>`;
}

function App() {
  const { hash, ...address } = useAddress();
  const [attempt, setAttempt] = useState(0);
  const [refused, setRefused] = useState(false);
  const me = useLoaded(() => get(v1`me`), [attempt]);
  useEffect(() => addEventListener("unauthorized", () => setRefused(true)), []);

  function changeKey(text) {
    key.set(text);
    me.set(undefined);
    setRefused(false);
    setAttempt(attempt + 1);
  }

  const [tab, List, Single] = PAGES.get(address.place) ?? [];
  const Page = (address.id ? Single : List) ?? Missing;
  return html`
    <${Header} tab=${tab} me=${!refused && me.value} signOut=${() => changeKey(null)} />
    <main>
      ${
        refused
          ? html`<${SignIn} changeKey=${changeKey} />`
          : html`<${Loaded} state=${me}>${(me) => html`<${Page} key=${hash} me=${me} ...${address} />`}<//>`
      }
    </main>
  `;
}

render(html`<${App} />`, document.getElementById("app"));
