import { button, fill, h } from "../dom.js";
import { problemNotice, rebuilding, waiting } from "./states.js";

const MAX_POLL_SECONDS = 3;

/** The place where a request's wait, answer or failure appears. The latest request wins. */
export class Outcome {
  element = h("div.outcome", { "aria-live": "polite", tabindex: -1 });
  #visit;
  #latest = new AbortController();

  constructor(signal, ...initial) {
    this.#visit = signal;
    signal.addEventListener("abort", () => this.#latest.abort());
    this.show(initial);
  }

  show(...content) {
    const hadFocus = this.element.contains(document.activeElement);
    fill(this.element, content);
    if (hadFocus) this.element.focus({ preventScroll: true });
  }

  /** On a phone, the answer lies below the controls. */
  reveal() {
    this.element.scrollIntoView({ block: "nearest" });
  }

  /** `task(signal)` gives what to show, and `remedies(problem)` the buttons under a failure. */
  async run(waitingText, task, remedies = () => []) {
    if (this.#visit.aborted) return;
    this.#latest.abort();
    this.#latest = new AbortController();
    const { signal } = this.#latest;
    const again = () => this.run(waitingText, task, remedies);

    this.show(waiting(waitingText));
    const content = await this.#outlastRebuild(task, signal).catch((problem) =>
      problemNotice(problem, remedies(problem), generalRemedy(problem, again)),
    );
    if (!signal.aborted) this.show(content);
  }

  async #outlastRebuild(task, signal) {
    for (;;) {
      try {
        return await task(signal);
      } catch (problem) {
        if (problem.code !== "rebuilding" || signal.aborted) throw problem;
        this.show(rebuilding(problem));
        const seconds = Math.min(problem.retry_after ?? 1, MAX_POLL_SECONDS);
        await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
        signal.throwIfAborted();
      }
    }
  }
}

function generalRemedy({ status, code }, again) {
  if (status === 401) return button("button", () => location.reload(), "Enter a key");
  return (status >= 500 || code === "unreachable") && button("button", again, "Try again");
}
