import { audioInput } from "../components/audio-input.js";
import { openConfirmDialog } from "../components/confirm-dialog.js";
import { matchResult } from "../components/match-result.js";
import { emptyState, nobodyEnrolled, spinner } from "../components/placeholders.js";
import { StatusRegion } from "../components/status-region.js";
import { button, h, nameOf, pageHeading, setChildren } from "../dom.js";
import { audioSummary } from "../format.js";
import { session } from "../session.js";

const ENOUGH_SPEECH_SECONDS = 4;
const MAX_RECORDING_SECONDS = 30;
const PENDING = "Comparing voices…";

export function identifyView(view) {
  const idle = session.isEmpty
    ? nobodyEnrolled()
    : emptyState("identify", "Ready", "The name appears here, with how sure the answer is.");
  const results = h("section.card.wide.results", idle);
  let regions = [];

  /** Each file has its own result, in place of all earlier ones. */
  async function identify(files) {
    for (const region of regions) region.reset();
    const batch = (regions = files.map(() => new StatusRegion(view, spinner(PENDING))));
    setChildren(results, files.length ? batch.map(({ element }) => element) : idle);
    for (const [index, region] of batch.entries()) {
      if (batch !== regions) return;
      await region.run(PENDING, (signal) => search(files[index], signal));
      if (index === 0) region.reveal();
    }
  }

  const input = audioInput({
    view,
    hint: "Say anything. It stops after a few seconds.",
    multiple: true,
    isDone: ({ seconds, speechSeconds }) =>
      speechSeconds >= ENOUGH_SPEECH_SECONDS || seconds >= MAX_RECORDING_SECONDS,
    onStart: () => identify([]),
    onAudio: identify,
  });
  return [
    pageHeading("Who is speaking?", "Record a voice or bring a file. The audio is not kept."),
    h("div.columns", h("section.card.aside", input.element), results),
  ];
}

async function search(file, signal) {
  const answer = await session.api.upload("identify", [file], session.scope, signal);
  if (!answer.candidates.length && !answer.skipped.length) return nobodyEnrolled();
  const facts = ` · ${audioSummary(answer.audio)} · ${answer.engine}`;
  const confirmation = session.can("enroll") && confirmButton(file, answer);
  return h("div.stack", matchResult(answer), confirmation, h("p.hint", h("bdi", file.name), facts));
}

function confirmButton(file, answer) {
  const element = h("div.actions", button("button", confirm, "This was…"));
  async function confirm() {
    const speaker = await openConfirmDialog(file, answer);
    if (speaker) setChildren(element, h("p.success", "Added to ", nameOf(speaker), "."));
  }
  return element;
}
