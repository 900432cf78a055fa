import { field, h } from "../dom.js";
import { session } from "../session.js";

export function consentInput() {
  return h("input", { required: true, autocomplete: "off", dir: "auto", maxlength: 4000 });
}

/** A field that shows only while the collection requires consent. */
export function consentField(signal) {
  const input = consentInput();
  const element = field("How they gave consent", input);
  const update = () => (element.hidden = input.disabled = !session.policies.require_consent);
  update();
  if (signal) session.addEventListener("load", update, { signal });
  return { element, input };
}
