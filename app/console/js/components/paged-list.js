import { button, h } from "../dom.js";
import { session } from "../session.js";
import { StatusRegion } from "./status-region.js";

/** A list of a collection's things, which can be read again without losing its length. */
export function pagedList({ view, path, label, row, empty }) {
  const status = new StatusRegion(view);
  status.element.ariaLive = "off";
  const rows = new Map(); // by content, so that a row that has not changed keeps playing
  const list = h("ul.rows", { "aria-label": label });
  const more = button("button", showMore, "Show more");
  const content = h("div.stack", list, more);
  let numPages = 1;
  let items = [];

  async function read(signal) {
    const { api, scope } = session;
    const pages = [];
    let cursor = null;
    do {
      pages.push(await api.get(path, { collection: scope.collection, cursor }, signal));
      cursor = pages.at(-1).next_cursor;
    } while (cursor && pages.length < numPages);
    items = pages.flatMap((page) => page.items);
    const wanted = items.map((item) => JSON.stringify(item));
    for (const [key, element] of rows)
      if (!wanted.includes(key) && rows.delete(key)) element.remove();
    wanted.forEach((key, index) => {
      if (!rows.has(key)) rows.set(key, row(items[index]));
      if (list.children[index] !== rows.get(key))
        list.insertBefore(rows.get(key), list.children[index]);
    });
    more.hidden = !cursor;
    return items.length ? content : empty;
  }

  const load = () => status.run("Loading…", read);

  async function refresh() {
    const shown = await read(view.signal).catch(() => null);
    if (!shown) await load();
    else if (!shown.isConnected) status.show(shown);
  }

  function showMore() {
    numPages += 1;
    refresh();
  }

  return { element: status.element, load, refresh, items: () => items };
}
