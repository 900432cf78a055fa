import { wavFile } from "../audio/wav.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { Deck } from "./deck.js";

/**
 * Audio from the microphone or from files. `onAudio(files, speechSeconds)` gets either; the
 * seconds are a guess, and null for files. A recording stops itself once `isDone(levels)`.
 */
export function capture({ hint, multiple, signal, isDone, onLevels, onAudio }) {
  let take = null;
  let takes = 0;
  const deck = new Deck({
    label: "Record",
    hint,
    signal,
    onBlock(block, sampleRate, levels) {
      take ??= { blocks: [], sampleRate, levels };
      take.blocks.push(block);
      onLevels?.(levels);
      if (isDone(levels)) deck.stop();
    },
    onStop() {
      if (!take) return;
      const { blocks, sampleRate, levels } = take;
      take = null;
      onAudio([wavFile(`Recording ${++takes}.wav`, blocks, sampleRate)], levels.speechSeconds);
    },
  });
  const zone = dropZone(multiple, (files) => onAudio(files, null));
  return { element: h("div.capture", deck.element, zone), stop: () => deck.stop() };
}

function dropZone(multiple, onFiles) {
  const take = ([...files]) => files.length && onFiles(multiple ? files : files.slice(0, 1));
  const onchange = ({ target }) => {
    take(target.files);
    target.value = ""; // so that the same file can be chosen again
  };
  const zone = h(
    "label.drop-zone",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop(event) {
        zone.classList.remove("over");
        take(event.dataTransfer.files);
      },
    },
    h("input.unseen", { type: "file", multiple, onchange }),
    icon("upload"),
    h("span", h("u", multiple ? "Choose files" : "Choose a file"), " or drop audio here"),
  );
  return zone;
}
