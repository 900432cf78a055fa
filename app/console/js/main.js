import { problemNotice } from "./components/notices.js";
import { emptyState, spinner } from "./components/placeholders.js";
import { engineNote, settingsButton } from "./components/settings.js";
import { button, h, setChildren } from "./dom.js";
import { icon } from "./icons.js";
import { session } from "./session.js";
import { View } from "./view.js";
import { enrollView } from "./views/enroll.js";
import { identifyView } from "./views/identify.js";
import { keyView } from "./views/key.js";
import { liveView } from "./views/live.js";
import { recordingView } from "./views/recording.js";
import { recordingsView } from "./views/recordings.js";
import { speakerView } from "./views/speaker.js";
import { speakersView } from "./views/speakers.js";
import { timelineView } from "./views/timeline.js";

const ROUTES = [
  { path: "identify", label: "Identify", role: "identify", page: identifyView },
  { path: "enroll", label: "Enroll", role: "enroll", page: enrollView },
  { path: "speakers", label: "Speakers", role: "enroll", page: speakersView, detail: speakerView },
  { path: "timeline", label: "Timeline", role: "identify", page: timelineView },
  {
    path: "recordings",
    label: "Archive",
    role: "enroll",
    page: recordingsView,
    detail: recordingView,
  },
  { path: "live", label: "Live", role: "identify", page: liveView },
];

const main = document.querySelector("main");
let loading = new AbortController();
let view = null;

/** Shows the view that the address names. */
async function navigate() {
  loading.abort();
  loading = new AbortController();
  const { signal } = loading;
  document.querySelector("dialog")?.dispatchEvent(new Event("leave"));
  view?.leave();
  view = null;
  setChildren(main, spinner("Loading…"));
  try {
    await session.load(signal);
  } catch (problem) {
    if (signal.aborted) return;
    drawFrame(null);
    if (problem.status === 401) show("Key", keyView(problem));
    else show("Error", problemNotice(problem, button("button", navigate, "Try again")));
    return;
  }

  const { route, id } = currentRoute();
  drawFrame(route);
  if (!session.can(route.role)) return show(route.label, notAllowed());
  view = id
    ? View.open(`${id} in ${session.scope.collection}`, (view) => route.detail(view, id))
    : View.open(route.path, route.page);
  show(route.label, view.element);
}

function currentRoute() {
  const [, path, id] = location.hash.match(/^#\/(\w+)(?:\/([\w-]+))?$/) ?? [];
  const route = ROUTES.find((route) => route.path === path);
  if (route) return { route, id: route.detail && id };
  // The address takes the start page's name, so that Back returns to it after an enrollment.
  const start = session.isEmpty && session.can("enroll") ? "enroll" : "identify";
  history.replaceState(null, "", `#/${start}`);
  return currentRoute();
}

function show(title, content) {
  document.title = `${title} · voiceid`;
  setChildren(main, content).querySelector("h1")?.focus();
}

/** With no `current` route, there is no session to show either. */
function drawFrame(current) {
  const link = (route) => {
    const attributes = { href: `#/${route.path}`, "aria-current": route === current && "page" };
    return h("a", attributes, icon(route.path), route.label);
  };
  const links = current && ROUTES.filter(({ role }) => session.can(role)).map(link);
  setChildren(document.querySelector("nav"), links);
  setChildren(document.querySelector("#settings"), current && settingsButton());
  setChildren(document.querySelector("#engine-note"), current && engineNote());
}

function notAllowed() {
  const remedy = `It has the ${session.role} role. Managing speakers takes enroll or admin.`;
  return h("div.card", emptyState("key", "Your key does not allow this", remedy));
}

history.scrollRestoration = "manual"; // views fill in after the browser would have scrolled
session.addEventListener("change", navigate);
addEventListener("hashchange", navigate);
addEventListener("beforeunload", (event) => {
  if (View.anyUnsaved || document.querySelector("[data-unsaved]")) event.preventDefault();
});
// A file dropped beside a drop zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
navigate();
