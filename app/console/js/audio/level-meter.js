import { FULL_SCALE } from "./wav.js";

const QUIETEST_SPEECH_DB = -60;
const SPEECH_OVER_NOISE_DB = 10;
const NOISE_BLOCKS = 60;
const SHORT_PAUSE_SECONDS = 0.15;
const CLIPPING_SHOWN_SECONDS = 1.5;

/** Follows the loudness of a recording. Its speech time is a guess; the service measures it. */
export class LevelMeter {
  decibels = -Infinity;
  seconds = 0;
  speechSeconds = 0;
  #recent = [];
  #spokeAt = -Infinity;
  #clippedAt = -Infinity;

  add(block, sampleRate) {
    const blockSeconds = block.length / sampleRate;
    const power = block.reduce((sum, sample) => sum + sample * sample, 0) / block.length;
    this.seconds += blockSeconds;
    this.decibels = 10 * Math.log10(power / FULL_SCALE ** 2);
    if (block.some((sample) => Math.abs(sample) === FULL_SCALE)) this.#clippedAt = this.seconds;

    // A device that is still starting sends zeros, which say nothing about the room.
    if (power > 0) this.#recent = [...this.#recent.slice(1 - NOISE_BLOCKS), this.decibels];
    const threshold = Math.min(...this.#recent) + SPEECH_OVER_NOISE_DB;
    if (this.decibels > Math.max(threshold, QUIETEST_SPEECH_DB)) this.#spokeAt = this.seconds;
    if (this.speaking) this.speechSeconds += blockSeconds;
  }

  get speaking() {
    return this.seconds - this.#spokeAt < SHORT_PAUSE_SECONDS;
  }

  get clipping() {
    return this.seconds - this.#clippedAt < CLIPPING_SHOWN_SECONDS;
  }
}
