// What stands where there is no result yet.

import { h } from "../dom.js";
import { icon } from "../icons.js";
import { session } from "../session.js";

export function emptyState(iconName, title, text, ...actions) {
  return h("div.placeholder", icon(iconName), h("h2", title), h("p", text), actions);
}

export function spinner(text) {
  return h("div.placeholder.loading", h("span.spinner"), h("p", text));
}

export function rebuildProgress({ done = 0, total }) {
  return h(
    "div.placeholder",
    h("h2", "Building voiceprints"),
    h("progress", { value: done, max: total, "aria-label": "Voiceprints built" }),
    h("p", total && `${done} of ${total} are ready. `, "This page carries on when all are."),
  );
}

export function nobodyEnrolled() {
  const link = h("a.button.primary", { href: "#/enroll" }, "Enroll a voice");
  const text = "Every voice is unknown until someone is enrolled in this collection.";
  return emptyState("speakers", "Nobody is enrolled yet", text, session.can("enroll") && link);
}
