// Calls to the public API. The key lasts as long as the tab.

const KEY = "medley-key";

/** A refusal by the server or, without `status`, a request that got no answer. */
export class Problem extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const storedKey = () => sessionStorage.getItem(KEY);
export const setKey = (key) => sessionStorage.setItem(KEY, key);
export const forgetKey = () => sessionStorage.removeItem(KEY);

/** A query string. An array repeats its name, and an empty value is left out. */
export function query(parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  const text = String(new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")));
  return text && `?${text}`;
}

// A header holds bytes, and the server compares those of the key in UTF-8.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

/** The response to a request, or a thrown Problem. A body is a file, or else is sent as JSON. */
async function request(method, path, { parameters, body, signal }) {
  const isFile = body instanceof Blob;
  const headers = storedKey() ? { Authorization: `Bearer ${asBytes(storedKey())}` } : {};
  if (body) headers["Content-Type"] = isFile ? "application/octet-stream" : "application/json";
  const options = { method, headers, signal, body: isFile ? body : JSON.stringify(body) };
  const response = await fetch(path + query(parameters), options).catch(async () => {
    // A file that cannot be read fails a request just as a missing server does.
    if (isFile) await readStart(body, 1);
    throw new Problem("Medley cannot be reached. Check that it is running.");
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Problem(problem.detail ?? `Medley answered with status ${response.status}.`, response.status);
}

export async function readStart(file, length) {
  try {
    return new Uint8Array(await file.slice(0, length).arrayBuffer());
  } catch {
    throw new Problem("The file cannot be read. If it has been moved or changed, choose it again.");
  }
}

export const get = async (path, parameters, signal) => (await request("GET", path, { parameters, signal })).json();
export const send = async (method, path, body, parameters) => (await request(method, path, { parameters, body })).json();

/** Save a reply under the name that the server gives it. A plain link could not carry the key. */
export async function download(path, parameters) {
  const response = await request("GET", path, { parameters });
  const [, name] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
  const url = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
  URL.revokeObjectURL(url);
}
