import { h } from "../dom.js";

export function nameInput(value = "") {
  return h("input", { value, required: true, autocomplete: "off", dir: "auto" });
}

export function keyInput({ required }) {
  const headerSafe = { pattern: "[ -~]*", title: "A key has only ASCII characters." };
  return h("input", { type: "password", autocomplete: "off", required, ...headerSafe });
}

/** The options of a `select`, from `[value, label, disabled]`. */
export function options(choices, chosen) {
  return choices.map(([value, label, disabled]) =>
    h("option", { value, disabled, selected: value === chosen }, label),
  );
}
