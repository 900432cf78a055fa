export const FULL_SCALE = 32767;

export function toInt16(sample) {
  return Math.round(Math.max(-1, Math.min(1, sample)) * FULL_SCALE);
}

/** A WAV file of mono Int16Array blocks. Lossless, unlike what MediaRecorder makes. */
export function wavFile(name, blocks, sampleRate) {
  const bytes = blocks.reduce((sum, block) => sum + block.byteLength, 0);
  const u16 = (...numbers) => Uint16Array.from(numbers);
  const u32 = (...numbers) => Uint32Array.from(numbers);
  const [pcm, channels, sampleBytes] = [1, 1, 2];
  const format = [
    u16(pcm, channels),
    u32(sampleRate, sampleRate * sampleBytes),
    u16(sampleBytes, 8 * sampleBytes),
  ];
  const parts = ["RIFF", u32(36 + bytes), "WAVEfmt ", u32(16), ...format, "data", u32(bytes)];
  return new File([...parts, ...blocks], name, { type: "audio/wav" });
}
