import { openDialog } from "../components/dialog.js";
import { openNameDialog } from "../components/name-dialog.js";
import { StatusRegion } from "../components/status-region.js";
import { TimelineChart } from "../components/timeline-chart.js";
import { button, h, pageHeading } from "../dom.js";
import { clock, count, date } from "../format.js";
import { icon } from "../icons.js";
import { voicesWithTurns } from "../overlap.js";
import { session } from "../session.js";
import { isPending, progressOf } from "./recordings.js";

const POLL_MS = 1000;

export function recordingView(view, id) {
  const { api } = session;
  const path = `recordings/${id}`;
  const page = new StatusRegion(view);
  page.element.ariaLive = "off";
  let file = null;

  async function draw(signal) {
    let recording = await api.get(path, {}, signal);
    while (isPending(recording)) {
      page.show(heading(recording), h("section.card", progressOf(recording)));
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      recording = await api.get(path, {}, signal);
    }
    if (recording.error) return [heading(recording), h("section.card", progressOf(recording))];
    if (recording.keep_audio) file ??= await api.file(`${path}/audio`, recording.name);
    const transcript =
      recording.has_transcript && (await api.file(`${path}?format=transcript`, ""));
    const { seconds } = recording.audio;
    const voices = voicesWithTurns(recording);
    const chart = new TimelineChart({ voices, file, seconds, signal, actionFor });
    return [
      heading(recording),
      h(
        "div.stack",
        h("section.card", chart.element),
        transcript &&
          h("section.card.stack", h("h2", "Transcript"), h("pre", await readable(transcript))),
      ),
    ];
  }
  const load = () => page.run("Loading…", draw);

  function heading({ name, created_at: added, voices }) {
    return h(
      "div.profile",
      pageHeading(h("bdi", name), `Added ${date(added)} · ${count(voices.length, "voice")}`),
      session.can("admin") && button("button.danger-text", erase, "Delete"),
    );
  }

  function actionFor({ voice_id: voiceId, speaker, label }) {
    const action = (text, open) =>
      button(
        "button.small",
        async () => (await open()) && load(),
        text,
        h("span.visually-hidden", ` ${label}`),
      );
    const unlink = () =>
      openDialog({
        title: "Is this someone else?",
        body: h("p", "In this recording it becomes a new voice, which you can then name."),
        action: "Unlink",
        submit: () => api.post(`${path}/unlink`, { voice_id: voiceId }),
      });
    return (
      voiceId && [
        !speaker && action("Name", () => openNameDialog(voiceId)),
        action("Unlink", unlink),
      ]
    );
  }

  function erase() {
    openDialog({
      title: "Delete this recording?",
      body: h("p", "Voices with no name that are heard nowhere else are erased with it."),
      action: "Delete recording",
      dangerous: true,
      async submit() {
        await api.delete(path);
        location.replace("#/recordings");
      },
    });
  }

  load().then(() => page.element.querySelector("h1")?.focus());
  return [h("a.back", { href: "#/recordings" }, icon("back"), "All recordings"), page.element];
}

/** Subtitles read well as they are. JSON is shown a segment a line. */
async function readable(transcript) {
  const text = await transcript.text();
  if (!transcript.type.includes("json")) return text;
  const parsed = JSON.parse(text);
  const segments =
    parsed.segments ?? parsed.transcription ?? parsed.chunks ?? parsed.words ?? parsed;
  const line = ({ start, speaker, text, word }) =>
    [Number.isFinite(start) && clock(start), speaker && `${speaker}:`, (text ?? word)?.trim()]
      .filter(Boolean)
      .join(" ");
  return segments.map(line).join("\n");
}
