// The command that makes the same request.
import { key } from "../api.js";
import { html } from "../vendor/preact.min.js";
import { Action, Fold } from "./common.js";

/** Within single quotes, the shell reads nothing but the closing quote. */
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function Curl({ path, body }) {
  const command = [
    `curl -sS ${quoted(new URL(path, location.href).href)}`,
    ...(key.get() ? ['-H "Authorization: Bearer $GENETEMPO_API_KEY"'] : []),
    "-H 'Content-Type: application/json'",
    `-d ${quoted(JSON.stringify(body, null, 2))}`,
  ].join(" \\\n  ");
  return html`<${Fold} title="The same request with curl">
    <pre tabindex="0">${command}</pre>
    ${navigator.clipboard && html`<div><${Action} class="small" work=${() => navigator.clipboard.writeText(command)}>Copy<//></div>`}
  <//>`;
}
