// What to say when enrolling, and for how long.

import { h } from "../dom.js";
import { duration } from "../format.js";

const ENOUGH_SPEECH_SECONDS = 10;
const MAX_RECORDING_SECONDS = 90;

export function isTooLong(meter) {
  return meter.seconds >= MAX_RECORDING_SECONDS;
}

export function readingPassage() {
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
export function speechProgress() {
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
  return { element: h("div.speech-progress", bar, caption), update };
}
