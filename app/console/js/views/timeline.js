import { audioInput } from "../components/audio-input.js";
import { openEnrollDialog } from "../components/enroll-dialog.js";
import { adviceNotices, skippedNotice } from "../components/notices.js";
import { emptyState } from "../components/placeholders.js";
import { StatusRegion } from "../components/status-region.js";
import { TimelineChart } from "../components/timeline-chart.js";
import { button, h, pageHeading, setChildren, withCode } from "../dom.js";
import { count, duration } from "../format.js";
import { partsAlone, voicesWithTurns } from "../overlap.js";
import { session } from "../session.js";

const MAX_RECORDING_SECONDS = 60 * 60;

export function timelineView(view) {
  const invitation = "Each voice gets a row. Click a turn to hear it.";
  const status = new StatusRegion(view, emptyState("timeline", "No conversation yet", invitation));
  let file = null;
  const onchange = () => voices.reportValidity() && analyse();
  const voices = h("input", { type: "number", min: 1, placeholder: "Any", onchange });
  const eachChannel = h("input", { type: "checkbox", onchange });

  async function request(signal) {
    const { api, scope } = session;
    const fields = { ...scope, voices: voices.value, channel: eachChannel.checked ? "each" : null };
    const bar = h("progress", { "aria-label": "Progress" });
    const working = h("div.placeholder", h("h2", "Finding who spoke when"), bar);
    const onProgress = ({ done }) => {
      if (!working.parentNode) status.show(working);
      bar.value = done;
    };
    const answer = await api.uploadWithProgress("timeline", file, fields, signal, onProgress);
    view.notify("The timeline of ", h("bdi", file.name), " is ready.");
    return result(answer, file, signal);
  }

  async function analyse() {
    if (!file) return;
    await status.run("Sending the recording…", request);
    status.reveal();
  }

  // The names on a timeline are those of one collection, as one engine hears them.
  session.addEventListener("scopechange", analyse, { signal: view.signal });
  const input = audioInput({
    view,
    hint: "Record a conversation of up to an hour.",
    isDone: (meter) => meter.seconds >= MAX_RECORDING_SECONDS,
    onAudio(files) {
      [file] = files;
      status.element.toggleAttribute("data-unsaved", true);
      analyse();
    },
  });
  const options = h(
    "div.options",
    h("label", "Number of voices", voices),
    h("label", eachChannel, "One person on each channel"),
  );
  return [
    pageHeading("Who spoke when?", "Put names on a meeting or a call. The audio is not kept."),
    h(
      "div.stack",
      h("section.card.stack.timeline-input", input.element, options),
      h("section.card", status.element),
    ),
  ];
}

function result(answer, file, signal) {
  if (!answer.turns.length) {
    return emptyState("timeline", "Nobody spoke", "No speech was found in this recording.");
  }
  const { seconds } = answer.audio;
  const voices = voicesWithTurns(answer);
  const advice = h("div.stack");

  function enrollButton(voice) {
    const enroll = async () => {
      const speaker = await openEnrollDialog(voice, file, seconds);
      if (!speaker) return;
      chart.rename(voice, speaker);
      setChildren(advice, adviceNotices(speaker));
    };
    return button("button.small", enroll, "Enroll", h("span.visually-hidden", ` ${voice.label}`));
  }

  const isHeardAlone = (voice) => voice.turns.flatMap(partsAlone).length > 0;
  const actionFor = (voice) =>
    !voice.speaker && session.can("enroll") && isHeardAlone(voice) && enrollButton(voice);
  const chart = new TimelineChart({ voices, file, seconds, signal, actionFor });
  const facts = [count(voices.length, "voice"), duration(seconds), answer.engine];
  return h(
    "div.stack",
    h("div", h("h2.truncate", h("bdi", file.name)), h("p.hint", facts.join(" · "))),
    chart.element,
    h(
      "p.hint",
      overlapNote(
        answer,
        voices.flatMap(({ turns }) => turns),
      ),
    ),
    skippedNotice(answer.skipped),
    advice,
  );
}

function overlapNote(answer, turns) {
  if (turns.some((turn) => turn.overlaps.length)) return "Dark bands mark people talking at once.";
  const remedy =
    "People talking at once were not looked for. To change that, run " +
    "`voiceid models pull segmentation` where the service runs.";
  return !answer.overlap_detection && withCode(remedy);
}
