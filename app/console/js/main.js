import { button, fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { engineNote, scopeButton } from "./parts/settings.js";
import { emptyState, problemNotice, waiting } from "./parts/states.js";
import { openSession } from "./session.js";
import { enrollView } from "./views/enroll.js";
import { identifyView } from "./views/identify.js";
import { keyView } from "./views/key.js";
import { liveView } from "./views/live.js";
import { speakerView } from "./views/speaker.js";
import { speakersView } from "./views/speakers.js";
import { timelineView } from "./views/timeline.js";

const VIEWS = [
  { path: "identify", label: "Identify", role: "identify", page: identifyView },
  { path: "enroll", label: "Enroll", role: "enroll", page: enrollView },
  { path: "speakers", label: "Speakers", role: "enroll", page: speakersView, detail: speakerView },
  { path: "timeline", label: "Timeline", role: "identify", page: timelineView },
  { path: "live", label: "Live", role: "identify", page: liveView },
];

const main = document.querySelector("main");
let visit = new AbortController();

/** Draw the view that the address names. Leaving it aborts `signal`, which frees what it holds. */
async function render() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  document.querySelector("dialog")?.close();
  fill(main, waiting("Loading…"));
  try {
    const session = await openSession(signal);
    const [, path, id] = location.hash.match(/^#\/(\w+)(?:\/([\w-]+))?$/) ?? [];
    const start = session.isEmpty && session.can("enroll") ? "enroll" : "identify";
    const view = VIEWS.find((view) => view.path === path) ?? VIEWS.find((v) => v.path === start);
    const draw = session.can(view.role) ? (id && view.detail) || view.page : notAllowed;
    drawShell(session, view);
    show(view.label, draw({ ...session, signal }, id));
  } catch (error) {
    if (signal.aborted) return;
    drawShell(null);
    if (error.status === 401) show("Key", keyView(error, render));
    else show("Error", problemNotice(error, button("button", render, "Try again")));
  }
}

function show(title, content) {
  document.title = `${title} · voiceid`;
  fill(main, content).querySelector("h1")?.focus();
}

function drawShell(session, current) {
  const link = (view) => {
    const attributes = { href: `#/${view.path}`, "aria-current": view === current && "page" };
    return h("a", attributes, icon(view.path), view.label);
  };
  fill(document.querySelector("nav"), VIEWS.filter(({ role }) => session?.can(role)).map(link));
  fill(document.querySelector("#scope"), session && scopeButton(session, render));
  fill(document.querySelector("#engine-note"), session && engineNote(session));
}

function notAllowed({ role }) {
  const remedy = `It has the ${role} role. Managing speakers takes enroll or admin.`;
  return h("div.card", emptyState("key", "Your key does not allow this", remedy));
}

addEventListener("hashchange", render);
// A file dropped beside a drop zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
render();
