import { field, form, h, withCode } from "../dom.js";
import { keyInput } from "../parts/inputs.js";
import { heading, problemNotice } from "../parts/states.js";
import { rememberKey } from "../session.js";

const HOW =
  "To make one, run `voiceid keys create NAME` where the service runs. With compose, put " +
  "`docker compose exec voiceid` in front.";

export function keyView(problem, onKey) {
  const key = keyInput({ required: true });
  const submit = () => {
    rememberKey(key.value.trim());
    onKey();
  };
  return h(
    "div.narrow",
    heading("Enter your key", "The key stays in this tab, and is forgotten when you close it."),
    h(
      "div.card",
      form(
        submit,
        field("API key", key),
        problem.code === "key_invalid" ? problemNotice(problem) : h("p.hint", withCode(HOW)),
        h("button.button.primary", "Continue"),
      ),
    ),
  );
}
