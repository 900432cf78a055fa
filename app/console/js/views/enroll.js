import { Problem } from "../api.js";
import { player } from "../audio/player.js";
import { button, field, form, h, nameOf } from "../dom.js";
import { count, duration } from "../format.js";
import { iconButton } from "../icons.js";
import { capture } from "../parts/capture.js";
import { adviceNotes, isTooLong, overrides, passage, speechBar } from "../parts/enrollment.js";
import { nameInput } from "../parts/inputs.js";
import { Outcome } from "../parts/outcome.js";
import { emptyState, heading, problemNotice } from "../parts/states.js";
import { avatar } from "../parts/verdict.js";

const NO_AUDIO = { title: "There is no audio yet", detail: "Record the person, or choose a file." };

export function enrollView({ api, scope, signal }) {
  const name = nameInput();
  const submit = h("button.button.primary", "Enroll");
  const bar = speechBar();
  const takes = new Takes(signal, () =>
    bar.update(takes.speechSeconds, { unmeasured: takes.hasFiles }),
  );
  const tip = "A quiet room and a natural voice work best. Ask before you enroll someone else.";
  const outcome = new Outcome(signal, emptyState("enroll", "Ten seconds is enough", tip));
  const source = capture({
    hint: "Press, then read until the bar is full.",
    multiple: true,
    signal,
    isDone: isTooLong,
    onLevels: (levels) => bar.update(takes.speechSeconds + levels.speechSeconds),
    onAudio: (files, speechSeconds) => takes.add(files, speechSeconds),
  });

  async function send(path, fields) {
    const files = takes.files;
    const store = async () => {
      const speaker = await api.upload(path, files, fields);
      takes.remove(files);
      name.value = "";
      return enrolled(speaker);
    };
    const addToNamesake = (id) => send(`speakers/${id}/samples`, { engine: scope.engine });
    const remedies = (problem) =>
      problem.code === "name_taken"
        ? button("button", () => addToNamesake(problem.id), "Add the audio to that speaker")
        : overrides(problem, (more) => send(path, { ...fields, ...more }));
    submit.disabled = true;
    await outcome.run("Learning this voice…", store, remedies);
    submit.disabled = false;
    outcome.element.focus();
  }

  function enroll() {
    source.stop();
    if (takes.files.length) return send("speakers", { ...scope, name: name.value });
    outcome.show(problemNotice(new Problem(NO_AUDIO)));
    outcome.reveal();
  }

  const fields = [field("Name", name), passage(), bar.element, source.element, takes.element];
  return [
    heading("Enroll a voice", "Name a voice once, and it is known from then on."),
    h(
      "div.columns",
      h("section.card.wide", form(enroll, fields, submit)),
      h("section.card.aside", outcome.element),
    ),
  ];
}

function enrolled(speaker) {
  const amount = `${duration(speaker.speech_seconds)} of speech`;
  return h(
    "div.stack",
    h(
      "div.verdict",
      avatar(speaker),
      h("h2", nameOf(speaker)),
      h(
        "p",
        h("strong", "Enrolled"),
        ` with ${amount} in ${count(speaker.samples.length, "sample")}.`,
      ),
    ),
    adviceNotes(speaker.advice),
    h(
      "div.actions",
      h("a.button.primary", { href: "#/identify" }, "Try identifying"),
      h("a.button", { href: `#/speakers/${speaker.id}` }, "Add more speech"),
    ),
  );
}

/** The recordings and files that wait to be sent. */
class Takes {
  element = h("ul.rows.takes", { "aria-label": "Audio to enroll" });
  #takes = new Map();
  #signal;
  #onChange;

  constructor(signal, onChange) {
    this.#signal = signal;
    this.#onChange = onChange;
  }

  get files() {
    return [...this.#takes.keys()];
  }

  get speechSeconds() {
    return [...this.#takes.values()].reduce((sum, take) => sum + (take.speechSeconds ?? 0), 0);
  }

  get hasFiles() {
    return [...this.#takes.values()].some((take) => take.speechSeconds === null);
  }

  add(files, speechSeconds) {
    for (const file of files) {
      const remove = iconButton("close", `Remove ${file.name}`, () => this.remove([file]));
      const row = h("li", h("bdi.grow", file.name), player(file, this.#signal), remove);
      this.#takes.set(file, { row, speechSeconds });
      this.element.append(row);
    }
    this.#onChange();
  }

  remove(files) {
    for (const file of files) {
      this.#takes.get(file)?.row.remove();
      this.#takes.delete(file);
    }
    this.#onChange();
  }
}
