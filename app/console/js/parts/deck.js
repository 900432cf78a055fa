import { Levels } from "../audio/levels.js";
import { microphoneBarrier, openMicrophone } from "../audio/microphone.js";
import { button, fill, h } from "../dom.js";
import { clock } from "../format.js";
import { icon } from "../icons.js";
import { problemNotice } from "./states.js";

const BARS = 80;
const METER_RANGE_DB = 60;
const PATIENCE_SECONDS = 4;

/** The microphone's button, level meter and clock. */
export class Deck {
  #options;
  #take = null;
  #button = button("record", () => (this.#take ? this.stop() : this.#start()));
  #bars = Array.from({ length: BARS }, () => h("span"));
  #meter = h("div.meter", { role: "meter", "aria-label": "Microphone level" }, this.#bars);
  #status = h("p", { role: "status" });
  #clock = h("span.clock");
  #failure = h("div");
  element = h(
    "div.deck",
    this.#button,
    this.#meter,
    h("div.caption", this.#status, this.#clock),
    this.#failure,
  );

  /** `onBlock(block, sampleRate, levels)` is called as sound arrives, then `onStop()` once. */
  constructor({ label, hint, signal, onBlock, onStop }) {
    this.#options = { label, hint, onBlock, onStop };
    signal.addEventListener("abort", () => this.#take?.abort());
    this.#draw();
    const barrier = microphoneBarrier();
    if (barrier) {
      this.#button.disabled = true;
      fill(this.#failure, problemNotice(barrier));
    }
  }

  stop() {
    if (!this.#take) return;
    this.#take.abort();
    this.#take = null;
    this.#draw();
    this.#options.onStop();
  }

  async #start() {
    this.#take = new AbortController();
    const { signal } = this.#take;
    const levels = new Levels();
    const onBlock = (block, sampleRate) => {
      levels.add(block, sampleRate);
      this.#drawLevels(levels);
      this.#options.onBlock(block, sampleRate, levels);
    };
    fill(this.#failure);
    this.#draw();
    try {
      await openMicrophone({ onBlock, onLost: () => this.stop(), signal });
    } catch (problem) {
      if (signal.aborted) return;
      this.stop();
      fill(this.#failure, problemNotice(problem));
    }
  }

  #draw() {
    const on = this.#take !== null;
    const label = on ? "Stop" : this.#options.label;
    this.element.classList.toggle("on", on);
    fill(this.#button, icon(on ? "stop" : "microphone"), h("span", label));
    this.#status.textContent = on ? "Waiting for the microphone…" : this.#options.hint;
    this.#clock.textContent = "";
    this.#meter.ariaValueNow = 0;
    for (const bar of this.#bars) bar.removeAttribute("style");
  }

  #drawLevels(levels) {
    const level = Math.max(0, 1 + levels.decibels / METER_RANGE_DB);
    const bar = this.#meter.firstChild;
    bar.style.setProperty("--level", level ** 1.5);
    this.#meter.append(bar);
    this.#meter.ariaValueNow = Math.round(level * 100);
    this.#clock.textContent = clock(levels.seconds);
    const status = statusOf(levels);
    if (this.#status.textContent !== status) this.#status.textContent = status;
  }
}

function statusOf({ clipping, seconds, speechSeconds }) {
  if (clipping) return "Too loud. Move back a little.";
  if (seconds > PATIENCE_SECONDS && !speechSeconds) return "Nothing yet. Is the microphone muted?";
  return "Listening…";
}
