import { keyInput } from "../components/inputs.js";
import { problemNotice } from "../components/notices.js";
import { field, h, pageHeading, withCode } from "../dom.js";
import { session } from "../session.js";

const HOW =
  "To make one, run `voiceid keys create NAME` where the service runs. With compose, put " +
  "`docker compose exec voiceid` in front.";

export function keyView(problem) {
  const key = keyInput({ required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    session.update({ key: key.value.trim() });
  };
  return h(
    "div.narrow",
    pageHeading("Enter your key", "The key stays in this tab, and is forgotten when you close it."),
    h(
      "form.card.stack",
      { onsubmit },
      field("API key", key),
      problem.code === "key_invalid" ? problemNotice(problem) : h("p.hint", withCode(HOW)),
      h("button.button.primary", "Continue"),
    ),
  );
}
