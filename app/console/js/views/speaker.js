import { audioInput } from "../components/audio-input.js";
import { consentInput } from "../components/consent.js";
import { openDialog } from "../components/dialog.js";
import { nameInput } from "../components/inputs.js";
import { adviceText, warning } from "../components/notices.js";
import { emptyState } from "../components/placeholders.js";
import { SampleUploads } from "../components/sample-uploads.js";
import { isTooLong, readingPassage, speechProgress } from "../components/speech-guide.js";
import { StatusRegion } from "../components/status-region.js";
import { button, field, h, nameOf, pageHeading, setChildren } from "../dom.js";
import { audioSummary, count, date, duration, sampleName } from "../format.js";
import { icon, iconButton } from "../icons.js";
import { session } from "../session.js";

export function speakerView(view, id) {
  const page = new StatusRegion(view);
  page.element.ariaLive = "off";
  page
    .run("Loading…", async (signal) => {
      const speaker = await session.api.get(`speakers/${id}`, {}, signal);
      if (speaker.collection !== session.scope.collection) return inOtherCollection(speaker);
      return new Profile(view, speaker).element;
    })
    .then(() => page.element.querySelector("h1")?.focus());
  return [h("a.back", { href: "#/speakers" }, icon("back"), "All speakers"), page.element];
}

function inOtherCollection({ collection }) {
  const text = ["They are enrolled in ", h("bdi", collection), "."];
  const change = button("button", () => session.update({ collection }), "Switch to it");
  return h(
    "div.card",
    emptyState("speakers", "This speaker is in another collection", text, change),
  );
}

class Profile {
  #view;
  #speaker;
  #path;
  #header = h("div.profile");
  #samples = h("section.card.stack.aside");
  #progress = speechProgress();

  constructor(view, speaker) {
    this.#view = view;
    this.#path = `speakers/${speaker.id}`;
    const uploads = new SampleUploads({
      view,
      speaker: () => this.#speaker,
      onSaved: (saved) => this.#refresh(saved),
    });
    const input = audioInput({
      view,
      hint: "Another day or microphone helps most.",
      multiple: true,
      isDone: isTooLong,
      onLevel: (meter) => this.#progress.update(this.#speaker.speech_seconds + meter.speechSeconds),
      onAudio: (files) => {
        this.#progress.update(this.#speaker.speech_seconds);
        uploads.add(files);
      },
    });
    const add = [readingPassage(), this.#progress.element, input.element, uploads.element];
    this.element = h(
      "div",
      this.#header,
      h("div.columns", this.#samples, h("section.card.wide.stack", h("h2", "Add speech"), add)),
    );
    this.#draw(speaker);
  }

  /** Changes can overlap, so it asks again. The change stands even if that fails. */
  async #refresh(fallback) {
    this.#draw(await session.api.get(this.#path).catch(() => fallback));
  }

  #draw(speaker) {
    this.#speaker = speaker;
    const { samples, metadata, consent } = speaker;
    const speech = `${duration(speaker.speech_seconds)} of speech`;
    setChildren(
      this.#header,
      pageHeading(nameOf(speaker), `Enrolled ${date(speaker.created_at)} · ${speech}`),
      h(
        "div.actions",
        button("button", () => this.#rename(), "Rename"),
        button("button", () => this.#recordConsent(), "Record consent"),
        session.can("admin") && [
          button("button.danger-text", () => this.#optOut(), "Opt out"),
          button("button.danger-text", () => this.#delete(), "Delete"),
        ],
      ),
    );
    setChildren(
      this.#samples,
      h("h2", { tabindex: -1 }, count(samples.length, "sample")),
      this.#adviceOn(null),
      h("ul.rows", { "aria-label": "Samples" }, samples.map(this.#sampleRow, this)),
      consent && [
        h("h2", "Consent"),
        h("p", h("bdi", consent.text)),
        h("p.hint", date(consent.recorded_at)),
      ],
      Object.keys(metadata).length > 0 && [
        h("h2", "Metadata"),
        h("pre", JSON.stringify(metadata, null, 2)),
      ],
    );
    this.#progress.update(speaker.speech_seconds);
  }

  #adviceOn(sampleId) {
    return this.#speaker.advice
      .filter((advice) => (advice.sample_id ?? null) === sampleId)
      .map((advice) => warning(adviceText(advice)));
  }

  #sampleRow(sample, _index, all) {
    const name = sampleName(sample, this.#speaker);
    return h(
      "li",
      h(
        "div.grow",
        h("strong", h("bdi", name)),
        h(
          "p.hint",
          `${date(sample.created_at)} · ${audioSummary(sample)}`,
          !sample.has_audio && " · audio not kept",
        ),
        this.#adviceOn(sample.id),
      ),
      all.length > 1 &&
        iconButton("trash", `Delete ${name}`, () => this.#deleteSample(sample, name)),
    );
  }

  async #rename() {
    const name = nameInput(this.#speaker.name);
    await openDialog({
      title: "Rename speaker",
      body: field("Name", name),
      action: "Save",
      submit: async () => this.#draw(await session.api.patch(this.#path, { name: name.value })),
    });
    this.#header.querySelector("button").focus();
  }

  #recordConsent() {
    const text = consentInput();
    openDialog({
      title: "Record consent",
      body: field("How they gave consent", text),
      action: "Save",
      submit: async () => this.#draw(await session.api.patch(this.#path, { consent: text.value })),
    });
  }

  #optOut() {
    const { name, collection } = this.#speaker;
    this.#erase({
      title: ["Opt ", nameOf(this.#speaker), " out?"],
      body: h("p", "They are erased, and this name is refused until an admin lifts that."),
      action: "Erase and opt out",
      request: () => session.api.post("opt-outs", { name, collection }),
    });
  }

  #delete() {
    this.#erase({
      title: ["Delete ", nameOf(this.#speaker), "?"],
      body: h("p", "Their audio and voiceprints are erased. This cannot be undone."),
      action: "Delete speaker",
      request: () => session.api.delete(this.#path),
    });
  }

  #erase({ request, ...words }) {
    openDialog({
      ...words,
      dangerous: true,
      submit: async () => {
        await request();
        this.#view.close();
        if (this.element.isConnected) location.replace("#/speakers");
        else session.update({}); // the page that they went to meanwhile may list this speaker
      },
    });
  }

  async #deleteSample(sample, name) {
    await openDialog({
      title: ["Delete ", h("bdi", name), "?"],
      body: h("p", "Its audio is erased, and no longer counts toward the voiceprint."),
      action: "Delete sample",
      dangerous: true,
      submit: async () => {
        await session.api.delete(`${this.#path}/samples/${sample.id}`);
        const samples = this.#speaker.samples.filter(({ id }) => id !== sample.id);
        await this.#refresh({ ...this.#speaker, samples });
      },
    });
    this.#samples.querySelector("h2").focus();
  }
}
