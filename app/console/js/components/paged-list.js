import { button, h } from "../dom.js";
import { session } from "../session.js";
import { StatusRegion } from "./status-region.js";

const PAGE_SIZE = 25;
const MOST_RELOADED = 1000;

/** A list of a collection's things, which can be read again without losing its length. */
export function pagedList({ view, path, label, row, empty }) {
  const status = new StatusRegion(view);
  status.element.ariaLive = "off";
  const rows = new Map(); // by content, so that a row that has not changed keeps playing
  const list = h("ul.rows", { "aria-label": label });
  const more = button("button", showMore, "Show more");
  const content = h("div.stack", list, more);
  let limit = PAGE_SIZE;
  let items = [];

  async function read(signal) {
    const page = await session.api.get(path, { collection: session.scope.collection, limit }, signal);
    ({ items } = page);
    const wanted = items.map((item) => JSON.stringify(item));
    for (const [key, element] of rows) if (!wanted.includes(key) && rows.delete(key)) element.remove();
    wanted.forEach((key, index) => {
      if (!rows.has(key)) rows.set(key, row(items[index]));
      if (list.children[index] !== rows.get(key)) list.insertBefore(rows.get(key), list.children[index]);
    });
    more.hidden = !page.next_cursor || limit >= MOST_RELOADED;
    return page.total ? content : empty;
  }

  const load = () => status.run("Loading…", read);

  async function refresh() {
    const shown = await read(view.signal).catch(() => null);
    if (!shown) await load();
    else if (!shown.isConnected) status.show(shown);
  }

  function showMore() {
    limit = Math.min(2 * limit, MOST_RELOADED);
    refresh();
  }

  return { element: status.element, load, refresh, items: () => items };
}
