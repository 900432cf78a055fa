import { button, h } from "../dom.js";
import { session } from "../session.js";

/**
 * A form that reports to a `StatusRegion`, and sends only what it shows:
 * - `submit(overrides)` reads the fields anew at each attempt, and they are locked until it ends.
 * - `overridesFor(problem)` lists ways past a refusal, as `[label, overrides]`. They hold only for
 *   the form as it was refused, so an `input` event or another collection withdraws them.
 */
export function form(options, ...children) {
  const { status, pendingText, submit, overridesFor = () => [], signal, onBusy, onDone } = options;
  const fields = h("fieldset.stack", children);
  const element = h("form", fields);
  let isEdited = false;
  let isRefused = false;

  async function attempt(overrides) {
    isEdited = isRefused = false;
    const offer = ([label, more]) =>
      button("button", () => attempt({ ...overrides, ...more }), label);
    setBusy(true);
    const problem = await status.run(pendingText, () => submit(overrides), {
      actions: (problem) => !isEdited && overridesFor(problem).map(offer),
      retry: () => (isEdited ? element.requestSubmit() : attempt(overrides)),
    });
    setBusy(false);
    isRefused = Boolean(problem) && !problem.isTransient && problem.status !== 401;
    status.element.focus();
    if (!problem) onDone?.();
  }

  function setBusy(isBusy) {
    fields.disabled = isBusy;
    element.toggleAttribute("data-unsaved", isBusy);
    onBusy?.(isBusy);
  }

  function onEdit() {
    if (isRefused) status.reset();
    isRefused = false;
    isEdited = true;
  }

  element.addEventListener("input", onEdit);
  session.addEventListener("scopechange", onEdit, { signal });
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt({});
  });
  return element;
}
