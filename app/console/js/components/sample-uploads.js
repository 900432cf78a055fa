import { button, h } from "../dom.js";
import { overridesFor, saveVoice } from "../enrollment.js";
import { StatusRegion } from "./status-region.js";

/** Adds files to a speaker one by one, so that each has its own result and its own remedies. */
export class SampleUploads {
  element = h("ul.rows.uploads", { "aria-label": "Uploads" });
  #view;
  #speaker;
  #onSaved;

  /** `speaker()` gives the speaker as shown, and `onSaved(speaker)` is awaited after each file. */
  constructor({ view, speaker, onSaved }) {
    this.#view = view;
    this.#speaker = speaker;
    this.#onSaved = onSaved;
  }

  async add(files) {
    for (const done of this.element.querySelectorAll("li:not([data-unsaved])")) done.remove();
    const uploads = files.map((file) => this.#row(file));
    this.element.lastChild.scrollIntoView({ block: "nearest" });
    for (const upload of uploads) await upload();
  }

  /** Draws a file's row, and gives the function that sends it. */
  #row(file) {
    const status = new StatusRegion(this.#view, h("p.hint", h("bdi", file.name), " is waiting."));
    const row = h("li", { "data-unsaved": true }, status.element);
    this.element.append(row);

    const save = async (overrides) => {
      const { id: speakerId, samples } = this.#speaker();
      const speaker = await saveVoice([file], { speakerId, ...overrides }).catch((problem) => {
        throw Object.assign(problem, { filename: file.name });
      });
      await this.#onSaved(speaker);
      row.toggleAttribute("data-unsaved", false);
      const isNew = speaker.samples.some(({ id }) => !samples.some((old) => old.id === id));
      const text = () => [h("bdi", file.name), isNew ? " was added." : " is already here."];
      this.#view.notify(text());
      return h("p.success", text());
    };
    const upload = (overrides = {}) =>
      status.run(["Adding ", h("bdi", file.name), "…"], () => save(overrides), {
        actions: (problem) => [
          overridesFor(problem).map(([label, more]) =>
            button("button", () => upload({ ...overrides, ...more }), label),
          ),
          button("button", () => row.remove(), "Leave it out"),
        ],
      });
    return upload;
  }
}
