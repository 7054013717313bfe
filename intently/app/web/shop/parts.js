// The shop's own products, and the small pieces that its pages are made of.

import { el } from "/console/files/parts.js";

export { announce, el } from "/console/files/parts.js";

const listed = await (await fetch("/shop/products.json")).json();
export const products = new Map(listed.map((product) => [product.item_id, product]));

export const money = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" }).format;
export const productUrl = (product) => `/shop/product?id=${encodeURIComponent(product.item_id)}`;
export const categoryUrl = (path) => `/shop/category?path=${encodeURIComponent(path)}`;
export const department = (path) => path.split(" > ")[0];
export const leaf = (path) => path.split(" > ").at(-1);
export const picture = ({ image_url }, alt = "") =>
  el("img", { loading: "lazy", src: image_url, alt });
export const distinct = (values) => [...new Set(values)].sort();

export const within = (path) =>
  listed.filter(({ category }) => category === path || department(category) === path);

/** The price, after the old one if it is reduced. */
export function priceTag({ price, regular_price }) {
  if (!regular_price) return money(price);
  const spoken = (text) => el("span", { class: "spoken" }, text);
  return el("span", {}, spoken("Was "), el("del", {}, money(regular_price)), spoken(", now"), " ", money(price));
}

export function menuLink(path, current, label = leaf(path)) {
  return el("a", { href: categoryUrl(path), "aria-current": `${path === current}` }, label);
}

export function strip(placement, heading, more = {}) {
  const usual = { n: 4, explain: "", "add-to-cart": "event" };
  return el("intently-recommendations", { placement, heading, ...usual, ...more });
}
