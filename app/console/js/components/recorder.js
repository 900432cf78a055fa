import { LevelMeter } from "../audio/level-meter.js";
import { openMicrophone } from "../audio/microphone.js";
import { button, h, setChildren } from "../dom.js";
import { clock } from "../format.js";
import { icon } from "../icons.js";
import { Problem } from "../problem.js";
import { problemNotice } from "./notices.js";

const BARS = 80;
const METER_RANGE_DB = 60;
const MUTED_AFTER_SECONDS = 4;

/** The microphone's button, level meter and clock. It stops when its view is left. */
export class Recorder {
  #options;
  #recording = null;
  #button = button("record", () => (this.#recording ? this.stop() : this.start()));
  #bars = Array.from({ length: BARS }, () => h("span"));
  #meter = h("div.meter", { role: "meter", "aria-label": "Microphone level" }, this.#bars);
  #status = h("p", { role: "status" });
  #clock = h("span.clock");
  #failure = h("div");
  element = h(
    "div.recorder",
    this.#button,
    this.#meter,
    h("div.caption", this.#status, this.#clock),
    this.#failure,
  );

  /** Calls `onStart()`, `onBlock(block, sampleRate, meter)` as sound arrives, then `onStop()`. */
  constructor({ view, ...options }) {
    this.#options = options;
    view.addEventListener("leave", () => this.stop());
    this.#draw();
    if (!isSecureContext) {
      this.#button.disabled = true;
      this.#fail(new Problem("microphone_insecure"));
    }
  }

  async start() {
    if (this.#recording) return;
    this.#recording = new AbortController();
    const { signal } = this.#recording;
    const meter = new LevelMeter();
    const onBlock = (block, sampleRate) => {
      meter.add(block, sampleRate);
      this.#drawLevel(meter);
      this.#options.onBlock(block, sampleRate, meter);
    };
    const onLost = () => this.#fail(new Problem("microphone_lost"));
    setChildren(this.#failure);
    this.#draw();
    this.#options.onStart();
    await openMicrophone({ onBlock, onLost, signal }).catch(
      (problem) => signal.aborted || this.#fail(problem),
    );
  }

  stop() {
    if (!this.#recording) return;
    this.#recording.abort();
    this.#recording = null;
    this.#draw();
    this.#options.onStop();
  }

  #fail(problem) {
    this.stop();
    const tryAgain = problem.isTransient && button("button", () => this.start(), "Try again");
    setChildren(this.#failure, problemNotice(problem, tryAgain));
  }

  #draw() {
    const isOn = this.#recording !== null;
    const label = isOn ? "Stop" : this.#options.label;
    this.element.classList.toggle("recording", isOn);
    setChildren(this.#button, icon(isOn ? "stop" : "microphone"), h("span", label));
    this.#status.textContent = isOn ? "Starting…" : this.#options.hint;
    this.#clock.textContent = "";
    this.#meter.ariaValueNow = 0;
    for (const bar of this.#bars) bar.removeAttribute("style");
  }

  #drawLevel(meter) {
    const level = Math.max(0, 1 + meter.decibels / METER_RANGE_DB);
    const bar = this.#meter.firstChild;
    bar.style.setProperty("--level", level ** 1.5);
    this.#meter.append(bar);
    this.#meter.ariaValueNow = Math.round(level * 100);
    this.#clock.textContent = clock(meter.seconds);
    const status = statusOf(meter);
    if (this.#status.textContent !== status) this.#status.textContent = status;
  }
}

function statusOf({ clipping, seconds, speechSeconds }) {
  if (clipping) return "Too loud. Move back a little.";
  if (seconds > MUTED_AFTER_SECONDS && !speechSeconds)
    return "Nothing yet. Is the microphone muted?";
  return "Listening…";
}
