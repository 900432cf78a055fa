import { button, h, nameOf } from "../dom.js";
import { count, duration } from "../format.js";
import { icon } from "../icons.js";
import { Outcome } from "../parts/outcome.js";
import { emptyState, heading, nobodyEnrolled } from "../parts/states.js";
import { avatar } from "../parts/verdict.js";

const TYPING_PAUSE_MS = 200;

export function speakersView(session) {
  const { api, scope, signal } = session;
  const outcome = new Outcome(signal);
  let typing;
  const search = h("input", {
    type: "search",
    placeholder: "Search by name",
    "aria-label": "Search by name",
    oninput() {
      clearTimeout(typing);
      typing = setTimeout(load, TYPING_PAUSE_MS);
    },
  });

  function load() {
    const query = { collection: scope.collection, search: search.value.trim() };
    outcome.run("Loading speakers…", async (signal) => {
      const page = await api.get("speakers", query, signal);
      if (page.total) return listing(page, query, signal);
      if (!query.search) return nobodyEnrolled(session);
      return emptyState("speakers", "No such name", "Check the spelling, or the collection.");
    });
  }

  function listing(first, query, signal) {
    const rows = h("ul.rows", { "aria-label": "Speakers", "aria-live": "off" });
    const more = new Outcome(signal);
    const append = ({ items, next_cursor: cursor }) => {
      rows.append(...items.map(row));
      const next = async () => append(await api.get("speakers", { ...query, cursor }, signal));
      return cursor && button("button", () => more.run("Loading more…", next), "Show more");
    };
    more.show(append(first));
    return h("div.stack", h("p.hint", count(first.total, "speaker")), rows, more.element);
  }

  load();
  const enroll = h("a.button", { href: "#/enroll" }, icon("add"), "Enroll");
  return [
    heading("Speakers", ["Everyone enrolled in ", h("bdi", scope.collection), "."]),
    h("section.card.stack", h("div.toolbar", search, enroll), outcome.element),
  ];
}

function row(speaker) {
  const facts = `${duration(speaker.speech_seconds)} of speech · ${count(speaker.samples.length, "sample")}`;
  const tag = speaker.advice.length > 0 && h("span.tag", "Could be better");
  return h(
    "li",
    h(
      "a",
      { href: `#/speakers/${speaker.id}` },
      avatar(speaker),
      h("div.grow", h("strong", nameOf(speaker)), h("p.hint", facts, " ", tag)),
      icon("forward"),
    ),
  );
}
