import { field, h } from "../dom.js";
import { overridesFor, saveVoice } from "../enrollment.js";
import { session } from "../session.js";
import { consentField } from "./consent.js";
import { openDialog } from "./dialog.js";
import { nameInput } from "./inputs.js";

const WHY = "The clip is kept as one of their samples, which helps most on this microphone.";

/** Asks whose voice a clip was, and adds it to them. Gives the speaker, or null. */
export function openConfirmDialog(file, answer) {
  const name = nameInput(answer.speaker?.name);
  const consent = consentField();
  consent.input.required = false; // someone who is enrolled has given theirs
  name.setAttribute("list", "candidate-names");
  const suggestions = answer.candidates.map((candidate) => h("option", { value: candidate.name }));

  async function submit(overrides) {
    const { api, scope } = session;
    const { items } = await api.get("speakers", { collection: scope.collection, name: name.value });
    const fields = { name: name.value, consent: consent.input.value, speakerId: items[0]?.id };
    return saveVoice([file], { ...fields, ...overrides });
  }

  const body = [
    field("Name", name),
    consent.element,
    h("datalist", { id: "candidate-names" }, suggestions),
    h("p.hint", WHY, " A new name enrolls a new speaker."),
  ];
  return openDialog({ title: "Who was this?", body, action: "Add the clip", submit, overridesFor });
}
