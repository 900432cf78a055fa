import { audioInput } from "../components/audio-input.js";
import { AudioList } from "../components/audio-list.js";
import { consentField } from "../components/consent.js";
import { form } from "../components/form.js";
import { nameInput } from "../components/inputs.js";
import { speakerHeading } from "../components/match-result.js";
import { adviceNotices } from "../components/notices.js";
import { emptyState } from "../components/placeholders.js";
import { isTooLong, readingPassage, speechProgress } from "../components/speech-guide.js";
import { StatusRegion } from "../components/status-region.js";
import { field, h, nameOf, pageHeading } from "../dom.js";
import { overridesFor, saveVoice } from "../enrollment.js";
import { count, duration } from "../format.js";
import { Problem } from "../problem.js";

const TIP = "A quiet room and a natural voice work best. Ask before you enroll someone else.";

export function enrollView(view) {
  const { signal } = view;
  const name = nameInput();
  const consent = consentField(signal);
  const progress = speechProgress();
  const audio = new AudioList(signal);
  audio.element.addEventListener("input", () =>
    progress.update(audio.speechSeconds, { unmeasured: audio.hasUnmeasured }),
  );
  const input = audioInput({
    view,
    hint: "Press, then read until the bar is full.",
    multiple: true,
    isDone: isTooLong,
    onLevel: (meter) => progress.update(audio.speechSeconds + meter.speechSeconds),
    onAudio: (files, speechSeconds) => audio.add(files, speechSeconds),
  });

  async function submit(overrides) {
    const { files } = audio;
    if (!files.length) throw new Problem("no_audio");
    const speaker = await saveVoice(files, {
      name: name.value,
      consent: consent.input.value,
      ...overrides,
    });
    audio.remove(files);
    name.value = consent.input.value = "";
    view.notify(nameOf(speaker), " is enrolled.");
    return enrolled(speaker);
  }

  const status = new StatusRegion(view, emptyState("enroll", "Ten seconds is enough", TIP));
  const enrollForm = form(
    { status, pendingText: "Learning this voice…", submit, overridesFor, signal },
    field("Name", name),
    consent.element,
    readingPassage(),
    progress.element,
    input.element,
    audio.element,
    h("button.button.primary", "Enroll"),
  );
  // A recording that still runs is part of what is sent, so it ends before the form is read.
  const card = h("section.card.wide", enrollForm);
  card.addEventListener("submit", input.stop, { capture: true });
  return [
    pageHeading("Enroll a voice", "Name a voice once, and it is known from then on."),
    h("div.columns", card, h("section.card.aside", status.element)),
  ];
}

function enrolled(speaker) {
  const amount = `${duration(speaker.speech_seconds)} of speech in ${count(speaker.samples.length, "sample")}`;
  return h(
    "div.stack",
    speakerHeading(speaker, h("strong", "Enrolled"), ` with ${amount}.`),
    adviceNotices(speaker),
    h(
      "div.actions",
      h("a.button.primary", { href: "#/identify" }, "Try identifying"),
      h("a.button", { href: `#/speakers/${speaker.id}` }, "Add more speech"),
    ),
  );
}
