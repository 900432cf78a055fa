// Runs on the audio thread, and posts the microphone's sound as blocks of 16-bit samples.

const BLOCK_SAMPLES = Math.round(sampleRate * 0.05);

class Tap extends AudioWorkletProcessor {
  #block = new Int16Array(BLOCK_SAMPLES);
  #filled = 0;

  process([[samples = []]]) {
    for (const sample of samples) {
      this.#block[this.#filled++] = Math.round(Math.max(-1, Math.min(1, sample)) * 32767);
      if (this.#filled === BLOCK_SAMPLES) {
        this.port.postMessage(this.#block);
        this.#filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("tap", Tap);
