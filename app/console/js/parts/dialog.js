import { button, fill, form, h } from "../dom.js";
import { problemNotice } from "./states.js";

/**
 * A modal form that stays open, with the problem, if `submit` fails. Once closed, it gives what
 * `submit` returned, or null.
 */
export function ask({ title, body, action, dangerous = false, submit }) {
  let result = null;
  const failure = h("div");
  const confirm = h(`button.button.${dangerous ? "danger" : "primary"}`, action);
  const cancel = button("button", () => dialog.close(), "Cancel");

  async function attempt() {
    confirm.disabled = true;
    try {
      result = await submit();
      dialog.close();
    } catch (problem) {
      fill(failure, problemNotice(problem));
      confirm.disabled = false;
      dialog.querySelector("input, button").focus();
    }
  }

  const dialog = h(
    "dialog",
    { "aria-labelledby": "dialog-title", onclose: () => dialog.remove() },
    form(
      attempt,
      h("h2", { id: "dialog-title" }, title),
      body,
      failure,
      h("div.actions", cancel, confirm),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(result)));
}
