import { key } from "../api.js";
import { Fault, Title } from "../parts/common.js";
import { Field } from "../parts/schema_form.js";
import { html } from "../vendor/preact.min.js";

export function SignIn({ changeKey }) {
  function send(event) {
    event.preventDefault();
    changeKey(event.target.secret.value.trim());
  }
  const input = (ties) =>
    html`<input
      ...${ties}
      type="password"
      name="secret"
      required
      pattern="\\s*[!-~]+\\s*"
      autocomplete="current-password"
    />`;
  return html`<form class="card stack sign-in" onSubmit=${send}>
    <${Title}>Sign in<//>
    <${Field}
      label="API key"
      help="Whoever runs this service makes one with genetempo keys create. It is kept only in this tab."
      >${input}<//
    >
    <${Fault} error=${key.get() && { message: "The service does not accept that key." }} />
    <div><button class="primary">Sign in</button></div>
  </form>`;
}
