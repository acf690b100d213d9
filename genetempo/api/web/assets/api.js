// Calls to the service's public routes. Addresses are relative, so the page also works behind a path prefix.

const KEY = "genetempo-key";
const RETRY_MILLISECONDS = 2000;

/** The key lasts as long as the tab, and is never put in an address. */
export const key = {
  get: () => sessionStorage.getItem(KEY),
  set: (text) => (text ? sessionStorage.setItem(KEY, text) : sessionStorage.removeItem(KEY)),
};

/** A refusal, with its problem document's `status`, `code` and `errors`. */
export class Problem extends Error {
  constructor({ detail, ...fields }) {
    super(detail);
    Object.assign(this, fields);
  }
}

const authorization = () => (key.get() ? { Authorization: `Bearer ${key.get()}` } : {});

/** The response that is `coming`, unless it is a refusal. */
async function accepted(coming) {
  const response = await coming.catch(() => {
    throw new Problem({ detail: "The service cannot be reached. Is it running?" });
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  const plain = { status: response.status, detail: `The service answered ${response.status} ${response.statusText}.` };
  throw new Problem({ ...plain, ...(await response.json().catch(() => ({}))) });
}

export function request(path, { method = "GET", body, signal } = {}) {
  const headers = { ...authorization(), ...(body && { "Content-Type": "application/json" }) };
  return accepted(fetch(path, { method, headers, body: body && JSON.stringify(body), signal }));
}

/** `tell` gets the share that has been sent, which fetch cannot say. */
const postForm = (path, form, tell) =>
  new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.open("POST", path);
    for (const header of Object.entries(authorization())) sending.setRequestHeader(...header);
    sending.upload.onprogress = ({ loaded, total }) => tell(loaded / total);
    sending.onload = () => resolve(new Response(sending.response, { status: sending.status, statusText: sending.statusText }));
    sending.onerror = reject;
    sending.send(form);
  });

/** A tag for addresses, which escapes what is put into them. */
export const v1 = (parts, ...values) => `v1/${String.raw({ raw: parts }, ...values.map(encodeURIComponent))}`;

export const get = async (path) => (await request(path)).json();
export const post = async (path, body) => (await request(path, { method: "POST", body })).json();

const fetched = new Map();

/** For what does not change while the service runs. */
function once(path) {
  const forget = (error) => (fetched.delete(path), Promise.reject(error));
  if (!fetched.has(path)) fetched.set(path, get(path).catch(forget));
  return fetched.get(path);
}

export const algorithms = async () => (await once(v1`algorithms`)).items;
export const presets = async () => (await once(v1`presets`)).items;
export const readingOptions = async () => (await once("openapi.json")).components.schemas.ReadOptions;

/** `parts` are pairs of a form field and a file. */
export async function upload(kind, parts, options = {}, tell = () => {}) {
  const form = new FormData();
  form.set("kind", kind);
  form.set("options", JSON.stringify(options));
  for (const [field, file] of parts) form.append(field, file);
  return (await accepted(postForm(v1`datasets`, form, tell))).json();
}

export async function fetchFile(path, name) {
  const response = await request(path);
  const [, encoded, plain] =
    response.headers.get("content-disposition")?.match(/filename(?:\*=utf-8''(.+)|="(.+)")/i) ?? [];
  return new File([await response.blob()], name ?? plain ?? decodeURIComponent(encoded));
}

/** A link cannot carry the key, so the file is fetched first. */
export async function download(path, name) {
  const file = await fetchFile(path, name);
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: file.name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export const isUnfinished = (work) => ["queued", "running"].includes(work.state);

/** Pass each state of a job or pipeline to `tell` until it ends, and each setback to `warn`. EventSource cannot send a key. */
export async function follow(path, tell, warn, signal) {
  for (let going = true; going && !signal.aborted; await new Promise((wake) => setTimeout(wake, RETRY_MILLISECONDS))) {
    try {
      const reader = (await request(`${path}/events`, { signal })).body
        .pipeThrough(new TextDecoderStream())
        .getReader();
      for (let part, rest = ""; !(part = await reader.read()).done;) {
        const lines = (rest + part.value).split("\n");
        rest = lines.pop();
        for (const line of lines.filter((line) => line.startsWith("data:"))) {
          const work = JSON.parse(line.slice(5));
          going = isUnfinished(work);
          tell(work);
        }
      }
    } catch (error) {
      if (error.status < 429) throw error; // anything else may pass, as when the service restarts
      if (going && !signal.aborted) warn();
    }
  }
}
