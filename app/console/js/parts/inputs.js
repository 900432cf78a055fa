import { h } from "../dom.js";

export function nameInput(value = "") {
  return h("input", { value, required: true, autocomplete: "off", dir: "auto" });
}

export function keyInput({ required }) {
  const headerSafe = { pattern: "[ -~]*", title: "A key has only ASCII characters." };
  return h("input", { type: "password", autocomplete: "off", required, ...headerSafe });
}

/** `options` are `[value, label, disabled]`. */
export function select(options, chosen) {
  const option = ([value, label, disabled]) =>
    h("option", { value, disabled, selected: value === chosen }, label);
  return h("select", options.map(option));
}
