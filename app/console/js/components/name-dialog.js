import { field, h } from "../dom.js";
import { session } from "../session.js";
import { consentField } from "./consent.js";
import { openDialog } from "./dialog.js";
import { nameInput } from "./inputs.js";

const EFFECT = "Every recording then shows it. If the name is enrolled, the voice joins them.";

/** Names a voice of the archive. Gives the speaker, or null. */
export function openNameDialog(voiceId) {
  const name = nameInput();
  const consent = consentField();
  return openDialog({
    title: "Who is this?",
    body: [field("Name", name), consent.element, h("p.hint", EFFECT)],
    action: "Name this voice",
    submit: () =>
      session.api.post(`voices/${voiceId}/name`, {
        name: name.value,
        consent: consent.input.value,
      }),
  });
}
