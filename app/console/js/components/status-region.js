import { button, h, setChildren } from "../dom.js";
import { Problem } from "../problem.js";
import { session } from "../session.js";
import { problemNotice, problemText } from "./notices.js";
import { rebuildProgress, spinner } from "./placeholders.js";

const MAX_POLL_SECONDS = 3;

/** A live region for a request's progress, result or failure. The latest request wins. */
export class StatusRegion {
  element = h("div.status-region", { "aria-live": "polite", tabindex: -1 });
  #view;
  #initial;
  #latest = new AbortController();

  /** `view` is null in a dialog. */
  constructor(view, ...initial) {
    this.#view = view;
    this.#initial = initial;
    view?.signal.addEventListener("abort", () => this.#latest.abort());
    this.show(initial);
  }

  show(...content) {
    const hadFocus = this.element.contains(document.activeElement);
    setChildren(this.element, content);
    if (hadFocus) this.element.focus({ preventScroll: true });
  }

  reset() {
    this.#latest.abort();
    this.show(this.#initial);
  }

  /** On a phone, the result lies below the controls. */
  reveal() {
    this.element.scrollIntoView({ block: "nearest" });
  }

  /**
   * Shows what `task(signal)` gives. Under a failure stand the buttons of `actions(problem)`, and
   * one that calls `retry` if that may help. Gives the problem, if there was one.
   */
  async run(pendingText, task, options = {}) {
    if (this.#view?.signal.aborted) return;
    const { actions = () => [], retry = () => this.run(pendingText, task, options) } = options;
    this.#latest.abort();
    this.#latest = new AbortController();
    const { signal } = this.#latest;

    this.show(spinner(pendingText));
    try {
      const content = await this.#retryWhileRebuilding(task, signal);
      if (!signal.aborted) this.show(content);
    } catch (problem) {
      if (signal.aborted) return;
      if (!(problem instanceof Problem)) reportError(problem);
      this.show(problemNotice(problem, this.#retryButton(problem, retry), actions(problem)));
      this.#view?.notify(problemText(problem));
      return problem;
    }
  }

  async #retryWhileRebuilding(task, signal) {
    for (;;) {
      try {
        return await task(signal);
      } catch (problem) {
        if (problem.code !== "rebuilding" || signal.aborted) throw problem;
        this.show(rebuildProgress(problem));
        const seconds = Math.min(problem.retry_after ?? 1, MAX_POLL_SECONDS);
        await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
        signal.throwIfAborted();
      }
    }
  }

  #retryButton(problem, retry) {
    const tryAgain = button("button", () => retry(), "Try again");
    if (problem.status !== 401) return problem.isTransient && tryAgain;
    const enterKey = () => {
      this.show(problemNotice(new Problem("not_sent"), tryAgain));
      session.update({ key: "" });
    };
    return button("button", enterKey, "Enter a key");
  }
}
