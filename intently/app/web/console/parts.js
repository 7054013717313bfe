// The small pieces that panels are made of. The demo shop uses `el` and `announce` too.

const present = (children) => children.flat(2).filter((child) => child || child === 0);

/** An element. Strings become text nodes, so ids, titles and search words are never markup. */
export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

/** Give `node` these children. Its focus and sideways scroll stay; if they look alike, all does. */
export function fill(node, ...children) {
  const fresh = el("div", {}, ...children);
  if (fresh.innerHTML === node.innerHTML) return;
  const focus = node.contains(document.activeElement) && document.activeElement.dataset.focus;
  const scrolls = [...node.querySelectorAll(".scroll")].map((one) => one.scrollLeft);
  node.replaceChildren(...fresh.childNodes);
  node.querySelectorAll(".scroll").forEach((one, at) => (one.scrollLeft = scrolls[at] ?? 0));
  if (!focus) return;
  const same = node.querySelector(`[data-focus="${CSS.escape(focus)}"]`);
  (same ?? document.getElementById("main")).focus({ preventScroll: true });
}

export const stack = (...children) => el("div", { class: "stack" }, ...children);
export const row = (...children) => el("div", { class: "row" }, ...children);
export const soft = (...children) => el("p", { class: "soft" }, ...children);
export const aside = (...children) => el("div", { class: "soft small" }, ...children);
export const code = (text) => el("code", {}, text);
export const badge = (text, tone = "") => el("span", { class: `badge ${tone}` }, text);
export const notice = (tone, ...children) => el("p", { class: `notice ${tone}` }, ...children);
/** A message of the service's. What it puts in backticks is shown by `quoted`: as code. */
export const prose = (text, quoted = code) =>
  el("span", {}, (text ?? "").split(/`([^`]+)`/).map((part, at) => (at % 2 ? quoted(part) : part)));
export const failure = (error) => el("p", { class: "notice bad", role: "alert" }, prose(error.message));
export const field = (name, control, wide) =>
  el("label", { class: wide && "wide" }, el("span", {}, name), control);
export const card = (title, ...children) =>
  el("section", { class: "card", "aria-label": title }, el("h2", {}, title), ...children);

/** What a panel shows while it has nothing: what belongs here, and how to begin. */
export const empty = (title, text, ...actions) =>
  el("div", { class: "empty" }, el("h2", {}, title), soft(text), actions.some(Boolean) && row(...actions));
/** The address of a panel, or of something in it. */
export const address = (...parts) => `#${parts.map(encodeURIComponent).join("/")}`;
export const linkButton = (text, href, kind = "") => el("a", { class: `button ${kind}`, href }, text);

/** Turns the heading of the panel `name` into the way back from one of its things. */
export function subtitle(panel, name, title) {
  const heading = panel.querySelector("h1");
  fill(heading, el("a", { class: "crumb", href: address(name) }, heading.textContent), el("span", { class: "crumb" }, " / "), el("bdi", {}, title));
  if (panel.isConnected) document.title = `${title} · ${document.title}`;
}

export const tile = (name, figure, note, tone = "") =>
  el("div", { class: "card", role: "group", "aria-label": name },
    aside(name), el("div", { class: `figure ${tone}` }, figure), aside(note));

/** A column is its name, or "name:class". */
export function table(label, columns, rows, kind = "stacked") {
  const heads = columns.map((column) => column.split(":"));
  const cell = (content, at) =>
    el("td", { class: heads[at][1], "data-name": heads[at][0] }, el("div", {}, content));
  return el("div", { class: `scroll ${kind}`, role: "group", "aria-label": label },
    el("table", {},
      el("thead", {}, el("tr", {}, heads.map(([name, style]) => el("th", { class: style }, name)))),
      el("tbody", {}, rows.map((cells) => el("tr", {}, cells.map(cell))))));
}

/** What an event or a list's entry is about: an item, by its title if it has one, or some words. */
export function thing({ item_id, title, value }) {
  if (!item_id) return value && el("q", {}, el("bdi", {}, value));
  const id = el("bdi", { class: title ? "id soft" : "id" }, item_id);
  return title ? [el("bdi", {}, `${title}`), " ", id] : id;
}

let fading;
export function announce(text, milliseconds = 6000) {
  const status = document.getElementById("status");
  status.textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => status.replaceChildren(), milliseconds);
}
