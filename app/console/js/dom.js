// Strings only ever become text nodes here, so a name cannot turn into markup.

/** `h("p.note", { hidden: true }, "Hello")`. The attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return setChildren(element, children);
}

/** Replace an element's children. Arrays are flattened, and falsy children left out. */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function button(classes, onclick, ...children) {
  return h(`button.${classes}`, { type: "button", onclick }, ...children);
}

export function pageHeading(title, subtitle) {
  return h("header.heading", h("h1", { tabindex: -1 }, title), h("p", subtitle));
}

export function field(label, control) {
  return h("label.field", h("span", label), control);
}

/** Isolated, so that a right-to-left name does not reorder the words around it. */
export function nameOf(speaker) {
  return h("bdi", speaker.name);
}

/** Sets what stands in backticks as code. */
export function withCode(text) {
  return text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));
}
