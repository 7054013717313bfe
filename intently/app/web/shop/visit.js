// What the shop itself remembers of a visitor, and how it tells Intently what they do.

import { announce, products } from "./parts.js";

// Each run of the demo has new keys and no profiles, so it starts with an empty cart too.
const key = `demo:${document.querySelector("script[data-key]").dataset.key}`;
const NEW_VISIT = { cart: [], bought: [], consent: true, compared: ["poprank", "bpr+fm", "auto"] };

/** Read anew each time, since the shop's tabs share it and a copy would undo their changes. */
export const visit = () => ({ ...NEW_VISIT, ...JSON.parse(localStorage.getItem(key)) });

const changed = () => dispatchEvent(new Event("shop:change"));
addEventListener("storage", (event) => [key, null].includes(event.key) && changed());

export function change(fields) {
  localStorage.setItem(key, JSON.stringify({ ...visit(), ...fields }));
  changed();
}

export function addToCart({ item_id, title }) {
  const { cart } = visit();
  if (!cart.includes(item_id)) {
    Intently.track("cart", { item_id });
    change({ cart: [...cart, item_id] });
  }
  announce(`${title} is in your cart.`, 4000);
}

export function removeFromCart({ item_id }) {
  Intently.track("uncart", { item_id });
  change({ cart: visit().cart.filter((id) => id !== item_id) });
}

export function checkOut() {
  const { cart, bought } = visit();
  // Not the time, which two buyers can share.
  const order_id = `order-${crypto.getRandomValues(new BigUint64Array(1))[0]}`;
  for (const item_id of cart) Intently.track("purchase", { item_id, order_id });
  change({ cart: [], bought: [...new Set([...cart, ...bought])] });
}

export const inCart = () => visit().cart.map((id) => products.get(id));

/** Call `draw` now, and after each change in any tab. */
export function follow(draw) {
  addEventListener("shop:change", () => draw());
  draw();
}

/** Show what `fetch` gives, now and after each change. A reply that was overtaken is dropped. */
export function live(fetch, show) {
  let latest = 0;
  follow(async () => {
    const mine = ++latest;
    const found = await fetch();
    if (mine === latest) show(found);
  });
}
