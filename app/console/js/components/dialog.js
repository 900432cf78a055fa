import { button, h } from "../dom.js";
import { form } from "./form.js";
import { StatusRegion } from "./status-region.js";

/**
 * A modal `form`, which stays open if `submit` fails. A request cannot be taken back, so it cannot
 * be closed while one is on its way. Once closed, it gives what `submit` returned, or null.
 */
export function openDialog({ title, body, action, dangerous = false, submit, overridesFor }) {
  const { promise, resolve } = Promise.withResolvers();
  const lifetime = new AbortController();
  const status = new StatusRegion(null);
  let isBusy = false;
  let result = null;
  const close = () => isBusy || dialog.close();

  const options = {
    status,
    overridesFor,
    pendingText: "Working…",
    signal: lifetime.signal,
    async submit(overrides) {
      result = await submit(overrides);
    },
    onBusy(value) {
      isBusy = value;
      dialog.closedBy = isBusy ? "none" : "closerequest";
    },
    onDone: close,
  };
  const buttons = h(
    "div.actions",
    button("button", close, "Cancel"),
    h(`button.button.${dangerous ? "danger" : "primary"}`, action),
  );
  const dialog = h(
    "dialog",
    {
      "aria-labelledby": "dialog-title",
      onleave: close,
      oncancel: (event) => isBusy && event.preventDefault(),
      onclose() {
        if (isBusy) return dialog.showModal(); // browsers with no `closedBy` obey a second Escape
        dialog.remove();
        lifetime.abort();
        resolve(result);
      },
    },
    form(options, h("h2", { id: "dialog-title" }, title), body, status.element, buttons),
  );
  document.body.append(dialog);
  dialog.showModal();
  return promise;
}
