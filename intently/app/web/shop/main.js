import { pages } from "./pages.js";
import { startPanel } from "./panel.js";
import { department, distinct, menuLink, products } from "./parts.js";
import { addToCart, follow, visit } from "./visit.js";

if (!window.Intently) await new Promise((ready) => addEventListener("intently:ready", ready, true));
Intently.consent(visit().consent);

const asked = new URLSearchParams(location.search);
const departments = distinct([...products.values()].map(({ category }) => department(category)));
document.getElementById("departments").append(
  ...departments.map((name) => menuLink(name, department(asked.get("path") ?? ""))));

document.getElementById("main").append(...(await pages[location.pathname](asked)));
document.title = `${document.querySelector("h1").textContent} · ${document.title}`;
startPanel();

addEventListener("intently:add-to-cart", ({ detail }) => addToCart(products.get(detail.item_id)));
follow(() => (document.getElementById("count").textContent = visit().cart.length));

// A button may move the page, so a double click's second half would land on something else.
let pressedButton = false;
addEventListener("click", (event) => {
  if (event.detail < 2) pressedButton = event.composedPath().some((one) => one.localName === "button");
  else if (pressedButton) {
    event.preventDefault();
    event.stopPropagation();
  }
}, true);
addEventListener("mousedown", (event) => {
  if (event.detail > 1 && pressedButton) event.preventDefault(); // It would take the focus too.
});

// The back button can restore a page whose lists and cart are out of date.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
