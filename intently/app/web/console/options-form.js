// A strategy's options as a form. Only those that the strategy reads are shown.

import { choice, folded, labelled, numberInput, numberOf, pair, section } from "./controls.js";
import { el } from "./parts.js";
import { attributePicker } from "./pickers.js";

const DOMAINS = { buy: "Purchases", cart: "Carts", wish: "Wish lists", view: "Views", nav: "Menu entries", ctx: "Searches and preferences" };
const ITEM_DOMAINS = ["buy", "cart", "wish", "view"];
const READ_BY = {
  features: /\+fm$|^contentpop/, p: /\+fm$|^cooccur/, profile: /\+fm$/, k: /^(knn|fch)/,
  domain: /^knn/, d_rec: /^(knn|fch)/, weights: /^fch/, priority: /^fch\*/,
};

function number(key, label, given, limits) {
  const input = numberInput(given, { placeholder: "Default", ...limits });
  return { node: labelled(key, label, input), value: () => numberOf(input) };
}

function oneOf(key, label, given, options) {
  const select = choice([["", "Default"], ...options], given);
  return { node: labelled(key, label, select), value: () => select.value || undefined };
}

/** A number for each domain. `gather` turns those that are filled in into the option. */
function byDomain(key, legend, hint, given, limits, gather) {
  const parts = Object.entries(DOMAINS).map(([name, label]) => [name, number(name, label, given(name), limits)]);
  function value() {
    const filled = parts.map(([name, part]) => [name, part.value()]).filter(([, typed]) => typed !== undefined);
    return filled.length ? gather(filled) : undefined;
  }
  return { node: section(key, legend, hint, pair(parts.map(([, part]) => part.node))), value };
}

const levelsOf = (filled) => [...Map.groupBy(filled.toSorted((a, b) => a[1] - b[1]), ([, level]) => level).values()]
  .map((level) => level.map(([name]) => name));

/** Returns `{node, value(), showFor(strategy)}`. The value is undefined if nothing is set. */
export function optionFields(setup, given) {
  const { features, p, profile, k, domain, d_rec, weights, priority, ...others } = given ?? {};
  const compared = attributePicker(setup, features);
  const domains = Object.entries(DOMAINS);
  const parts = Object.entries({
    features: {
      node: labelled("features", "Attributes to compare", compared.node, "By default, category and brand."),
      value: () => (compared.value().length ? compared.value() : undefined),
    },
    p: number("p", "Earlier sessions that count", p, { min: 0, max: 500 }),
    profile: oneOf("profile", "Interests come from", profile, [["context", "Recent sessions"], ["history", "The whole history"]]),
    k: number("k", "Similar visits to learn from", k, { min: 1, max: 1000 }),
    domain: oneOf("domain", "Compare visits by", domain, domains),
    d_rec: oneOf("d_rec", "Recommend from their", d_rec, domains.filter(([name]) => ITEM_DOMAINS.includes(name))),
    weights: byDomain("weights", "Weights", null, (name) => weights?.[name], { min: 0, max: 1000, step: "any" }, Object.fromEntries),
    priority: byDomain("priority", "Priority", "Level 1 is tried first. Once one is filled in, those without a level are not used.",
      (name) => (priority ?? []).findIndex((level) => level.includes(name)) + 1 || null, { min: 1, max: 6 }, levelsOf),
  });

  function showFor(strategy) {
    for (const [key, part] of parts) part.node.hidden = !READ_BY[key].test(strategy) && part.value() === undefined;
    node.hidden = parts.every(([, part]) => part.node.hidden);
  }

  function value() {
    const set = [...Object.entries(others), ...parts.map(([key, part]) => [key, part.value()])].filter(([, one]) => one != null);
    return set.length ? Object.fromEntries(set) : undefined;
  }

  const node = el("div", { "data-field": "options" }, folded("The strategy’s options", value(), parts.map(([, part]) => part.node)));
  return { node, value, showFor };
}
