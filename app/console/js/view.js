import { showToast } from "./components/toast.js";
import { h, setChildren } from "./dom.js";

const alive = new Map();

/**
 * One visit to a page. While it holds an element marked `data-unsaved`, it is kept alive when the
 * user leaves, and the browser asks before the tab is reloaded or closed. Fires `leave`.
 */
export class View extends EventTarget {
  element = h("div");
  #lifetime = new AbortController();
  #hash = location.hash;
  #key;

  /** Aborts when the view is thrown away, which frees what it holds. */
  signal = this.#lifetime.signal;

  /** The view that was kept under `key`, or else a new one that `draw(view)` fills. */
  static open(key, draw) {
    return alive.get(key) ?? new View(key, draw);
  }

  static get anyUnsaved() {
    return [...alive.values()].some((view) => view.#isUnsaved);
  }

  constructor(key, draw) {
    super();
    this.#key = key;
    alive.set(key, this);
    setChildren(this.element, draw(this));
  }

  get #isUnsaved() {
    return this.element.querySelector("[data-unsaved]") !== null;
  }

  leave() {
    this.dispatchEvent(new Event("leave"));
    if (!this.#isUnsaved) this.close();
  }

  close() {
    alive.delete(this.#key);
    this.#lifetime.abort();
  }

  /** Says how something ended, if the user is not here to see it. */
  notify(...content) {
    if (!this.element.isConnected) showToast(content, this.#hash);
  }
}
