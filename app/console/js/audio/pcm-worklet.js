// Runs on the audio thread, and posts the microphone's sound as blocks of 16-bit samples.

import { toInt16 } from "./wav.js";

const BLOCK_SAMPLES = Math.round(sampleRate * 0.05);

class PcmProcessor extends AudioWorkletProcessor {
  #block = new Int16Array(BLOCK_SAMPLES);
  #filled = 0;

  process([[samples = []]]) {
    for (const sample of samples) {
      this.#block[this.#filled++] = toInt16(sample);
      if (this.#filled === BLOCK_SAMPLES) {
        this.port.postMessage(this.#block);
        this.#filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("pcm", PcmProcessor);
