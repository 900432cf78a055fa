// What enrolling a speaker and adding to one have in common.

import { button, h, withCode } from "../dom.js";
import { duration } from "../format.js";
import { note } from "./states.js";

const ENOUGH_SPEECH_SECONDS = 10;
const MAX_RECORDING_SECONDS = 90;

export function isTooLong(levels) {
  return levels.seconds >= MAX_RECORDING_SECONDS;
}

export function passage() {
  return h(
    "figure.passage",
    h("figcaption", "Read this aloud, or say anything you like"),
    h(
      "blockquote",
      "Just before sunrise, the old ferry leaves the harbour with a cargo of oranges, " +
        "books and fresh bread. The captain hums a cheerful tune while gulls wheel " +
        "overhead, and by the time the village wakes, you can already see the island’s " +
        "yellow lighthouse through the mist.",
    ),
  );
}

/** A bar that is full at enough speech. Only the service can measure what files hold. */
export function speechBar() {
  const bar = h("progress", { max: ENOUGH_SPEECH_SECONDS, "aria-label": "Speech gathered" });
  const caption = h("span");
  const update = (seconds, { unmeasured = false } = {}) => {
    bar.value = seconds;
    if (seconds >= ENOUGH_SPEECH_SECONDS) caption.textContent = "That is enough speech";
    else if (unmeasured) caption.textContent = "Measured once sent";
    else
      caption.textContent = `${Math.floor(seconds)} of ${duration(ENOUGH_SPEECH_SECONDS)} of speech`;
  };
  update(0);
  return { element: h("div.speech-bar", bar, caption), update };
}

export function adviceNotes(advice) {
  const link = (id) => h("a", { href: `#/speakers/${id}` }, "Open that speaker");
  return advice.map(({ message, speaker_id: id }) =>
    note(withCode(message), id && [" ", link(id)]),
  );
}

/** The ways past a refused recording. `resend` takes more form fields. */
export function overrides({ code }, resend) {
  const option = (label, fields) => button("button", () => resend(fields), label);
  if (code === "different_voice") return [option("Add it anyway", { force: true })];
  if (code !== "mixed_channels") return [];
  return [
    option("Use the left channel", { channel: 0 }),
    option("Use the right channel", { channel: 1 }),
    option("Mix them", { force: true }),
  ];
}
