// The only module that talks to the server.

const TOKEN = "seatrial-token";

export class Refusal extends Error {
  /** `status` is 0 if the server did not answer; `line` is the place in the text that was sent; `reason` may be "Conflict". */
  constructor(message, status, line, reason) {
    super(message);
    Object.assign(this, { status, line, reason });
  }
}

export const keepToken = (token) => sessionStorage.setItem(TOKEN, token);

/** The response to a request. A `body` that is neither text nor a file is sent as JSON. */
export async function send(method, path, { query = {}, body } = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value || value === 0)).toString();
  const token = sessionStorage.getItem(TOKEN);
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const raw = typeof body === "string" || body instanceof Blob;
  if (body !== undefined) headers["Content-Type"] = raw ? "application/yaml" : "application/json";
  let response;
  try {
    response = await fetch(`api/v1/${path}${given && "?"}${given}`, { method, headers, body: raw ? body : JSON.stringify(body) });
  } catch {
    throw new Refusal("The server does not answer. Is seatrial serve still running?", 0);
  }
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Refusal(answer.message ?? `The server answered ${response.status}.`, response.status, answer.line, answer.reason);
}

export const get = async (path, query) => (await send("GET", path, { query })).json();
export const getManifest = async (kind, key, cluster) => (await send("GET", "views/manifest", { query: { kind, key, cluster } })).text();
