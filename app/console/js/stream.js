import { Problem } from "./problem.js";

const MAX_BACKLOG_SECONDS = 10;
const HEARTBEAT_INTERVAL_MS = 2000;
const HEARTBEAT_TIMEOUT_MS = 3000;

/**
 * One conversation with `WS /stream`. `finished` gives its final event, or fails.
 * `onStall(isStalled)` is told whether the service still answers.
 */
export class Stream {
  #socket;
  #maxBacklogBytes;
  #queued = []; // what was said before the service was ready
  #hasEnded = false;
  #isStalled = false;
  #fail;

  constructor({ api, scope, sampleRate, signal, onEvent, onStall }) {
    this.#socket = api.socket("stream", { ...scope, encoding: "s16le", sample_rate: sampleRate });
    this.#maxBacklogBytes = MAX_BACKLOG_SECONDS * sampleRate * Int16Array.BYTES_PER_ELEMENT;
    const close = () => this.#socket.close();
    signal.addEventListener("abort", close);
    this.finished = new Promise((resolve, reject) => {
      this.#fail = (code, members) => reject(new Problem(code, members));
      this.#socket.onclose = () => this.#fail("unreachable");
      this.#socket.onmessage = ({ data }) => {
        const event = JSON.parse(data);
        if (event.type === "ready") this.#flush();
        if (event.type === "error") this.#fail(event.code, event);
        else if (event.type === "final") resolve(event);
        else onEvent(event);
      };
    }).finally(close);
    this.#heartbeat(api, onStall);
  }

  send(message) {
    if (this.#queued) this.#queued.push(message);
    else if (this.#socket.bufferedAmount > this.#maxBacklogBytes) this.#fail("stream_backlog");
    else if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(message);
  }

  end() {
    this.#hasEnded = true;
    if (this.#isStalled) this.#fail("unreachable");
    else this.send(JSON.stringify({ type: "end" }));
  }

  #flush() {
    for (const message of this.#queued) this.#socket.send(message);
    this.#queued = null;
  }

  /** A stream says nothing while nothing changes, and a page cannot send it a ping. */
  async #heartbeat(api, onStall) {
    const isOpen = () => this.#socket.readyState <= WebSocket.OPEN;
    while (isOpen()) {
      const health = api.get("health", {}, AbortSignal.timeout(HEARTBEAT_TIMEOUT_MS));
      this.#isStalled = await health.then(
        () => false,
        () => true,
      );
      if (this.#isStalled && this.#hasEnded) this.#fail("unreachable");
      else if (isOpen()) onStall(this.#isStalled);
      await new Promise((resolve) => setTimeout(resolve, HEARTBEAT_INTERVAL_MS));
    }
  }
}
