// The shop's own products, and the small pieces that its pages are made of.

const listed = await (await fetch("/shop/products.json")).json();
export const products = new Map(listed.map((product) => [product.item_id, product]));

/** An element. Strings become text nodes, so catalog and search text is never markup. */
export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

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

export function menuLink(path, current, label = leaf(path)) {
  return el("a", { href: categoryUrl(path), "aria-current": path === current }, label);
}

export function strip(placement, heading, more = {}) {
  return el("intently-recommendations", { placement, heading, n: 4, explain: "", ...more });
}

let fading;
export function announce(text) {
  const status = document.getElementById("status");
  status.textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => status.replaceChildren(), 4000);
}
