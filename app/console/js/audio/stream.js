import { Problem, unreachable } from "../api.js";

const MAX_BACKLOG_SECONDS = 10;
const TOO_SLOW = {
  title: "The connection cannot keep up",
  detail: "Audio was piling up faster than it could be sent. Try a faster network.",
};

/** One conversation with `WS /stream`. `finished` gives its final event, or fails. */
export class Stream {
  #socket;
  #maxBacklogBytes;
  #early = []; // what was said before the service was ready
  #fail;

  constructor({ api, scope, sampleRate, signal, onEvent }) {
    this.#socket = api.socket("stream", { ...scope, encoding: "s16le", sample_rate: sampleRate });
    this.#maxBacklogBytes = MAX_BACKLOG_SECONDS * sampleRate * Int16Array.BYTES_PER_ELEMENT;
    const close = () => this.#socket.close();
    signal.addEventListener("abort", close);
    this.finished = new Promise((resolve, reject) => {
      this.#fail = reject;
      this.#socket.onclose = () => reject(unreachable());
      this.#socket.onmessage = ({ data }) => {
        const event = JSON.parse(data);
        if (event.type === "ready") this.#flush();
        if (event.type === "error") reject(new Problem(event));
        else if (event.type === "final") resolve(event);
        else onEvent(event);
      };
    }).finally(close);
  }

  send(message) {
    if (this.#early) this.#early.push(message);
    else if (this.#socket.bufferedAmount > this.#maxBacklogBytes) this.#fail(new Problem(TOO_SLOW));
    else if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(message);
  }

  end() {
    this.send(JSON.stringify({ type: "end" }));
  }

  #flush() {
    for (const message of this.#early) this.#socket.send(message);
    this.#early = null;
  }
}
