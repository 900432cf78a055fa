/** `1:05`, or `1:02:05` past an hour. */
export function clock(seconds) {
  const whole = Math.floor(seconds);
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const pad = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${pad(minutes)}` : minutes}:${pad(whole % 60)}`;
}

/** `4.2 s`, `38 s` or `2 min 5 s`, with spaces that do not break. */
export function duration(seconds) {
  const whole = Math.round(seconds);
  if (whole < 60) return `${seconds < 10 ? seconds.toFixed(1) : whole}\u00a0s`;
  return `${Math.floor(whole / 60)}\u00a0min ${whole % 60}\u00a0s`;
}

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function score(number) {
  const digits = { minimumFractionDigits: 2, maximumFractionDigits: 2 };
  return number.toLocaleString("en", { ...digits, signDisplay: "negative" }).replace("-", "−");
}

/** Audio that was sent with no file name is told by its place among the speaker's samples. */
export function sampleName(sample, speaker) {
  return sample.filename ?? `Sample ${speaker.samples.indexOf(sample) + 1}`;
}

export function date(timestamp) {
  return new Date(timestamp).toLocaleDateString(undefined, { dateStyle: "medium" });
}

/** What the service heard in a recording. */
export function audioSummary(audio) {
  const facts = [
    `${duration(audio.speech_seconds)} of speech in ${duration(audio.seconds)}`,
    `${Math.round(audio.snr_db)}\u00a0dB above the noise`,
    audio.bandwidth_hz <= 4000 && "telephone quality",
  ];
  return facts.filter(Boolean).join(" · ");
}
