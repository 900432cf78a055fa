import { Problem } from "./problem.js";

export class Api {
  #key;

  constructor(key) {
    this.#key = key;
  }

  get(path, query = {}, signal = null) {
    return this.#request("GET", `${path}?${new URLSearchParams(nonEmptyEntries(query))}`, {
      signal,
    });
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
      if (event.type === "error") throw new Problem(event.code, event);
      if (event.type === "result") return JSON.parse(event.text);
      onProgress(event);
    }
    throw new Problem("unreachable");
  }

  /** For an answer that is not JSON. */
  async file(path, name) {
    const blob = await (await this.#send("GET", path, {})).blob().catch(lostConnection);
    return new File([blob], name, { type: blob.type });
  }

  post(path, value) {
    return this.#request("POST", path, { body: jsonBody(value) });
  }

  patch(path, change) {
    return this.#request("PATCH", path, { body: jsonBody(change) });
  }

  put(path, value) {
    return this.#request("PUT", path, { body: jsonBody(value) });
  }

  delete(path) {
    return this.#request("DELETE", path);
  }

  /** A WebSocket has no headers, so the key goes in its first message. */
  socket(path, fields) {
    const socket = new WebSocket(new URL(path, location.href).href.replace(/^http/, "ws"));
    const opening = Object.fromEntries(nonEmptyEntries({ ...fields, key: this.#key }));
    socket.addEventListener("open", () => socket.send(JSON.stringify(opening)));
    return socket;
  }

  async #request(method, path, options = {}) {
    const response = await this.#send(method, path, options);
    return response.status === 204 ? null : response.json().catch(lostConnection);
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
  throw new Problem("unreachable");
}

function jsonBody(value) {
  return new Blob([JSON.stringify(value)], { type: "application/json" });
}

function formData(files, fields) {
  const body = new FormData();
  for (const [name, value] of nonEmptyEntries(fields)) body.append(name, value);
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

function nonEmptyEntries(fields) {
  return Object.entries(fields).filter(([, value]) => value != null && value !== "");
}

async function problemOf(response) {
  if (response.headers.get("Content-Type") === "application/problem+json") {
    const members = await response.json().catch(lostConnection);
    return new Problem(members.code, members);
  }
  // Only a proxy in front of the service answers in another form.
  const { status } = response;
  const code =
    status >= 500 ? "unreachable" : status === 413 ? "upload_too_large" : "proxy_refused";
  return new Problem(code, { status });
}
