// A category's or a search's products, which Intently puts in order after every event.

import { el, picture, priceTag, products, productUrl } from "./parts.js";
import { addToCart, live, visit } from "./visit.js";

function card(product, listId, reason, rise) {
  const carted = visit().cart.includes(product.item_id);
  const add = {
    id: `add-${product.item_id}`,
    "aria-label": `${carted ? "In cart" : "Add to cart"}: ${product.title}`,
    onclick: ({ target }) => {
      target.focus({ preventScroll: true }); // Safari does not focus a button that is clicked.
      addToCart(product);
    },
  };
  const link = el("a", { id: `open-${product.item_id}`, href: productUrl(product) },
    picture(product), el("span", {}, product.title));
  Intently.watch(link, listId, product.item_id);
  return el("li", {},
    link,
    rise > 0 && el("span", { class: "rise" }, `Up ${rise}`),
    el("p", { class: "buy" }, priceTag(product), el("button", add, carted ? "In cart" : "Add")),
    reason && el("p", { class: "reason" }, reason.text));
}

/** Show the cards in their order, except that the one with the focus stays where it is on screen. */
function rearrange(list, cards) {
  const focused = document.activeElement;
  const place = [...list.children].findIndex((one) => one.contains(focused));
  if (place < 0) return list.replaceChildren(...cards);
  const { top } = focused.getBoundingClientRect();
  const kept = cards.find((one) => one.querySelector(`#${CSS.escape(focused.id)}`));
  if (!kept) return list.replaceChildren(...cards);
  kept.querySelector(".rise")?.remove(); // It has not moved.
  list.replaceChildren(...cards.filter((one) => one !== kept).toSpliced(place, 0, kept));
  const successor = document.getElementById(focused.id);
  successor.focus({ preventScroll: true });
  // The rows above may have changed in height.
  if (top > 0 && top < innerHeight) scrollBy(0, successor.getBoundingClientRect().top - top);
}

/** `request` names the placement that orders the products, and for a search the query. */
export function grid(shown, request = { placement: "for_you" }) {
  const list = el("ol", { class: "grid" });
  const candidates = shown.map((product) => product.item_id);
  const order = async (asked, explain) => {
    const reply = await Intently.recommend({ ...asked, candidates, explain });
    // Without the service, a shop still has its products to show.
    return reply.items.length ? reply : { items: candidates.map((item_id) => ({ item_id })) };
  };
  live(
    () => Promise.all([order(request, true), order({ placement: "by_poprank" }, false)]),
    ([personal, popular]) => {
      const usual = new Map(popular.items.map(({ item_id }, place) => [item_id, place]));
      rearrange(list, personal.items.map(({ item_id, reason }, place) =>
        card(products.get(item_id), personal.recommendation_id, reason, usual.get(item_id) - place)));
    },
  );
  const note = "Ordered for you after every click. A badge counts the places gained on the order by popularity.";
  return [el("p", { class: "note" }, note), list];
}
