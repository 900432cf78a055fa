import { h, withCode } from "../dom.js";
import { icon } from "../icons.js";

// The service words these for callers of the API, with field names and ids.
const PLAINER = {
  different_voice: "It sounds like someone other than the person in this speaker's samples.",
  mixed_channels: "This looks like a call, with one person on each side.",
  name_taken: "If this is another person, choose another name.",
};

export function heading(title, lede) {
  return h("header.heading", h("h1", { tabindex: -1 }, title), h("p", lede));
}

export function emptyState(iconName, title, text, ...actions) {
  return h("div.state", icon(iconName), h("h2", title), h("p", text), actions);
}

export function waiting(text) {
  return h("div.state.waiting", h("span.spinner"), h("p", text));
}

export function rebuilding({ done = 0, total }) {
  return h(
    "div.state",
    h("h2", "Building voiceprints"),
    h("progress", { value: done, max: total, "aria-label": "Voiceprints built" }),
    h("p", total && `${done} of ${total} are ready. `, "This page carries on when all are."),
  );
}

export function note(...content) {
  return h("div.notice", icon("alert"), h("p", content));
}

export function problemNotice(problem, ...actions) {
  return h(
    "div.notice.problem",
    { role: "alert" },
    icon("alert"),
    h(
      "div",
      h("strong", problem.title ?? "Something went wrong"),
      h("p", withCode(PLAINER[problem.code] ?? problem.message)),
      h("div.actions", actions),
    ),
  );
}

export function nobodyEnrolled({ can }) {
  const action = can("enroll") && h("a.button.primary", { href: "#/enroll" }, "Enroll a voice");
  const text = "Every voice is unknown until someone is enrolled in this collection.";
  return emptyState("speakers", "Nobody is enrolled yet", text, action);
}
