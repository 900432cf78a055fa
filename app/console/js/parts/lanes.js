import { player } from "../audio/player.js";
import { grade, odds } from "../certainty.js";
import { fill, h, nameOf } from "../dom.js";
import { clock, duration } from "../format.js";
import { note } from "./states.js";

const COLOURS = 8;
const FINEST_VIEW_SECONDS = 30;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
const TICKS_IN_VIEW = 7;
const UNPLAYABLE = "This browser cannot play the file's format, so the turns are silent.";

/** A lane of turns for each voice, over a player. A turn plays when clicked. */
export class Lanes {
  #seconds;
  #actionFor;
  #audio;
  #stopAt = Infinity;
  #lanes = new Map();
  #ruler = h("div.ruler", { "aria-hidden": "true" });
  #sheet = h("div.sheet");

  constructor({ voices, file, seconds, signal, actionFor }) {
    this.#seconds = seconds;
    this.#actionFor = actionFor;
    this.#audio = player(file, signal);
    this.#audio.addEventListener("error", () => this.#audio.replaceWith(note(UNPLAYABLE)));
    this.#audio.addEventListener("play", () => this.#animate());
    this.#audio.addEventListener("timeupdate", () => this.#follow());

    voices.forEach((voice, index) => {
      const lane = h("div.lane", { role: "group", "--voice": `var(--voice-${index % COLOURS})` });
      this.#lanes.set(voice, lane);
      this.#drawLane(lane, voice);
    });
    fill(this.#sheet, [...this.#lanes.values()], this.#ruler);
    this.#zoom(1);
    this.element = h(
      "div.stack",
      { "aria-live": "off" },
      h("div.lanes", this.#sheet),
      h("div.transport", this.#audio, seconds > 2 * FINEST_VIEW_SECONDS && this.#zoomControl()),
    );
  }

  rename(voice, speaker) {
    const lane = this.#lanes.get(voice);
    this.#drawLane(lane, { ...voice, speaker, label: speaker.name });
    lane.querySelector(".turn").focus();
  }

  #drawLane(lane, voice) {
    const rate = voice.speaker?.false_match_rate;
    const certainty =
      rate !== undefined && h("span", { title: odds(rate) }, ` · ${grade(rate).words}`);
    const turns = voice.turns.map((turn, index) => this.#turn(turn, index));
    lane.ariaLabel = voice.label;
    lane.classList.toggle("unknown", !voice.speaker);
    fill(
      lane,
      h(
        "header",
        h("strong", nameOf({ name: voice.label })),
        h("span.hint.grow", duration(voice.seconds), certainty),
        this.#actionFor(voice),
      ),
      h("div.track", { onkeydown: moveBetweenTurns }, turns),
    );
  }

  #turn({ start, end }, index) {
    const label = `Play ${clock(start)} to ${clock(end)}`;
    return h("button.turn", {
      type: "button",
      title: label,
      "aria-label": label,
      tabindex: index ? -1 : 0,
      "--start": start / this.#seconds,
      "--length": (end - start) / this.#seconds,
      onclick: () => {
        this.#audio.currentTime = start;
        this.#stopAt = end;
        this.#audio.play().catch(() => {}); // the error event reports an unplayable file
      },
    });
  }

  #animate() {
    this.#follow();
    if (!this.#audio.paused) requestAnimationFrame(() => this.#animate());
  }

  #follow() {
    const now = this.#audio.currentTime;
    this.#sheet.style.setProperty("--now", now / this.#seconds);
    if (now < this.#stopAt) return;
    this.#stopAt = Infinity;
    this.#audio.pause();
  }

  #zoomControl() {
    const max = Math.log2(this.#seconds / FINEST_VIEW_SECONDS);
    const oninput = ({ target }) => {
      const view = this.#sheet.parentElement;
      const centre = (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth;
      this.#zoom(2 ** target.value);
      view.scrollLeft = centre * view.scrollWidth - view.clientWidth / 2;
    };
    return h(
      "label",
      "Zoom",
      h("input", { type: "range", max, step: max / 20, value: 0, oninput }),
    );
  }

  #zoom(factor) {
    this.#sheet.style.setProperty("--zoom", factor);
    const least = this.#seconds / factor / TICKS_IN_VIEW;
    const step = TICK_SECONDS.find((seconds) => seconds >= least) ?? least;
    const tick = (_, index) =>
      h("span", { "--start": (index * step) / this.#seconds }, clock(index * step));
    fill(this.#ruler, Array.from({ length: Math.round(this.#seconds / step) }, tick));
  }
}

/** A lane is one tab stop, however many turns it has. */
function moveBetweenTurns(event) {
  const { target: turn, currentTarget: track } = event;
  const next = {
    ArrowLeft: turn.previousSibling,
    ArrowRight: turn.nextSibling,
    Home: track.firstChild,
    End: track.lastChild,
  }[event.key];
  if (!next) return;
  event.preventDefault();
  for (const other of track.children) other.tabIndex = other === next ? 0 : -1;
  next.focus();
}
