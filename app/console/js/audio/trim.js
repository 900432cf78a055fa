import { toInt16, wavFile } from "./wav.js";

const SAMPLE_RATE = 16_000;
const MAX_DRIFT_SECONDS = 0.25;

/**
 * Keep only `ranges` of `{start, end}` seconds. A null `channel` mixes them all. Fails unless the
 * browser hears the same `seconds` as the service, since the ranges would then hold other voices.
 */
export async function trim(file, { ranges, channel, seconds }) {
  const context = new OfflineAudioContext(1, 1, SAMPLE_RATE);
  const audio = await context.decodeAudioData(await file.arrayBuffer());
  if (Math.abs(audio.duration - seconds) > MAX_DRIFT_SECONDS) throw new RangeError("other times");
  const numbers = channel === null ? [...Array(audio.numberOfChannels).keys()] : [channel];
  const channels = numbers.map((number) => audio.getChannelData(number));
  const block = ({ start, end }) => {
    const [first, last] = [start, end].map((seconds) => Math.round(seconds * SAMPLE_RATE));
    return Int16Array.from(channels[0].subarray(first, last), (_, index) => {
      const sum = channels.reduce((sum, samples) => sum + samples[first + index], 0);
      return toInt16(sum / channels.length);
    });
  };
  return wavFile(file.name, ranges.map(block), SAMPLE_RATE);
}
