// The sidebar: which panel is current, who is signed in, and how it folds on a phone.

import { aside, el, fill } from "./parts.js";

const byId = (id) => document.getElementById(id);
const menu = byId("menu");
const isOpen = () => menu.ariaExpanded === "true";
const fold = () => (menu.ariaExpanded = "false");

menu.addEventListener("click", () => (menu.ariaExpanded = `${!isOpen()}`));
byId("nav").addEventListener("click", ({ target }) => target.closest("a") && fold());
byId("skip").addEventListener("click", () => byId("main").focus());
addEventListener("keydown", ({ key }) => {
  if (key !== "Escape" || !isOpen()) return;
  fold();
  menu.focus();
});

/** Returns the panel's title. */
export function markCurrent(name) {
  const link = document.querySelector(`nav a[href="#${name}"]`);
  document.querySelector("nav [aria-current]")?.removeAttribute("aria-current");
  link.setAttribute("aria-current", "page");
  document.title = `${link.textContent} · Intently`;
  return link.textContent;
}

export function showAccount(me) {
  if (!me) return;
  fill(byId("me"), el("b", {}, el("bdi", {}, me.name)), aside(me.role));
  for (const link of document.querySelectorAll("nav [data-role]")) link.hidden = link.dataset.role !== me.role;
}
