import { button, fill, h } from "../dom.js";
import { count, duration } from "../format.js";
import { capture } from "../parts/capture.js";
import { enrollVoice } from "../parts/enroll-voice.js";
import { adviceNotes } from "../parts/enrollment.js";
import { Lanes } from "../parts/lanes.js";
import { Outcome } from "../parts/outcome.js";
import { emptyState, heading } from "../parts/states.js";
import { skippedNote } from "../parts/verdict.js";

const MAX_RECORDING_SECONDS = 60 * 60;

export function timelineView(session) {
  const { api, scope, signal } = session;
  const invitation = "Each voice gets a lane. Click a turn to hear it.";
  const outcome = new Outcome(signal, emptyState("timeline", "No conversation yet", invitation));
  let file = null;
  const onchange = () => file && voices.reportValidity() && analyse();
  const voices = h("input", { type: "number", min: 1, placeholder: "Any", onchange });
  const eachChannel = h("input", { type: "checkbox", onchange });

  async function analyse() {
    const fields = { ...scope, voices: voices.value, channel: eachChannel.checked ? "each" : null };
    await outcome.run("Sending the recording…", async (signal) => {
      const bar = h("progress", { "aria-label": "Progress" });
      const working = h("div.state", h("h2", "Finding who spoke when"), bar);
      const onProgress = ({ done }) => {
        if (!working.isConnected) outcome.show(working);
        bar.value = done;
      };
      const answer = await api.uploadWithProgress("timeline", file, fields, signal, onProgress);
      return result(answer, file, { ...session, signal });
    });
    outcome.reveal();
  }

  const source = capture({
    hint: "Record a conversation of up to an hour.",
    signal,
    isDone: (levels) => levels.seconds >= MAX_RECORDING_SECONDS,
    onAudio(files) {
      [file] = files;
      analyse();
    },
  });
  const options = h(
    "div.options",
    h("label", "Number of voices", voices),
    h("label", eachChannel, "One person on each channel"),
  );
  return [
    heading("Who spoke when?", "Put names on a meeting or a call. The audio is not kept."),
    h(
      "div.stack",
      h("section.card.stack.across", source.element, options),
      h("section.card", outcome.element),
    ),
  ];
}

function result(answer, file, session) {
  if (!answer.turns.length) {
    return emptyState("timeline", "Nobody spoke", "No speech was found in this recording.");
  }
  // A speaker may be called "unknown-1", so labels alone do not tell voices apart.
  const identity = ({ speaker, label }) => speaker?.id ?? label;
  const voices = answer.voices.map((voice) => ({
    ...voice,
    turns: answer.turns.filter((turn) => identity(turn) === identity(voice)),
  }));
  const advice = h("div.stack");

  function enrollButton(voice) {
    const enroll = async () => {
      const speaker = await enrollVoice(voice, file, session);
      if (!speaker) return;
      lanes.rename(voice, speaker);
      fill(advice, adviceNotes(speaker.advice));
    };
    return button("button.small", enroll, "Enroll", h("span.unseen", ` ${voice.label}`));
  }

  const lanes = new Lanes({
    voices,
    file,
    seconds: answer.audio.seconds,
    signal: session.signal,
    actionFor: (voice) => !voice.speaker && session.can("enroll") && enrollButton(voice),
  });
  const facts = [count(voices.length, "voice"), duration(answer.audio.seconds), answer.engine];
  return h(
    "div.stack",
    h("div", h("h2", h("bdi", file.name)), h("p.hint", facts.join(" · "))),
    lanes.element,
    skippedNote(answer.skipped),
    advice,
  );
}
