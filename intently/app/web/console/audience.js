// Whom and which page a preview is for.

import { button } from "./actions.js";
import { changed, choice, labelled, pair } from "./controls.js";
import { aside, el, fill, row, stack } from "./parts.js";
import { itemPicker } from "./pickers.js";
import { picture, titleOf } from "./product.js";

const VISITORS = [["new", "A new visitor"], ["real", "A random real visitor"], ["made_up", "A few made-up clicks"]];
const EVENTS = [["view", "Viewed"], ["cart", "Put in the cart"], ["purchase", "Bought"]];
const draw = () => Math.floor(Math.random() * 2 ** 31);

/** Returns `{node, request(), show(...)}`. The request is the part of a list request that these fields give. */
export function audience(placementField) {
  const visitor = choice(VISITORS, "new");
  const page = itemPicker([], { single: true });
  const words = el("input", { type: "search", maxlength: 200, dir: "auto" });
  const clicks = EVENTS.map(([type, label]) => ({ type, label, picker: itemPicker([]) }));
  const [standIn, seen] = [el("span"), el("span", { class: "chips" })];
  let drawn = draw();

  const wordsField = labelled("query", "Search for", words);
  const real = row(button("Another visitor", () => {
    drawn = draw();
    changed(node);
  }), aside("They stay unnamed. Their latest items:"), seen);
  const madeUp = pair(clicks.map(({ label, picker }) => labelled("events", label, picker.node)));
  const node = stack(
    pair(placementField, labelled("visitor", "For", visitor), labelled("item_ids", "On the page of", page.node, standIn), wordsField),
    real, madeUp);

  function request(base) {
    [real.hidden, madeUp.hidden, wordsField.hidden] = [visitor.value !== "real", visitor.value !== "made_up", base !== "search"];
    const events = madeUp.hidden ? [] : clicks.flatMap(({ type, picker }) => picker.value().map((item_id) => ({ type, item_id })));
    return {
      item_ids: page.value().length ? page.value() : undefined,
      query: wordsField.hidden ? undefined : words.value.trim().toWellFormed(),
      random_visitor: real.hidden ? undefined : drawn,
      events: events.length ? events : undefined,
    };
  }

  /** `example` is the product that stood in for the page's, and `items` are a real visitor's latest. */
  function show(example, items = []) {
    fill(standIn, example && ["Showing an example: ", el("bdi", {}, titleOf(example))]);
    fill(seen, items.map((item) => el("span", { class: "chip seen item", title: titleOf(item) }, picture(item), el("bdi", {}, titleOf(item)))));
  }

  return { node, request, show };
}
