// The fields of each kind of rule. Named rules and a placement's own share them.

import { labelled, numberInput, numberOf, pair, section } from "./controls.js";
import { filterFields } from "./filter-form.js";
import { stack } from "./parts.js";
import { attributePicker, itemPicker } from "./pickers.js";

const MAX_PLACES = 200;

/** For each action: its name, what it does, and the keys that it takes. */
export const ACTIONS = {
  exclude: { name: "Exclude", about: "Never show these items. This beats every other rule.", keys: ["filter"] },
  boost: { name: "Boost", about: "Move these items up the list, or down.", keys: ["filter", "factor"] },
  pin: { name: "Pin", about: "Put one product at a fixed place.", keys: ["item_id", "position"] },
  reserve: { name: "Reserve", about: "Keep some places for these items, such as your own brand.", keys: ["filter", "places"] },
  at_most: { name: "Limit", about: "Keep one brand or category from filling the list.", keys: ["attribute", "places"] },
};

function number(key, label, value, limits, hint) {
  const input = numberInput(value, { required: true, min: 1, max: MAX_PLACES, ...limits });
  return { node: pair(labelled(key, label, input, hint)), value: () => numberOf(input) };
}

function one(key, label, picker) {
  return { node: labelled(key, label, picker.node), value: () => picker.value()[0] };
}

const listed = (value) => (value == null ? [] : [value]);

const FIELDS = {
  filter(setup, { filter }) {
    const fields = filterFields(setup, filter, { needed: "Add a condition, to say which items the rule is about.", begun: true });
    return { node: section("filter", "Which items", null, fields.node), value: fields.value };
  },
  factor: (setup, { factor }) => number("factor", "Factor", factor ?? 2, { min: 0.1, max: 10, step: "any" }, "2 moves 10th to 5th, and 0.5 moves 5th to 10th."),
  item_id: (setup, { item_id }) => one("item_id", "Product", itemPicker(listed(item_id), { single: true, missing: "Choose a product from the list." })),
  position: (setup, { position }) => number("position", "Place", position ?? 1),
  places: (setup, { places }, action) => number("places", action === "reserve" ? "Places to keep" : "Most items with one value", places ?? 2),
  attribute: (setup, { attribute }) => one("attribute", "Attribute", attributePicker(setup, listed(attribute), { single: true, missing: "Choose an attribute from the list." })),
};

/** Returns `{node, value()}` for the keys that `action` takes, filled in from `rule`. */
export function actionFields(setup, action, rule) {
  const parts = ACTIONS[action].keys.map((key) => [key, FIELDS[key](setup, rule, action)]);
  return {
    node: stack(parts.map(([, part]) => part.node)),
    value: () => Object.fromEntries(parts.map(([key, part]) => [key, part.value()])),
  };
}
