import { wavFile } from "../audio/wav.js";
import { h } from "../dom.js";
import { dropZone } from "./drop-zone.js";
import { Recorder } from "./recorder.js";

let recordingCount = 0;

/**
 * Audio from the microphone or from files. `onAudio(files, speechSeconds)` gets either; the
 * seconds are a guess, and null for files. A recording stops itself once `isDone(meter)`.
 */
export function audioInput({ view, hint, multiple, isDone, onStart, onLevel, onAudio }) {
  let recording = null;
  const recorder = new Recorder({
    view,
    label: "Record",
    hint,
    onStart() {
      element.toggleAttribute("data-unsaved", true);
      element.dispatchEvent(new Event("input", { bubbles: true }));
      onStart?.();
    },
    onBlock(block, sampleRate, meter) {
      recording ??= { blocks: [], sampleRate, meter };
      recording.blocks.push(block);
      onLevel?.(meter);
      if (isDone(meter)) recorder.stop();
    },
    onStop() {
      element.toggleAttribute("data-unsaved", false);
      if (!recording) return;
      const { blocks, sampleRate, meter } = recording;
      recording = null;
      const file = wavFile(`Recording ${++recordingCount}.wav`, blocks, sampleRate);
      onAudio([file], meter.speechSeconds);
    },
  });
  const onFiles = (files) => onAudio(files, null);
  const element = h("div.audio-input", recorder.element, dropZone({ multiple, onFiles }));
  return { element, stop: () => recorder.stop() };
}
