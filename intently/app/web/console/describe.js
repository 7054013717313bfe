// Placements, rules and filters in words.

import { attributeName, conditionsOf } from "./filter-form.js";
import { BASES } from "./placement-form.js";
import { shopTime } from "./shop-time.js";
import { count, counted } from "./words.js";

const NAMED_VALUES = 5;

function anyOf(values, word) {
  const named = values.slice(0, NAMED_VALUES).map(String);
  if (values.length > named.length) named.push(`${count(values.length - named.length)} more`);
  return named.length > 1 ? `${named.slice(0, -1).join(", ")} ${word} ${named.at(-1)}` : named[0] ?? "…";
}

function conditionText({ attribute, test, values, min, max }) {
  const name = attributeName(attribute);
  if (test === "in") return `${name} is ${anyOf(values, "or")}`;
  if (test === "not") return `${name} is not ${anyOf(values, "or")}`;
  if (test === "same") return `${name} is the same as this item’s`;
  if (test === "other") return `${name} differs from this item’s`;
  if (min == null) return `${name} is at most ${max ?? "…"}`;
  return max == null ? `${name} is at least ${min}` : `${name} is between ${min} and ${max}`;
}

function filterText(filter) {
  const parts = conditionsOf(filter).map(conditionText);
  const either = filter?.$or?.map(filterText).join(", or ");
  if (either) parts.push(parts.length ? `(${either})` : either);
  return parts.join(" and ");
}

const which = ({ filter }) => (filterText(filter) ? `items whose ${filterText(filter)}` : "all items");
const DOES = {
  exclude: (rule) => `Exclude ${which(rule)}`,
  boost: (rule) => `${rule.factor < 1 ? "Lower" : "Boost"} ${which(rule)}, by a factor of ${rule.factor}`,
  pin: (rule, title) => `Pin ${title ?? rule.item_id} at place ${rule.position ?? 1}`,
  reserve: (rule) => `Reserve ${counted(rule.places, "place")} for ${which(rule)}`,
  at_most: (rule) => `Show at most ${counted(rule.places, "item")} of one ${rule.attribute}`,
};

/** `title` is that of a pin's product. */
export const ruleText = (rule, title) => DOES[rule.action](rule, title);
export const whereText = ({ placements }) => placements?.join(", ") ?? "Everywhere";
export const pagesText = ({ when }) => (when ? `On the pages of items whose ${filterText(when)}` : "");

export function datesText({ starts, ends }, setup) {
  if (starts && ends) return `${shopTime(starts, setup)} to ${shopTime(ends, setup)}`;
  if (starts) return `From ${shopTime(starts, setup)}`;
  return ends ? `Until ${shopTime(ends, setup)}` : "";
}

function ownRulesText(rules) {
  const { at_most, ...lists } = rules ?? {};
  return [
    ...Object.entries(lists).flatMap(([action, list]) => list.map((rule) => ruleText({ action, ...rule }))),
    ...Object.entries(at_most ?? {}).map(([attribute, places]) => ruleText({ action: "at_most", attribute, places })),
  ].join(". ");
}

/** What there is to say of a thing of each kind, as pairs of a heading and a text. A default has no text. */
export const FACTS = {
  rule: (rule, setup, titles) => [
    ["Does", ruleText(rule, titles.get(rule.item_id))],
    ["Where", whereText(rule)],
    ["Pages", pagesText(rule)],
    ["Dates", datesText(rule, setup)],
    ["Switched", rule.enabled === false ? "off" : ""],
  ],
  placement: (one) => [
    ["Shows", BASES[one.base ?? "for_you"]],
    ["Length", `${one.n ?? ""}`],
    ["Items", filterText(one.filter)],
    ["Strategy", one.strategy === "auto" ? "" : one.strategy ?? ""],
    ["Options", Object.entries(one.options ?? {}).map(([key, value]) => `${key} ${JSON.stringify(value).replace(/["[\]{}]/g, "")}`).join("; ")],
    ["Already seen", one.max_seen == null ? "" : `at most ${one.max_seen}`],
    ["Short lists", one.fill === false ? "not filled" : ""],
    ["New products", one.explore === false ? "no place kept" : ""],
    ["Own rules", ownRulesText(one.rules)],
    ["Arms", Object.keys(one.arms ?? {}).join(", ")],
    ["Switched", one.enabled === false ? "off" : ""],
  ],
  experiment: ({ arms }) => [["Arms", Object.keys(arms).join(", ")]],
};
