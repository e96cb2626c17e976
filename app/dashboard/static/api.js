// Calls to the public API. The key lasts as long as the tab.

const KEY = "medley-key";

export class Problem extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const setKey = (key) => sessionStorage.setItem(KEY, key);

/** A query string. An array repeats its name, and an empty value is left out. */
export function query(parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  const text = String(new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")));
  return text && `?${text}`;
}

/** The response to a request, or a thrown Problem. A body is a file, or else is sent as JSON. */
export async function request(method, path, parameters, body) {
  const headers = hasKey() ? { Authorization: `Bearer ${sessionStorage.getItem(KEY)}` } : {};
  if (body) headers["Content-Type"] = body instanceof Blob ? "application/octet-stream" : "application/json";
  const options = { method, headers, body: body instanceof Blob ? body : JSON.stringify(body) };
  const response = await fetch(path + query(parameters), options).catch(() => {
    throw new Problem("Medley cannot be reached. Check that it is running.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Problem(problem.detail ?? `Medley answered with status ${response.status}.`, response.status);
}

export const get = async (path, parameters) => (await request("GET", path, parameters)).json();
export const send = async (method, path, body, parameters) => (await request(method, path, parameters, body)).json();

/** Save a reply as a file. A plain link could not carry the key. */
export async function download(name, path, parameters) {
  const url = URL.createObjectURL(await (await request("GET", path, parameters)).blob());
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
  URL.revokeObjectURL(url);
}

/** The live version's row, if there is one. */
export const liveVersion = async () => (await get("models")).versions.find((version) => version.active);
