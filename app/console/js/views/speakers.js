import { options } from "../components/inputs.js";
import { avatar } from "../components/match-result.js";
import { emptyState, nobodyEnrolled } from "../components/placeholders.js";
import { openLiftDialog, openPoliciesDialog } from "../components/policies.js";
import { StatusRegion } from "../components/status-region.js";
import { button, h, nameOf, pageHeading } from "../dom.js";
import { count, duration } from "../format.js";
import { icon } from "../icons.js";
import { session } from "../session.js";

const DEBOUNCE_MS = 200;
const ORDERS = [
  ["oldest", "Oldest first"],
  ["newest", "Newest first"],
  ["name", "By name"],
];

let chosenOrder = "oldest";
let savedPlace = null; // where the list was when a speaker was opened from it

export function speakersView(view) {
  const { api, scope } = session;
  const place = savedPlace?.collection === scope.collection ? savedPlace : {};
  savedPlace = null;
  const status = new StatusRegion(view);
  let debounce;
  const search = h("input", {
    type: "search",
    value: place.search,
    placeholder: "Search by name",
    "aria-label": "Search by name",
    oninput() {
      clearTimeout(debounce);
      debounce = setTimeout(() => load(), DEBOUNCE_MS);
    },
  });
  const order = h(
    "select",
    { "aria-label": "Order", onchange: () => load() },
    options(ORDERS, chosenOrder),
  );

  function load(minRows = 0) {
    chosenOrder = order.value;
    const query = { collection: scope.collection, search: search.value.trim(), order: order.value };
    return status.run("Loading speakers…", async (signal) => {
      const rows = h("ul.rows", { "aria-label": "Speakers", "aria-live": "off" });
      const more = new StatusRegion(view);
      let page = null;
      async function appendPage() {
        page = await api.get("speakers", { ...query, cursor: page?.next_cursor }, signal);
        rows.append(...page.items.map(row));
        return (
          page.next_cursor &&
          button("button", () => more.run("Loading more…", appendPage), "Show more")
        );
      }

      do more.show(await appendPage());
      while (page.next_cursor && rows.children.length < minRows);
      if (page.total)
        return h("div.stack", h("p.hint", count(page.total, "speaker")), rows, more.element);
      if (!query.search) return nobodyEnrolled();
      return emptyState("speakers", "No such name", "Check the spelling, or the collection.");
    });
  }

  const links = () => [...status.element.querySelectorAll("li a")];
  view.addEventListener("leave", () => {
    const { hash } = location;
    if (!links().some((link) => link.hash === hash)) return;
    savedPlace = {
      collection: scope.collection,
      search: search.value,
      rows: links().length,
      scrollY,
      hash,
    };
  });
  load(place.rows).then(() => {
    if (!place.hash || view.signal.aborted) return;
    scrollTo(0, place.scrollY);
    links()
      .find((link) => link.hash === place.hash)
      ?.focus({ preventScroll: true });
  });

  const enroll = h("a.button", { href: "#/enroll" }, icon("add"), "Enroll");
  const controls = [
    button("button", openPoliciesDialog, "Policies"),
    button("button", openLiftDialog, "Lift an opt-out"),
  ];
  return [
    h(
      "div.profile",
      pageHeading("Speakers", ["Everyone enrolled in ", h("bdi", scope.collection), "."]),
      session.can("admin") && h("div.actions", controls),
    ),
    h("section.card.stack", h("div.toolbar", search, order, enroll), status.element),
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
