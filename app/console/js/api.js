/** A failure to show to the user, with the fields of the service's problem documents. */
export class Problem extends Error {
  constructor(fields) {
    super(fields.detail);
    Object.assign(this, fields);
  }
}

export function unreachable() {
  return new Problem({
    code: "unreachable",
    title: "The service cannot be reached",
    detail: "Check that it is running, and that you are online.",
  });
}

export class Api {
  #key;

  constructor(key) {
    this.#key = key;
  }

  get(path, query = {}, signal = null) {
    return this.#request("GET", `${path}?${new URLSearchParams(given(query))}`, { signal });
  }

  upload(path, files, fields, signal = null) {
    const body = new FormData();
    for (const [name, value] of given(fields)) body.append(name, value);
    for (const file of files) body.append("audio", file);
    return this.#request("POST", path, { body, signal });
  }

  patch(path, change) {
    const body = new Blob([JSON.stringify(change)], { type: "application/json" });
    return this.#request("PATCH", path, { body });
  }

  delete(path) {
    return this.#request("DELETE", path);
  }

  /** A WebSocket has no headers, so the key goes in its first message. */
  socket(path, fields) {
    const socket = new WebSocket(new URL(path, location.href).href.replace(/^http/, "ws"));
    const opening = Object.fromEntries(given({ ...fields, key: this.#key }));
    socket.addEventListener("open", () => socket.send(JSON.stringify(opening)));
    return socket;
  }

  async #request(method, path, options = {}) {
    const headers = this.#key ? { Authorization: `Bearer ${this.#key}` } : {};
    const request = { method, headers, cache: "no-store", ...options };
    const response = await fetch(path, request).catch(() => Promise.reject(unreachable()));
    if (!response.ok) throw await problemOf(response);
    return response.status === 204 ? null : response.json();
  }
}

function given(fields) {
  return Object.entries(fields).filter(([, value]) => value != null && value !== "");
}

async function problemOf(response) {
  if (response.headers.get("Content-Type") === "application/problem+json") {
    return new Problem(await response.json());
  }
  return new Problem({
    title: "The request did not get through",
    detail: `A proxy in front of the service answered with HTTP status ${response.status}.`,
  });
}
