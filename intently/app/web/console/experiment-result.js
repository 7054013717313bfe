// An experiment's figures, with their intervals drawn.

import { aside, badge, card, el, table } from "./parts.js";
import { count } from "./words.js";

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter(Boolean));
  return node;
}

const format = (options) => new Intl.NumberFormat("en", options).format;
const percent = format({ style: "percent", minimumFractionDigits: 1 });
const money = (currency, digits = 2, more = {}) => format({
  ...(currency && { style: "currency", currency }), minimumFractionDigits: digits, maximumFractionDigits: digits, ...more,
});
const signOf = (interval) => (interval ? (interval[0] > 0) - (interval[1] < 0) : 0);

/** What each arm that is compared with a holdout adds. */
export const additions = ({ added, currency }) => added.map(({ arm, visitors, spent, ordered }) => {
  const signed = { signDisplay: "exceptZero" };
  const tile = (name, { value, interval }, times, text) =>
    el("div", { class: `gain ${["bad", "", "good"][signOf(interval) + 1]}` },
      aside(name),
      el("b", {}, interval ? text(value * times) : "Too little data"),
      interval && aside(interval.map((end) => text(end * times)).join(" to "), !signOf(interval) && ", so it may be nothing"));
  return card(`What “${arm}” adds over no list`, el("div", { class: "gains" },
    tile("Revenue for every 1,000 visitors", spent, 1000, money(currency, 0, signed)),
    tile("Buyers for every 1,000 visitors", ordered, 1000, money(null, 1, signed)),
    tile(`Revenue from its ${count(visitors)} visitors`, spent, visitors, money(currency, 0, signed))));
});

function measure(name, arms, estimateOf, text, control) {
  const estimates = arms.map(estimateOf);
  const all = estimates.flatMap(({ value, interval }) => interval ?? [value]);
  const [least, most] = [Math.min(...all), Math.max(...all)];
  const x = (value) => `${most > least ? 3 + (94 * (value - least)) / (most - least) : 50}%`;
  const rows = estimates.map(({ value, interval, difference }, at) => {
    const [tone, word] = [["bad", "Lower"], ["", "Noise"], ["good", "Higher"]][signOf(difference) + 1];
    const base = x(estimates[0].value);
    return el("div", { class: `interval ${tone}` },
      el("bdi", {}, arms[at].arm),
      shape("svg", { "aria-hidden": "true" },
        shape("line", { class: "base", x1: base, x2: base, y1: 0, y2: "100%" }),
        interval && shape("line", { class: "reach", x1: x(interval[0]), x2: x(interval[1]), y1: "50%", y2: "50%" }),
        shape("circle", { cx: x(value), cy: "50%", r: 4.5 })),
      el("span", { class: "number" },
        el("b", {}, text(value)),
        el("small", { class: "soft" }, interval ? interval.map(text).join(" to ") : "too little data")),
      arms[at] === control ? el("span", { class: "soft small" }, "Control") : difference ? badge(word) : el("span"));
  });
  return el("div", { role: "group", "aria-label": name }, el("h3", {}, name), rows);
}

export function measures({ arms: given, result: { arms, currency } }) {
  const showing = arms.filter(({ arm }) => !given[arm].holdout);
  const one = (name, some, estimateOf, text) => some.length > 1 && measure(name, some, estimateOf, text, arms[0]);
  return el("div", { class: "columns" },
    one("Spent in the whole shop", arms, (arm) => arm.per_visitor.spent, money(currency)),
    one("Ordered anything", arms, (arm) => arm.per_visitor.ordered, percent),
    one("Spent through this list", showing, (arm) => arm.per_visitor.credited, money(currency)),
    one("Clicked this list", showing, (arm) => arm.per_visitor.clicked, percent),
    Object.keys(arms[0].other_currencies).map((code) =>
      one(`Spent in ${code || "no named currency"}`, arms, (arm) => arm.other_currencies[code].spent, money(code))));
}

export const armsTable = ({ arms }) => table("Figures by arm",
  ["Arm", "Visitors:number", "Lists:number", "Clicks:number", "Click rate:number", "Credited revenue:number"],
  arms.map((arm) => [
    arm.arm, count(arm.visitors), count(arm.served), count(arm.clicks), arm.click_rate == null ? "–" : percent(arm.click_rate),
    arm.revenues.map(({ currency, revenue }) => money(currency)(revenue)).join(" and ") || "–",
  ]));
