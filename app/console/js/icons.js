import { h } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const PERSON = "M13.5 8a3.5 3.5 0 1 1-7 0 3.5 3.5 0 0 1 7 0M3.5 20a6.5 6 0 0 1 13 0";
const PATHS = {
  add: "M12 5v14M5 12h14",
  alert: "M12 4 2.5 20h19zM12 10.5v4M12 17.3v.1",
  back: "m14 6-6 6 6 6",
  close: "m6 6 12 12M18 6 6 18",
  enroll: `${PERSON}M19.5 8v6M16.5 11h6`,
  forward: "m10 6 6 6-6 6",
  identify: "M4 10.5v3M8 7v10M12 4v16M16 8v8M20 10.5v3",
  key: "M11 12a4 4 0 1 1-8 0 4 4 0 0 1 8 0h10v4M17 12v3",
  live: "M13.5 12a1.5 1.5 0 1 1-3 0 1.5 1.5 0 0 1 3 0M8 8a6 6 0 0 0 0 8M16 8a6 6 0 0 1 0 8M5 5a10.5 10.5 0 0 0 0 14M19 5a10.5 10.5 0 0 1 0 14",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21",
  recordings: "M3.5 5h17v4h-17zM5 9v10h14V9M10 13h4",
  settings:
    "M4 8h9M17 8h3M4 16h3M11 16h9M17 8a2 2 0 1 1-4 0 2 2 0 0 1 4 0M11 16a2 2 0 1 1-4 0 2 2 0 0 1 4 0",
  speakers: `${PERSON}M16.5 4.8a3.5 3.5 0 0 1 0 6.4M19 15.3a6 6 0 0 1 2.5 4.7`,
  stop: "M7 7h10v10H7z",
  timeline: "M3 6h7M15 6h3M9 12h7M4 18h3M14 18h7",
  trash: "M4.5 7h15M9.5 7V4h5v3M6.5 7l1 13h9l1-13",
  upload: "M12 15V4M8 8l4-4 4 4M5 15v5h14v-5",
};

export function icon(name) {
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("d", PATHS[name]);
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon");
  svg.append(path);
  return svg;
}

export function iconButton(name, label, onclick) {
  const attributes = { type: "button", "aria-label": label, title: label, onclick };
  return h("button.icon-button", attributes, icon(name));
}
