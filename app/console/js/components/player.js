import { h } from "../dom.js";

/** Plays a file from memory, which it lets go of when `signal` aborts. */
export function audioPlayer(file, signal) {
  const src = URL.createObjectURL(file);
  const audio = h("audio", { src, controls: true, "aria-label": file.name });
  signal.addEventListener("abort", () => {
    audio.removeAttribute("src");
    audio.load();
    URL.revokeObjectURL(src);
  });
  return audio;
}
