// Small pieces that several pages use.
import { get, request } from "../api.js";
import { useAction, useLoaded } from "../hooks.js";
import { html, useEffect, useRef, useState } from "../vendor/preact.min.js";
import { go, words } from "../words.js";

/** A page's heading. It takes the focus, so that a keyboard or a screen reader starts from the new page. */
export function Title({ children }) {
  const heading = useRef();
  useEffect(() => {
    document.title = `${heading.current.textContent} · genetempo`;
    heading.current.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, []);
  return html`<h1 ref=${heading} tabindex="-1">${children}</h1>`;
}

export const Fault = ({ error }) => error && html`<p class="caution problem" role="alert">${error.message}</p>`;

/** `children` is a function of the value that `useLoaded` gave. */
export function Loaded({ state: { value, error }, children }) {
  if (error) return html`<${Fault} error=${error} />`;
  return value === undefined ? html`<p class="muted loading" role="status">Loading…</p>` : children(value);
}

export const State = ({ state }) => html`<span class="state ${state}">${words(state)}</span>`;

export const Notes = ({ notes }) =>
  notes.length > 0 &&
  html`<ul class="notes">
    ${notes.map((note) => html`<li class=${note.caution && "caution"}>${note.message}</li>`)}
  </ul>`;

/** `rows` are lists of cells, in step with `headers`. */
export const Table = ({ label, headers, rows }) => html`
  <div class="scroller" tabindex="0" role="group" aria-label=${label}>
    <table>
      <thead>
        <tr>
          ${headers.map((text) => html`<th scope="col">${text}</th>`)}
        </tr>
      </thead>
      <tbody>
        ${rows.map(
          (cells) =>
            html`<tr>
              ${cells.map((cell) => html`<td>${cell}</td>`)}
            </tr>`,
        )}
      </tbody>
    </table>
  </div>
`;

/** A list route's items, a page at a time. `children` is a function of those loaded so far. */
export function Paged({ path, children }) {
  const page = useLoaded(() => get(path), [path]);
  const { run, error } = useAction();
  const more = run(async () => {
    const next = await get(`${path}&cursor=${encodeURIComponent(page.value.next_cursor)}`);
    page.set({ ...next, items: [...page.value.items, ...next.items] });
  });
  return html`<${Loaded} state=${page}>
    ${({ items, next_cursor }) => html`
      ${children(items)} ${next_cursor && html`<button class="more" onClick=${more}>Show more</button>`}
      <${Fault} error=${error} />
    `}
  <//>`;
}

/** A button that does its own work, and shows its own refusal. */
export function Action({ work, children, ...more }) {
  const { run, busy, error } = useAction();
  return html`<button type="button" aria-busy=${busy} onClick=${run(work)} ...${more}>${children}</button
    ><${Fault} error=${error} />`;
}

export function Delete({ path, what, then }) {
  async function remove() {
    if (!confirm(`Delete ${what}? This cannot be undone.`)) return;
    await request(path, { method: "DELETE" });
    go(then);
  }
  return html`<${Action} class="danger" work=${remove}>Delete<//>`;
}

/** A fold whose content is made when it is first opened. */
export function Fold({ title, children, open = false }) {
  const [opened, setOpened] = useState(open);
  return html`<details class="fold" open=${open || undefined} onToggle=${() => setOpened(true)}>
    <summary>${title}</summary>
    ${(open || opened) && html`<div class="stack">${children}</div>`}
  </details>`;
}
