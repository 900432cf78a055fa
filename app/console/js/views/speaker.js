import { button, field, fill, h, nameOf } from "../dom.js";
import { count, date, duration, heard } from "../format.js";
import { icon, iconButton } from "../icons.js";
import { capture } from "../parts/capture.js";
import { ask } from "../parts/dialog.js";
import { adviceNotes, isTooLong, overrides, passage, speechBar } from "../parts/enrollment.js";
import { nameInput } from "../parts/inputs.js";
import { Outcome } from "../parts/outcome.js";
import { heading } from "../parts/states.js";

export function speakerView(session, id) {
  const page = new Outcome(session.signal);
  page.element.ariaLive = "off";
  page
    .run("Loading…", async (signal) => {
      const speaker = await session.api.get(`speakers/${id}`, {}, signal);
      return new Profile(session, speaker).element;
    })
    .then(() => page.element.querySelector("h1")?.focus());
  return [h("a.back", { href: "#/speakers" }, icon("back"), "All speakers"), page.element];
}

class Profile {
  #session;
  #speaker;
  #path;
  #header = h("div.profile");
  #samples = h("section.card.stack.aside");
  #bar = speechBar();
  #adding;

  constructor(session, speaker) {
    const { signal } = session;
    this.#session = session;
    this.#path = `speakers/${speaker.id}`;
    this.#adding = new Outcome(signal);
    const source = capture({
      hint: "Another day or microphone helps most.",
      multiple: true,
      signal,
      isDone: isTooLong,
      onLevels: (levels) => this.#bar.update(this.#speaker.speech_seconds + levels.speechSeconds),
      onAudio: (files) => this.#addSamples(files, { engine: session.scope.engine }),
    });
    const add = [passage(), this.#bar.element, source.element, this.#adding.element];
    this.element = h(
      "div",
      this.#header,
      h("div.columns", this.#samples, h("section.card.wide.stack", h("h2", "Add speech"), add)),
    );
    this.#draw(speaker);
  }

  #draw(speaker) {
    this.#speaker = speaker;
    const { samples, advice, metadata } = speaker;
    const speech = `${duration(speaker.speech_seconds)} of speech`;
    fill(
      this.#header,
      heading(nameOf(speaker), `Enrolled ${date(speaker.created_at)} · ${speech}`),
      h(
        "div.actions",
        button("button", () => this.#rename(), "Rename"),
        this.#session.can("admin") && button("button.risky", () => this.#delete(), "Delete"),
      ),
    );
    fill(
      this.#samples,
      h("h2", { tabindex: -1 }, count(samples.length, "sample")),
      adviceNotes(advice.filter((item) => !item.sample_id)),
      h("ul.rows", { "aria-label": "Samples" }, samples.map(this.#sampleRow, this)),
      Object.keys(metadata).length > 0 && [
        h("h2", "Metadata"),
        h("pre", JSON.stringify(metadata, null, 2)),
      ],
    );
    this.#bar.update(speaker.speech_seconds);
  }

  #sampleRow(sample, index, all) {
    const title = `sample ${index + 1}`;
    return h(
      "li",
      h(
        "div.grow",
        h("strong", `Sample ${index + 1}`),
        h("p.hint", `${date(sample.created_at)} · ${heard(sample)}`),
        adviceNotes(this.#speaker.advice.filter((item) => item.sample_id === sample.id)),
      ),
      all.length > 1 &&
        iconButton("trash", `Delete ${title}`, () => this.#deleteSample(sample, title)),
    );
  }

  async #addSamples(files, fields) {
    const store = async () => {
      const before = this.#speaker.samples.length;
      this.#draw(await this.#session.api.upload(`${this.#path}/samples`, files, fields));
      const added = this.#speaker.samples.length - before;
      return h("p.done", added > 0 ? `Added ${count(added, "sample")}.` : "That is already here.");
    };
    const resend = (more) => this.#addSamples(files, { ...fields, ...more });
    await this.#adding.run("Adding…", store, (problem) => overrides(problem, resend));
    this.#bar.update(this.#speaker.speech_seconds);
    this.#adding.reveal();
  }

  async #rename() {
    const name = nameInput(this.#speaker.name);
    await ask({
      title: "Rename speaker",
      body: field("Name", name),
      action: "Save",
      submit: async () =>
        this.#draw(await this.#session.api.patch(this.#path, { name: name.value })),
    });
    this.#header.querySelector("button").focus();
  }

  #delete() {
    ask({
      title: ["Delete ", nameOf(this.#speaker), "?"],
      body: h("p", "Their audio and voiceprints are erased. This cannot be undone."),
      action: "Delete speaker",
      dangerous: true,
      submit: async () => {
        await this.#session.api.delete(this.#path);
        location.replace("#/speakers");
      },
    });
  }

  async #deleteSample(sample, title) {
    const { api } = this.#session;
    await ask({
      title: `Delete ${title}?`,
      body: h("p", "Its audio is erased, and the voiceprint is built again without it."),
      action: "Delete sample",
      dangerous: true,
      submit: async () => {
        await api.delete(`${this.#path}/samples/${sample.id}`);
        this.#draw(await api.get(this.#path));
      },
    });
    this.#samples.querySelector("h2").focus();
  }
}
