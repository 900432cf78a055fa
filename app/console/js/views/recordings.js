import { dropZone } from "../components/drop-zone.js";
import { openNameDialog } from "../components/name-dialog.js";
import { problemNotice } from "../components/notices.js";
import { pagedList } from "../components/paged-list.js";
import { emptyState } from "../components/placeholders.js";
import { audioPlayer } from "../components/player.js";
import { StatusRegion } from "../components/status-region.js";
import { button, h, pageHeading, setChildren } from "../dom.js";
import { clock, count, date, duration } from "../format.js";
import { icon } from "../icons.js";
import { messageFor } from "../messages.js";
import { session } from "../session.js";

const POLL_MS = 1000;
const TRANSCRIPT = /\.(srt|vtt|json)$/i;

export const isPending = ({ status }) => status === "queued" || status === "running";

export function progressOf({ status, progress, error }) {
  if (error) return h("p.hint", `Failed: ${messageFor({ ...error, title: error.detail })[0]}`);
  const label = status === "queued" ? "Waiting" : "Listening";
  return h("p.hint", label, " ", h("progress", { value: progress, "aria-label": label }));
}

export function recordingsView(view) {
  const recordings = pagedList({
    view,
    path: "recordings",
    label: "Recordings",
    row: recordingRow,
    empty: emptyState("recordings", "No recordings yet", "Add meetings, calls or podcasts."),
  });
  const voices = pagedList({
    view,
    path: "voices",
    label: "Voices with no name",
    row: (voice) => voiceRow(voice, view.signal, refresh),
    empty: h("p.hint", "Voices that nobody has named appear here, most heard first."),
  });
  const keepAudio = h("input", { type: "checkbox", disabled: !session.policies.keep_audio });
  const uploads = h("div.stack");
  let timer;

  async function refresh(how = "refresh") {
    await recordings[how]();
    await voices[how](); // second, or it could miss the voices of the last one to end
    clearTimeout(timer);
    if (!view.signal.aborted && recordings.items().some(isPending))
      timer = setTimeout(refresh, POLL_MS);
  }

  async function add(files) {
    const stem = ({ name }) => name.replace(/\.[^.]*$/, "");
    const transcripts = files.filter(({ name }) => TRANSCRIPT.test(name));
    const audio = files.filter((file) => !transcripts.includes(file));
    const { api, scope } = session;
    const busy = uploads.appendChild(h("span", { "data-unsaved": true }));
    for (const file of audio.length ? audio : files) {
      const transcript = transcripts.find((one) => one !== file && stem(one) === stem(file));
      const fields = { ...scope, transcript, keep_audio: keepAudio.checked };
      const status = new StatusRegion(view);
      uploads.append(status.element);
      await status.run(["Sending ", h("bdi", file.name), "…"], async () => {
        await api.upload("recordings", [file], fields).catch((problem) => {
          throw Object.assign(problem, { filename: file.name });
        });
        status.element.remove();
        await refresh();
      });
    }
    busy.remove();
  }

  refresh("load");
  const adding = [
    dropZone({ multiple: true, onFiles: add }),
    h("p.hint", "Choose a transcript of the same name too, and it gets the speakers' names."),
    h("div.options", h("label", keepAudio, "Keep the audio, to play it later")),
    uploads,
  ];
  return [
    pageHeading("Recordings", "Name a voice once, and find it everywhere."),
    h(
      "div.columns",
      h("section.card.wide.stack", adding, recordings.element),
      h("section.card.aside.stack", h("h2", "Voices with no name"), voices.element),
    ),
  ];
}

function recordingRow(recording) {
  const { id, name, voices, status } = recording;
  const labels = voices.map(({ label }, index) => [index > 0 && ", ", h("bdi", label)]);
  const facts =
    status === "done"
      ? h("p.hint", date(recording.created_at), " · ", labels)
      : progressOf(recording);
  const summary = h("div.grow", h("strong", h("bdi", name)), facts);
  return h("li", h("a", { href: `#/recordings/${id}` }, summary, icon("forward")));
}

function voiceRow(voice, signal, onNamed) {
  const [longest] = voice.recordings;
  const player = h("div");
  async function play() {
    try {
      const audio = audioPlayer(
        await session.api.file(`voices/${voice.id}/audio`, "The voice"),
        signal,
      );
      setChildren(player, audio);
      await audio.play().catch(() => {}); // it then waits for its own button
    } catch (problem) {
      setChildren(player, problemNotice(problem));
    }
  }
  const name = async () => (await openNameDialog(voice.id)) && onNamed();
  const link = longest && h("a", { href: `#/recordings/${longest.id}` }, h("bdi", longest.name));
  return h(
    "li",
    h(
      "div.grow.stack",
      h(
        "div",
        h("strong", `${duration(voice.seconds)} in ${count(voice.num_recordings, "recording")}`),
        link && h("p.hint", link, ` at ${clock(longest.start)}`),
      ),
      player,
      h(
        "div.actions",
        voice.has_audio && button("button.small", play, "Play"),
        button("button.small", name, "Name"),
      ),
    ),
  );
}
