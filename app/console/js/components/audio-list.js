import { h } from "../dom.js";
import { iconButton } from "../icons.js";
import { audioPlayer } from "./player.js";

/** A form's recordings and files, which wait to be sent. Fires `input` when they change. */
export class AudioList {
  element = h("ul.rows.audio-list", { "aria-label": "Audio to enroll" });
  #entries = new Map();
  #signal;

  constructor(signal) {
    this.#signal = signal;
  }

  get files() {
    return [...this.#entries.keys()];
  }

  get speechSeconds() {
    return [...this.#entries.values()].reduce((sum, entry) => sum + (entry.speechSeconds ?? 0), 0);
  }

  get hasUnmeasured() {
    return [...this.#entries.values()].some((entry) => entry.speechSeconds === null);
  }

  add(files, speechSeconds) {
    for (const file of files) {
      const row = h(
        "li",
        { "data-unsaved": true },
        h("bdi.grow", file.name),
        audioPlayer(file, this.#signal),
        iconButton("close", `Remove ${file.name}`, () => this.remove([file])),
      );
      this.#entries.set(file, { row, speechSeconds });
      this.element.append(row);
    }
    this.#changed();
  }

  remove(files) {
    for (const file of files) {
      this.#entries.get(file)?.row.remove();
      this.#entries.delete(file);
    }
    this.#changed();
  }

  #changed() {
    this.element.dispatchEvent(new Event("input", { bubbles: true }));
  }
}
