import { h, nameOf } from "../dom.js";
import { score } from "../format.js";
import { matchStrength, MAX_LEVEL, strangerOdds } from "../match-strength.js";
import { skippedNotice } from "./notices.js";

/** A speaker's initial, or a question mark for an unknown voice. */
export function avatar(speaker) {
  const initial = speaker ? (speaker.name.match(/[\p{L}\p{N}]/u)?.[0] ?? "·") : "?";
  return h(speaker ? "span.avatar" : "span.avatar.unknown", { "aria-hidden": "true" }, initial);
}

/** A speaker's name in large type, or an unknown voice, over some text. */
export function speakerHeading(speaker, ...text) {
  const name = speaker ? nameOf(speaker) : "Unknown voice";
  return h("div.speaker-heading", avatar(speaker), h("h2", name), h("p", text));
}

/** The answer of a search: who it is, and the candidates. */
export function matchResult(answer) {
  const { speaker, candidates, skipped } = answer;
  const rate = candidates[0]?.false_match_rate;
  const reason = speaker
    ? [h("strong", `${matchStrength(rate, true).label}. `), strangerOdds(rate)]
    : [
        h("strong", "Nobody enrolled is close enough. "),
        candidates.length && ["The nearest is ", nameOf(candidates[0]), ". ", strangerOdds(rate)],
      ];
  return [
    speakerHeading(speaker, reason),
    candidates.length && candidateTable(answer),
    skippedNotice(skipped),
  ];
}

function candidateTable({ speaker, candidates }) {
  const row = (candidate) => {
    const isNamed = candidate.id === speaker?.id;
    const { level, label } = matchStrength(candidate.false_match_rate, isNamed);
    const bars = Array.from({ length: MAX_LEVEL }, (_, bar) => h(bar < level ? "i.filled" : "i"));
    return h(
      isNamed ? "tr.named" : "tr",
      h("th", { scope: "row" }, nameOf(candidate)),
      h("td", { title: strangerOdds(candidate.false_match_rate) }, h("span.rating", bars), label),
      h("td", score(candidate.score)),
    );
  };
  const titles = ["Candidate", "Evidence", "Score"].map((text) => h("th", { scope: "col" }, text));
  return h("table.candidates", h("thead", h("tr", titles)), h("tbody", candidates.map(row)));
}
