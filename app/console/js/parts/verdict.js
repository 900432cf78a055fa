import { grade, MAX_STEPS, odds } from "../certainty.js";
import { h, nameOf } from "../dom.js";
import { count } from "../format.js";
import { note } from "./states.js";

const SKIPPED_SHOWN = 3;

/** A speaker's initial, or a question mark for an unknown voice. */
export function avatar(speaker) {
  const initial = speaker ? (speaker.name.match(/[\p{L}\p{N}]/u)?.[0] ?? "·") : "?";
  return h(speaker ? "span.avatar" : "span.avatar.unknown", { "aria-hidden": "true" }, initial);
}

export function verdict({ speaker, candidates: [closest] }) {
  const rate = closest?.false_match_rate;
  const reason = speaker
    ? [h("strong", `${grade(rate).words}. `), odds(rate)]
    : [
        h("strong", "Nobody enrolled is close enough. "),
        closest && ["The nearest is ", nameOf(closest), ". ", odds(rate)],
      ];
  return h(
    "div.verdict",
    avatar(speaker),
    h("h2", speaker ? nameOf(speaker) : "Unknown voice"),
    h("p", reason),
  );
}

export function ranking({ speaker, candidates }) {
  if (!candidates.length) return null;
  const row = (candidate) => {
    const { steps, words } = grade(candidate.false_match_rate);
    const pips = Array.from({ length: MAX_STEPS }, (_, step) => h(step < steps ? "i.lit" : "i"));
    return h(
      candidate.id === speaker?.id ? "tr.named" : "tr",
      h("th", { scope: "row" }, nameOf(candidate)),
      h("td", { title: odds(candidate.false_match_rate) }, h("span.pips", pips), words),
      h("td", candidate.score.toFixed(2).replace("-", "−")),
    );
  };
  const titles = ["Candidate", "Evidence", "Score"].map((text) => h("th", { scope: "col" }, text));
  return h("table.ranking", h("thead", h("tr", titles)), h("tbody", candidates.map(row)));
}

export function skippedNote(skipped) {
  if (!skipped.length) return null;
  const reasons = skipped
    .slice(0, SKIPPED_SHOWN)
    .map((one) => [" ", nameOf(one), ": ", one.reason]);
  return note(h("strong", `${count(skipped.length, "speaker")} could not be searched.`), reasons);
}
