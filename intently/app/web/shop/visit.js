// What the shop itself remembers of a visitor, and how it tells Intently what they do.

import { announce, products } from "./parts.js";

// Each run of the demo has new keys and no profiles, so it starts with an empty cart too.
const key = `demo:${document.querySelector("script[data-key]").dataset.key}`;
export const visit = { cart: [], bought: [], consent: true, ...JSON.parse(localStorage.getItem(key)) };

export function change(fields) {
  localStorage.setItem(key, JSON.stringify(Object.assign(visit, fields)));
  dispatchEvent(new Event("shop:change"));
}

export function addToCart({ item_id, title }) {
  if (!visit.cart.includes(item_id)) {
    Intently.track("cart", { item_id });
    change({ cart: [...visit.cart, item_id] });
  }
  announce(`${title} is in your cart.`);
}

export function removeFromCart({ item_id }) {
  Intently.track("uncart", { item_id });
  change({ cart: visit.cart.filter((id) => id !== item_id) });
}

export function checkOut() {
  const order_id = `order-${Date.now()}`;
  for (const item_id of visit.cart) Intently.track("purchase", { item_id, order_id });
  change({ cart: [], bought: [...new Set([...visit.cart, ...visit.bought])] });
}

export const inCart = () => visit.cart.map((id) => products.get(id));

/** Show what `fetch` gives, now and after each change. A reply that was overtaken is dropped. */
export function live(fetch, show) {
  let latest = 0;
  async function update() {
    const mine = ++latest;
    const found = await fetch();
    if (mine === latest) show(found);
  }
  addEventListener("shop:change", update);
  update();
}
