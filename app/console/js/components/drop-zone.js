import { h, setChildren } from "../dom.js";
import { icon } from "../icons.js";
import { Problem } from "../problem.js";
import { problemNotice } from "./notices.js";

/** A file picker that files can also be dropped on. */
export function dropZone({ multiple, onFiles }) {
  const failure = h("div");
  function accept([...files]) {
    const isTooMany = files.length > 1 && !multiple;
    setChildren(failure, isTooMany && problemNotice(new Problem("one_file_only")));
    if (files.length && !isTooMany) onFiles(files);
  }

  const input = h("input.visually-hidden", {
    type: "file",
    multiple,
    onchange() {
      accept(input.files);
      input.value = ""; // so that the same file can be chosen again
    },
  });
  const zone = h(
    "label.drop-zone",
    {
      ondragover(event) {
        if (input.matches(":disabled")) event.dataTransfer.dropEffect = "none";
        else zone.classList.add("drag-over");
      },
      ondragleave: () => zone.classList.remove("drag-over"),
      ondrop(event) {
        zone.classList.remove("drag-over");
        accept(event.dataTransfer.files);
      },
    },
    input,
    icon("upload"),
    h("span", h("u", multiple ? "Choose files" : "Choose a file"), " or drop audio here"),
  );
  return [zone, failure];
}
