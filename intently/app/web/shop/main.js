import { pages } from "./pages.js";
import { startPanel } from "./panel.js";
import { department, distinct, menuLink, products } from "./parts.js";
import { visit } from "./visit.js";

if (!window.Intently) await new Promise((ready) => addEventListener("intently:ready", ready, true));
Intently.consent(visit.consent);

const asked = new URLSearchParams(location.search);
const departments = distinct([...products.values()].map(({ category }) => department(category)));
document.getElementById("departments").append(
  ...departments.map((name) => menuLink(name, department(asked.get("path") ?? ""))));

document.getElementById("main").append(...pages[location.pathname](asked));
document.title = `${document.querySelector("h1").textContent} · ${document.title}`;
startPanel();

const showCount = () => (document.getElementById("count").textContent = visit.cart.length);
addEventListener("shop:change", showCount);
showCount();

// The back button can restore a page whose lists and cart are out of date.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
