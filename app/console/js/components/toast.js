import { h } from "../dom.js";
import { iconButton } from "../icons.js";

/** A notification that stays until it is dismissed, or its link to `href` is followed. */
export function showToast(content, href) {
  const dismiss = () => toast.remove();
  const toast = h(
    "div.toast",
    h("div.grow", content),
    h("a", { href, onclick: dismiss }, "Show"),
    iconButton("close", "Dismiss", dismiss),
  );
  document.querySelector("#toasts").append(toast);
}
