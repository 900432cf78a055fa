import { setChildren, h, nameOf } from "../dom.js";
import { clock, duration } from "../format.js";
import { matchStrength, strangerOdds } from "../match-strength.js";
import { warning } from "./notices.js";
import { audioPlayer } from "./player.js";

const COLOURS = 8;
const FINEST_VIEW_SECONDS = 30;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
const SEEK_TOLERANCE_SECONDS = 0.05;
const TICKS_IN_VIEW = 7;
const UNPLAYABLE = "This browser cannot play the file's format, so the turns are silent.";

/** A row of turns for each voice, over a player. A turn plays when clicked, if there is a `file`. */
export class TimelineChart {
  #seconds;
  #actionFor;
  #audio;
  #playingTurn = null;
  #rows = new Map();
  #ruler = h("div.ruler", { "aria-hidden": "true" });
  #chart = h("div.timeline-chart");

  constructor({ voices, file, seconds, signal, actionFor }) {
    this.#seconds = seconds;
    this.#actionFor = actionFor;
    this.#audio = file ? audioPlayer(file, signal) : new Audio();
    this.#audio.addEventListener("error", () => this.#audio.replaceWith(warning(UNPLAYABLE)));
    this.#audio.addEventListener("play", () => this.#animate());
    this.#audio.addEventListener("seeking", () => this.#onSeek());
    this.#audio.addEventListener("timeupdate", () => this.#movePlayhead());

    voices.forEach((voice, index) => {
      const row = h("div.timeline-row", {
        role: "group",
        "--voice": `var(--voice-${index % COLOURS})`,
      });
      this.#rows.set(voice, row);
      this.#drawRow(row, voice);
    });
    setChildren(this.#chart, [...this.#rows.values()], this.#ruler);
    this.#zoom(1);
    this.element = h(
      "div.stack",
      { "aria-live": "off" },
      h("div.timeline-viewport", this.#chart),
      h(
        "div.player-controls",
        file ? this.#audio : h("p.hint", "The audio was not kept."),
        seconds > 2 * FINEST_VIEW_SECONDS && this.#zoomControl(),
      ),
    );
  }

  rename(voice, speaker) {
    const row = this.#rows.get(voice);
    this.#drawRow(row, { ...voice, speaker, label: speaker.name });
    row.querySelector(".turn").focus();
  }

  #drawRow(row, voice) {
    const rate = voice.speaker?.false_match_rate;
    const strength =
      rate !== undefined &&
      h("span", { title: strangerOdds(rate) }, ` · ${matchStrength(rate, true).label}`);
    const turns = voice.turns.map((turn, index) => this.#turn(turn, index));
    row.ariaLabel = voice.label;
    row.classList.toggle("unknown", !voice.speaker);
    setChildren(
      row,
      h(
        "header",
        h(
          "div.grow",
          h("strong.truncate", { title: voice.label }, nameOf({ name: voice.label })),
          h("span.hint", duration(voice.seconds), strength),
        ),
        this.#actionFor(voice),
      ),
      h("div.track", { onkeydown: moveBetweenTurns }, turns),
    );
  }

  #turn({ start, end, overlaps }, index) {
    const label = `${this.#audio.src ? "Play " : ""}${clock(start)} to ${clock(end)}`;
    const band = (overlap) =>
      h("span.overlap", {
        "--start": (overlap.start - start) / (end - start),
        "--length": (overlap.end - overlap.start) / (end - start),
      });
    const attributes = {
      type: "button",
      title: label,
      "aria-label": label,
      tabindex: index ? -1 : 0,
      "--start": start / this.#seconds,
      "--length": (end - start) / this.#seconds,
      onclick: () => {
        this.#audio.currentTime = start;
        this.#playingTurn = { start, end };
        this.#audio.play().catch(() => {}); // the error event reports an unplayable file
      },
    };
    return h("button.turn", attributes, overlaps.map(band));
  }

  #animate() {
    this.#movePlayhead();
    if (!this.#audio.paused) requestAnimationFrame(() => this.#animate());
  }

  #movePlayhead() {
    const now = this.#audio.currentTime;
    this.#chart.style.setProperty("--now", now / this.#seconds);
    if (!this.#playingTurn || this.#audio.seeking || now < this.#playingTurn.end) return;
    this.#playingTurn = null;
    this.#audio.pause();
  }

  /** Whoever seeks out of a turn wants to hear more than that turn. */
  #onSeek() {
    if (!this.#playingTurn) return;
    const { start, end } = this.#playingTurn;
    const now = this.#audio.currentTime;
    if (now < start - SEEK_TOLERANCE_SECONDS || now >= end) this.#playingTurn = null;
  }

  #zoomControl() {
    const max = Math.log2(this.#seconds / FINEST_VIEW_SECONDS);
    const oninput = ({ target }) => {
      const view = this.#chart.parentElement;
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
    this.#chart.style.setProperty("--zoom", factor);
    const least = this.#seconds / factor / TICKS_IN_VIEW;
    const step = TICK_SECONDS.find((seconds) => seconds >= least) ?? least;
    const tick = (_, index) =>
      h("span", { "--start": (index * step) / this.#seconds }, clock(index * step));
    setChildren(this.#ruler, Array.from({ length: Math.round(this.#seconds / step) }, tick));
  }
}

/** A track is one tab stop, however many turns it has. */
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
