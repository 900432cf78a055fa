import { h } from "../dom.js";
import { heard } from "../format.js";
import { capture } from "../parts/capture.js";
import { Outcome } from "../parts/outcome.js";
import { emptyState, heading, nobodyEnrolled } from "../parts/states.js";
import { ranking, skippedNote, verdict } from "../parts/verdict.js";

const ENOUGH_SPEECH_SECONDS = 4;
const MAX_RECORDING_SECONDS = 30;

export function identifyView(session) {
  const { api, scope, signal } = session;
  const invitation = "The name appears here, with how sure the answer is.";
  const outcome = new Outcome(
    signal,
    session.isEmpty ? nobodyEnrolled(session) : emptyState("identify", "Ready", invitation),
  );

  async function identify(files) {
    await outcome.run("Comparing voices…", async (signal) => {
      const answer = await api.upload("identify", files, scope, signal);
      if (!answer.candidates.length && !answer.skipped.length) return nobodyEnrolled(session);
      return h(
        "div.stack",
        verdict(answer),
        ranking(answer),
        skippedNote(answer.skipped),
        h("p.hint", `${files[0].name} · ${heard(answer.audio)} · ${answer.engine}`),
      );
    });
    outcome.reveal();
  }

  const source = capture({
    hint: "Say anything. It stops after a few seconds.",
    signal,
    isDone: ({ seconds, speechSeconds }) =>
      speechSeconds >= ENOUGH_SPEECH_SECONDS || seconds >= MAX_RECORDING_SECONDS,
    onAudio: identify,
  });
  return [
    heading("Who is speaking?", "Record a voice or bring a file. The audio is not kept."),
    h("div.columns", h("section.card", source.element), h("section.card.wide", outcome.element)),
  ];
}
