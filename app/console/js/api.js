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
    return this.#request("POST", path, { body: formData(files, fields), signal });
  }

  /** For a call that sends lines of progress before its answer. */
  async uploadWithProgress(path, file, fields, signal, onProgress) {
    const headers = { Accept: "application/x-ndjson" };
    const body = formData([file], fields);
    for await (const event of jsonLines(
      await this.#send("POST", path, { body, headers, signal }),
    )) {
      if (event.type === "error") throw new Problem(event);
      if (event.type === "result") return JSON.parse(event.text);
      onProgress(event);
    }
    throw unreachable();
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
    const response = await this.#send(method, path, options);
    return response.status === 204 ? null : response.json();
  }

  async #send(method, path, { headers = {}, ...options }) {
    if (this.#key) headers.Authorization = `Bearer ${this.#key}`;
    const request = { method, headers, cache: "no-store", ...options };
    const response = await fetch(path, request).catch(lostConnection);
    if (!response.ok) throw await problemOf(response);
    return response;
  }
}

function lostConnection() {
  throw unreachable();
}

function formData(files, fields) {
  const body = new FormData();
  for (const [name, value] of given(fields)) body.append(name, value);
  for (const file of files) body.append("audio", file);
  return body;
}

async function* jsonLines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { done, value } = await reader.read().catch(lostConnection);
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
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
