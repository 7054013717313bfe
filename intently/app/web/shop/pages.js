// Each page tracks what the visitor did to reach it, and returns its content.

import { grid } from "./grid.js";
import {
  categoryUrl, department, distinct, el, leaf, menuLink, money, picture, priceTag, products,
  productUrl, strip, within,
} from "./parts.js";
import { addToCart, checkOut, follow, inCart, removeFromCart } from "./visit.js";

const MOST_MATCHES = 48;

function missing(what) {
  return [el("h1", {}, `No such ${what}`), strip("trending", "Trending")];
}

function home() {
  const featured = { "Outdoor > Tents": "coral", "Home > Teapots": "teal", "Clothing > Boots": "maroon" };
  const doors = Object.entries(featured).map(([path, wanted]) => {
    const shown = within(path).find(({ colour }) => colour === wanted);
    return el("a", { href: categoryUrl(path) }, picture(shown ?? within(path)[0]), leaf(path));
  });
  return [
    el("section", { class: "hero" },
      el("div", {},
        el("h1", {}, "A shop that follows your lead"),
        el("p", {}, "Open any product, and watch the lists change. No login, no history needed.")),
      el("div", { class: "doors" }, doors)),
    strip("for_you", "For you", { n: 8 }),
    strip("on_sale", "On sale", { n: 12, layout: "carousel", explain: null }),
    strip("trending", "Trending"),
    strip("recently_viewed", "Recently viewed"),
    strip("buy_again", "Buy again"),
  ];
}

function category(asked) {
  const path = asked.get("path");
  const shown = within(path);
  if (!shown.length) return missing("category");
  Intently.track("navigate", { value: path });
  const parent = department(path);
  const shelves = distinct(within(parent).map((product) => product.category));
  return [
    el("h1", {}, leaf(path)),
    el("nav", { class: "chips", "aria-label": "Categories" },
      menuLink(parent, path, "All"), shelves.map((shelf) => menuLink(shelf, path))),
    ...grid(shown),
  ];
}

function product(asked) {
  const shown = products.get(asked.get("id"));
  if (!shown) return missing("product");
  Intently.track("view", { item_id: shown.item_id });
  const about = { "item-ids": shown.item_id };
  return [
    el("section", { class: "product" },
      picture(shown),
      el("div", {},
        el("nav", { "aria-label": "Breadcrumb" },
          menuLink(department(shown.category)), " / ", menuLink(shown.category)),
        el("h1", {}, shown.title),
        el("p", { class: "price" }, priceTag(shown)),
        el("button", { class: "primary", onclick: () => addToCart(shown) }, "Add to cart"))),
    strip("similar", "Similar items", about),
    strip("bought_together", "Often bought together", about),
  ];
}

async function search(asked) {
  const text = (asked.get("q") ?? "").trim().slice(0, 200);
  document.querySelector("[name=q]").value = text;
  if (text) Intently.track("search", { value: text });
  const wanted = { placement: "search", query: text };
  const { items } = await Intently.recommend({ ...wanted, n: MOST_MATCHES });
  const found = items.map(({ item_id }) => products.get(item_id)).filter(Boolean);
  const quoted = ["“", el("bdi", {}, text), "”"];
  if (found.length) return [el("h1", {}, "Results for ", quoted), ...grid(found, wanted)];
  return [el("h1", {}, "Nothing matches ", quoted), strip("for_you", "You might like")];
}

function cart() {
  const page = el("div");
  const heading = el("h1", { tabindex: -1 });
  function remove(item, place) {
    removeFromCart(item);
    const lines = page.querySelectorAll(".lines li");
    (lines[place] ?? lines[place - 1] ?? heading).focus();
  }
  function order() {
    checkOut();
    heading.textContent = "Thank you for your simulated order";
    heading.focus();
  }
  const line = (item, place) => el("li", { tabindex: -1 },
    picture(item),
    el("a", { href: productUrl(item) }, item.title),
    money(item.price),
    el("button", { "aria-label": `Remove ${item.title}`, onclick: () => remove(item, place) },
      "Remove"));

  let drawn;
  follow(() => {
    const items = inCart();
    const ids = items.map((item) => item.item_id).join();
    if (ids === drawn) return;
    drawn = ids;
    heading.textContent = items.length ? "Your cart" : "Your cart is empty";
    if (!items.length) return page.replaceChildren(strip("for_you", "For you"));
    page.replaceChildren(
      el("ul", { class: "lines" }, items.map(line)),
      el("p", { class: "total" },
        `Total ${money(items.reduce((sum, item) => sum + item.price, 0))}`,
        el("button", { class: "primary", onclick: order }, "Check out")),
      strip("cart", "Goes with your cart", { "item-ids": ids }));
  });
  return [heading, page];
}

export const pages = {
  "/": home,
  "/shop/category": category,
  "/shop/product": product,
  "/shop/search": search,
  "/shop/cart": cart,
};
