// A product as a card, and its parts.

import { address, badge, el } from "./parts.js";

export const titleOf = (item) => `${item.title ?? item.item_id}`;

function money(amount, currency) {
  const unit = /^[A-Za-z]{3}$/.test(currency ?? "") ? { style: "currency", currency } : { minimumFractionDigits: 2 };
  return new Intl.NumberFormat("en", unit).format(amount);
}

/** One line for each currency, since they are never added up. */
export const revenueLines = (figures) =>
  (figures.revenues.length ? figures.revenues : [figures]).map(({ revenue, currency }) => el("div", {}, money(revenue, currency)));

/** The title's first letter stands in for a picture that is missing or does not load. */
export function picture(item) {
  const source = [item.image_url].flat()[0];
  return el("span", { class: "picture", "aria-hidden": "true", "data-letter": [...titleOf(item)][0] },
    source && el("img", { loading: "lazy", alt: "", src: source, onerror: ({ target }) => target.remove() }));
}

export function price(item, setup) {
  if (typeof item.price !== "number") return null;
  const shown = (amount) => money(amount, item.currency ?? setup.currency);
  return el("span", { class: "price" }, shown(item.price), " ", item.regular_price > item.price && el("s", { class: "soft" }, shown(item.regular_price)));
}

export const stockBadges = (item) => [
  item.available === false && badge("Unavailable", "warn"),
  item.recommendable === false && badge("Never recommended"),
];

/** `place` is its number in a list, and `notes` go below the price. */
export const productCard = (item, setup, { place, notes = [], kind = "" } = {}) =>
  el("li", { class: `product ${kind}`, "data-item": item.item_id },
    picture(item),
    place && el("span", { class: "place" }, place),
    el("a", { href: address("catalog", item.item_id), title: titleOf(item) }, el("bdi", {}, titleOf(item))),
    price(item, setup),
    ...notes);

export const cards = (label, children, kind = "") => el("ol", { class: `products ${kind}`, "aria-label": label }, children);
