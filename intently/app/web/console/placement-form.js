// A placement as a form. The editor uses it, and so does each arm of an experiment.

import { ACTIONS, actionFields } from "./action-form.js";
import { choice, folded, labelled, numberInput, numberOf, pair, removeButton, repeated, section, tick, valuesOf } from "./controls.js";
import { filterFields } from "./filter-form.js";
import { optionFields } from "./options-form.js";
import { aside, el, row, stack } from "./parts.js";

export const BASES = {
  for_you: "What this visitor is likely to buy",
  similar: "Alternatives to the page’s product",
  bought_together: "What goes with the page’s product",
  cart: "What goes with the cart",
  trending: "What is popular lately",
  on_sale: "Reduced products",
  new_arrivals: "The newest products",
  recently_viewed: "What the visitor viewed",
  buy_again: "What the visitor bought before",
  search: "The matches of a search",
};

/** The rules that are written into the placement itself. */
function ownRules(setup, given) {
  const limits = Object.entries(given?.at_most ?? {}).map(([attribute, places]) => ({ attribute: attribute || undefined, places }));
  const lists = Object.entries(ACTIONS).map(([action, { name }]) => {
    const list = repeated(action === "at_most" ? limits : given?.[action] ?? [], (rule, remove) => {
      const fields = actionFields(setup, action, rule ?? {});
      const node = el("div", { class: "own-rule stack", role: "group", "aria-label": name },
        row(el("h3", {}, name), removeButton("Remove the rule", remove)), fields.node);
      return { node, value: fields.value };
    }, name);
    list.node.dataset.field = action;
    return [action, list];
  });

  function value() {
    const rules = Object.fromEntries(lists.map(([action, list]) => [action, valuesOf(list)]).filter(([, all]) => all.length));
    if (rules.at_most) rules.at_most = Object.fromEntries(rules.at_most.map(({ attribute, places }) => [attribute ?? "", places]));
    return rules;
  }

  const node = el("div", { class: "stack", "data-field": "rules" },
    aside("These are part of the placement. A rule under Rules can also have dates and conditions, and earnings of its own."),
    lists.map(([, list]) => list.node),
    row(lists.map(([, list]) => list.add)));
  return { node, value };
}

/** Returns `{node, value()}`. The value has every key of a placement but `arms`; an unset one is undefined. */
export function placementFields(setup, placement = {}) {
  const base = choice(Object.entries(BASES), placement.base ?? "for_you");
  const strategy = choice(setup.strategies.map((name) => [name, name === "auto" ? "auto (recommended)" : name]), placement.strategy ?? "auto");
  const n = numberInput(placement.n, { min: 1, max: 200, placeholder: "10" });
  const maxSeen = numberInput(placement.max_seen, { min: 0, placeholder: "Automatic" });
  const fill = tick("Fill a short list", placement.fill ?? true, {}, "Otherwise it holds only what has evidence, and may be empty.");
  const explore = tick("Give new products a chance", placement.explore ?? true, {}, "auto gives them one place in ten.");
  const filter = filterFields(setup, placement.filter, { none: "Any item that is in stock." });
  const options = optionFields(setup, placement.options);
  const rules = ownRules(setup, placement.rules);
  strategy.addEventListener("change", () => options.showFor(strategy.value));
  options.showFor(strategy.value);

  const node = stack(
    labelled("base", "Shows", base),
    pair(
      labelled("n", "Length", n, "Unless the page asks for another."),
      labelled("max_seen", "Most items already seen", maxSeen, "0 shows a visitor none.")),
    section("filter", "Which items", null, filter.node),
    section(null, "Ranking", null, labelled("strategy", "Strategy", strategy), fill.node, explore.node),
    options.node,
    folded("Rules of its own", Object.keys(rules.value()).length, rules.node));
  const value = () => ({
    base: base.value,
    strategy: strategy.value,
    options: options.value(),
    fill: fill.input.checked,
    explore: explore.input.checked,
    n: numberOf(n),
    max_seen: numberOf(maxSeen),
    filter: filter.value(),
    rules: rules.value(),
  });
  return { node, value };
}
