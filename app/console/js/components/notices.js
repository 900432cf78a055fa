import { h, nameOf } from "../dom.js";
import { count, sampleName } from "../format.js";
import { icon } from "../icons.js";
import { messageFor, SAMPLE_ADVICE } from "../messages.js";

const SKIPPED_SHOWN = 3;

export function warning(...content) {
  return h("div.notice", icon("alert"), h("p", content));
}

export function problemText(problem) {
  const [title, remedy] = messageFor(problem);
  return [
    problem.filename && h("p", h("bdi", problem.filename)),
    h("strong", title),
    h("p", remedy),
  ];
}

export function problemNotice(problem, ...actions) {
  const body = h("div.grow", problemText(problem), h("div.actions", actions));
  return h("div.notice.problem", { role: "alert" }, icon("alert"), body);
}

export function adviceText({ code, message, speaker_id: id }) {
  const link = id && [" ", h("a", { href: `#/speakers/${id}` }, "Open that speaker")];
  return [SAMPLE_ADVICE[code] ?? message, link];
}

/** All of a speaker's advice. What is about one sample begins with its name. */
export function adviceNotices(speaker) {
  return speaker.advice.map((advice) => {
    const sample = speaker.samples.find(({ id }) => id === advice.sample_id);
    const name = sample && [h("strong", h("bdi", sampleName(sample, speaker))), h("br")];
    return warning(name, adviceText(advice));
  });
}

export function skippedNotice(skipped) {
  if (!skipped.length) return null;
  const names = skipped.slice(0, SKIPPED_SHOWN).map((one, index) => [index && ", ", nameOf(one)]);
  return warning(
    h("strong", `${count(skipped.length, "speaker")} could not be searched: `),
    names,
    skipped.length > SKIPPED_SHOWN && " and others",
    ". This engine cannot use their samples. Add more speech, or choose another engine.",
  );
}
