import { toInt16, wavFile } from "./wav.js";

const SAMPLE_RATE = 16_000;

/** Cut spans of `{start, end}` seconds out of a file. A null `channel` mixes them all. */
export async function excerpt(file, spans, channel) {
  const context = new OfflineAudioContext(1, 1, SAMPLE_RATE);
  const audio = await context.decodeAudioData(await file.arrayBuffer());
  const numbers = channel === null ? [...Array(audio.numberOfChannels).keys()] : [channel];
  const channels = numbers.map((number) => audio.getChannelData(number));
  const block = ({ start, end }) => {
    const [first, last] = [start, end].map((seconds) => Math.round(seconds * SAMPLE_RATE));
    return Int16Array.from(channels[0].subarray(first, last), (_, index) => {
      const sum = channels.reduce((sum, samples) => sum + samples[first + index], 0);
      return toInt16(sum / channels.length);
    });
  };
  return wavFile(file.name, spans.map(block), SAMPLE_RATE);
}
