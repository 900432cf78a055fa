import { excerpt } from "../audio/excerpt.js";
import { field, h } from "../dom.js";
import { duration } from "../format.js";
import { ask } from "./dialog.js";
import { nameInput } from "./inputs.js";

const ENROLLED_SECONDS = 60;
const SHORTEST_SPAN_SECONDS = 0.1;
const PAST_A_LIMIT = ["audio_too_long", "upload_too_large"];

/** Ask for a name, and enroll a timeline's voice. Gives the speaker, or null if cancelled. */
export function enrollVoice(voice, file, { api, scope }) {
  const name = nameInput();
  const { spans, channel, seconds } = longestTurns(voice.turns);
  const ranges = spans.map(({ start, end }) => `${start.toFixed(2)}-${end.toFixed(2)}`).join(",");

  async function submit() {
    const fields = { ...scope, name: name.value };
    try {
      return await api.upload("speakers", [file], { ...fields, ranges, channel });
    } catch (problem) {
      if (!PAST_A_LIMIT.includes(problem.code)) throw problem;
      // A timeline takes far more audio than an enrollment does, so send only the turns.
      const turns = await excerpt(file, spans, channel).catch(() => Promise.reject(problem));
      return api.upload("speakers", [turns], fields);
    }
  }

  const kept = h("p.hint", `The service keeps ${duration(seconds)} from their longest turns.`);
  const body = [field("Name", name), kept];
  return ask({ title: `Enroll ${voice.label}`, body, action: "Enroll", submit });
}

/** Long turns are the least likely to hold someone else. A request reads only one channel. */
function longestTurns(turns) {
  const length = ({ start, end }) => end - start;
  const sorted = turns.toSorted((a, b) => length(b) - length(a));
  const [{ channel }] = sorted;
  const spans = [];
  let seconds = 0;
  for (const turn of sorted.filter((turn) => turn.channel === channel)) {
    const taken = Math.min(length(turn), ENROLLED_SECONDS - seconds);
    if (taken < SHORTEST_SPAN_SECONDS) break;
    spans.push({ start: turn.start, end: turn.start + taken });
    seconds += taken;
  }
  return { spans, channel, seconds };
}
