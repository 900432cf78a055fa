import { trim } from "../audio/trim.js";
import { field, h } from "../dom.js";
import { overridesFor, saveVoice } from "../enrollment.js";
import { duration } from "../format.js";
import { partsAlone } from "../overlap.js";
import { consentField } from "./consent.js";
import { openDialog } from "./dialog.js";
import { nameInput } from "./inputs.js";

const ENROLLED_SECONDS = 60;
const SHORTEST_RANGE_SECONDS = 0.1;

/** Asks for a name, and enrolls a voice of a file's timeline. Gives the speaker, or null. */
export function openEnrollDialog(voice, file, fileSeconds) {
  const name = nameInput();
  const consent = consentField();
  const { ranges, channel, seconds } = longestTurns(voice.turns.flatMap(partsAlone));
  const rangesField = ranges
    .map(({ start, end }) => `${start.toFixed(2)}-${end.toFixed(2)}`)
    .join();

  async function submit(overrides) {
    const fields = { name: name.value, consent: consent.input.value, channel, ...overrides };
    try {
      return await saveVoice([file], { ...fields, ranges: rangesField });
    } catch (problem) {
      if (problem.code !== "upload_too_large") throw problem;
      // A timeline takes a far larger file than an enrollment does, so send only the turns.
      const turns = await trim(file, {
        ranges,
        channel: fields.channel,
        seconds: fileSeconds,
      }).catch(() => Promise.reject(problem));
      return saveVoice([turns], { ...fields, channel: null });
    }
  }

  const kept = h("p.hint", `The service keeps ${duration(seconds)} from their longest turns.`);
  const body = [field("Name", name), consent.element, kept];
  return openDialog({
    title: `Enroll ${voice.label}`,
    body,
    action: "Enroll",
    submit,
    overridesFor,
  });
}

/** Long turns are the least likely to hold someone else. A request reads only one channel. */
function longestTurns(turns) {
  const length = ({ start, end }) => end - start;
  const sorted = turns.toSorted((a, b) => length(b) - length(a));
  const [{ channel }] = sorted;
  const ranges = [];
  let seconds = 0;
  for (const turn of sorted.filter((turn) => turn.channel === channel)) {
    const taken = Math.min(length(turn), ENROLLED_SECONDS - seconds);
    if (taken < SHORTEST_RANGE_SECONDS) break;
    ranges.push({ start: turn.start, end: turn.start + taken });
    seconds += taken;
  }
  return { ranges, channel, seconds };
}
