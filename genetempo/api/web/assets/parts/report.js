// A report, in a sandbox that grows to its height.
import { request } from "../api.js";
import { useLoaded } from "../hooks.js";
import { html, useEffect, useRef } from "../vendor/preact.min.js";
import { Loaded } from "./common.js";

export function Report({ path }) {
  const frame = useRef();
  const report = useLoaded(async () => (await request(`${path}/report`)).text(), [path]);
  useEffect(() => {
    function resize({ source, data }) {
      if (source === frame.current?.contentWindow && Number.isFinite(data))
        frame.current.style.height = `${data + 2}px`;
    }
    addEventListener("message", resize);
    return () => removeEventListener("message", resize);
  }, []);

  // Writing the report makes the frame load again; by then it listens no more.
  const fill = (text) => () => frame.current.contentWindow.postMessage(text, "*");
  return html`<${Loaded} state=${report}>
    ${(text) => html`<iframe ref=${frame} class="report" title="Report" src="assets/frame.html" sandbox="allow-scripts allow-downloads" onLoad=${fill(text)} />`}
  <//>`;
}
