// What the lists earn: figures by placement, plots by day, and each split test with its verdict.

import { keepFresh } from "./actions.js";
import { api } from "./api.js";
import { el, fill, prose, table } from "./parts.js";

const SVG = "http://www.w3.org/2000/svg";
const PERIODS = [7, 30, 90, 365];
const REFRESH_SECONDS = 10; // the report is costly, and the worker adds to it once a minute
const DAY_MS = 86_400_000;
const PLOTTED = 6; // as many as earnings.css has colours

function shape(tag, attributes, ...children) {
  const node = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

function formatter(options) {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => (value == null ? "–" : format(value));
}
const count = formatter();
const percent = formatter({ style: "percent", minimumFractionDigits: 1 });
const dayName = (time) =>
  new Date(time).toLocaleDateString("en", { day: "numeric", month: "short", timeZone: "UTC" });

/** The columns of the table. Those with a `tick` are plotted too. */
function columnsOf(currency) {
  const unit = currency ? { style: "currency", currency } : {};
  const money = formatter({ ...unit, minimumFractionDigits: 2, maximumFractionDigits: 2 });
  const share = formatter({ style: "percent", maximumFractionDigits: 2 });
  const short = formatter({ ...unit, notation: "compact", maximumSignificantDigits: 3 });
  return [
    { key: "served", name: "Served", text: count },
    { key: "shown", name: "Shown", text: count },
    { key: "clicks", name: "Clicks", text: count },
    { key: "click_rate", name: "Click rate", text: percent, tick: share, about: "Clicks for each list shown" },
    { key: "conversion", name: "Conversion", text: percent, tick: share, about: "Clicks that led to a purchase" },
    { key: "revenue", name: "Revenue", text: money, tick: short, about: "Bought within 7 days of a click" },
  ];
}

const figures = (columns) => columns.map(({ name }) => `${name}:number`);

// ---- Plots

/** Round values from zero that reach `most`. */
function ticks(most) {
  const power = 10 ** Math.floor(Math.log10(most / 4));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((one) => one * 4 >= most);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
}

function plot(column, placements, times) {
  const [left, right, top, bottom] = [46, 352, 8, 168];
  const series = placements.map(({ days }) => {
    const values = new Map(days.map((day) => [Date.parse(day.day), day[column.key]]));
    return times.map((time) => values.get(time) ?? null);
  });
  const marks = ticks(Math.max(...series.flat()) || 1);
  const x = (index) => left + (right - left) * (times.length > 1 ? index / (times.length - 1) : 0.5);
  const y = (value) => bottom - ((bottom - top) * value) / marks.at(-1);

  const grid = marks.flatMap((mark) => [
    shape("line", { class: "rule", x1: left, x2: right, y1: y(mark), y2: y(mark) }),
    shape("text", { x: left - 7, y: y(mark) + 4, "text-anchor": "end" }, column.tick(mark)),
  ]);
  const last = times.length - 1;
  const dates = [...new Set([0, Math.floor(last / 2), last])].map((index) => {
    const anchor = index === last && last ? "end" : "middle";
    return shape("text", { x: x(index), y: bottom + 18, "text-anchor": anchor }, dayName(times[index]));
  });
  const lines = series.map((values, number) => {
    const known = values.map((value, index) => ({ value, index })).filter(({ value }) => value != null);
    // A day without a value breaks the line.
    const steps = known.map(({ value, index }) =>
      `${values[index - 1] == null ? "M" : "L"}${x(index)} ${y(value)}`);
    const dots = known.map(({ value, index }) =>
      shape("circle", { cx: x(index), cy: y(value), r: times.length > 40 ? 1.2 : 2.2 },
        shape("title", {}, `${placements[number].placement}, ${dayName(times[index])}: ${column.text(value)}`)));
    return shape("g", { class: `series-${number}` }, shape("path", { d: steps.join("") }), dots);
  });
  const label = `${column.name} by day and placement`;
  return el("div", {},
    el("h3", {}, column.name),
    el("p", { class: "soft small" }, column.about),
    shape("svg", { viewBox: "0 0 360 192", role: "img", "aria-label": label }, grid, dates, lines.reverse()));
}

function byPlacement(report, columns) {
  const plotted = report.placements.slice(0, PLOTTED);
  const first = Math.min(...plotted.flatMap(({ days }) => days.map(({ day }) => Date.parse(day))));
  const length = (Date.parse(report.last_day) - first) / DAY_MS + 1;
  const times = Array.from({ length }, (_, index) => first + index * DAY_MS);
  const named = (one, index) =>
    el("span", { class: index < PLOTTED ? `key series-${index}` : "key" }, one.placement);
  const cells = (one) => columns.map(({ key, text }) => text(one[key]));
  const rows = report.placements.map((one, index) => [named(one, index), ...cells(one)]);
  if (rows.length > 1) rows.push(["All", ...cells(report)].map((text) => el("b", {}, text)));
  return el("section", { class: "card" },
    el("h2", {}, "By placement"),
    el("div", { class: "plots" },
      columns.filter(({ tick }) => tick).map((column) => plot(column, plotted, times))),
    table("Placements", ["Placement", ...figures(columns)], rows),
    el("p", { class: "soft small" },
      "A click or purchase counts on the day of its list, in UTC, so the last days are still growing. ",
      "Some of these sales would have come without a list: a split test shows what a strategy adds."));
}

// ---- Split tests

function measure(arms, key, name, text) {
  const estimates = arms.map((arm) => arm.per_visitor[key]);
  const all = estimates.flatMap(({ value, interval }) => interval ?? [value]);
  const [least, most] = [Math.min(...all), Math.max(...all)];
  const x = (value) => `${most > least ? 3 + (94 * (value - least)) / (most - least) : 50}%`;
  const rows = estimates.map(({ value, interval, difference }, index) => {
    const [low, high] = difference ?? [0, 0];
    const [tone, word] = low > 0 ? ["good", "Higher"] : high < 0 ? ["bad", "Lower"] : ["", "Noise"];
    const control = x(estimates[0].value);
    return el("div", { class: `estimate ${tone}` },
      el("span", {}, arms[index].arm),
      shape("svg", { "aria-hidden": "true" },
        shape("line", { class: "control", x1: control, x2: control, y1: 0, y2: "100%" }),
        interval && shape("line", { class: "range", x1: x(interval[0]), x2: x(interval[1]), y1: "50%", y2: "50%" }),
        shape("circle", { cx: x(value), cy: "50%", r: 4.5 })),
      el("span", { class: "number" },
        el("b", {}, text(value)),
        el("small", { class: "soft" }, interval ? interval.map(text).join(" to ") : "too few yet")),
      index ? el("span", { class: "badge" }, word) : el("span", { class: "soft small" }, "Control"));
  });
  return el("div", {}, el("h3", {}, name), rows);
}

function splitTest({ placement, test: { arms, winner, verdict } }, columns) {
  const money = columns.at(-1).text;
  const rows = arms.map((arm) => [
    [arm.arm, " ", el("code", { class: "soft" }, arm.strategy)],
    count(arm.visitors),
    ...columns.map(({ key, text }) => text(arm[key])),
  ]);
  return el("section", { class: "card split" },
    el("div", { class: "row" },
      el("h2", {}, `Split test: ${placement}`),
      el("span", { class: winner ? "badge good" : "badge" }, winner ? `Winner: ${winner}` : "No winner yet")),
    el("p", { class: "notice" }, prose(verdict)),
    el("div", { class: "columns" },
      measure(arms, "spent", "Spent in the whole shop, per visitor", money),
      measure(arms, "ordered", "Visitors who ordered anything", percent),
      measure(arms, "credited", "Spent through this list, per visitor", money),
      measure(arms, "clicked", "Visitors who clicked this list", percent)),
    table("Arms", ["Arm", "Visitors:number", ...figures(columns)], rows),
    el("p", { class: "soft small" },
      "Intervals are by visitor, over the test’s last 29 days, and hold however often you look. ",
      "Only what visitors buy in the whole shop makes a winner."));
}

function sections(report) {
  const columns = columnsOf(report.currency);
  const nothing = el("p", { class: "notice" },
    "No list was served in these days. A new one shows here after the worker’s next round, within about a minute.");
  return [
    report.served ? byPlacement(report, columns) : nothing,
    ...report.placements.filter(({ test }) => test).map((one) => splitTest(one, columns)),
  ];
}

export function showEarnings(panel) {
  const period = el("select", { "aria-label": "Period" },
    PERIODS.map((days) => new Option(`Last ${days} days`, days, false, days === 30)));
  const body = el("div", { class: "stack earnings" });
  panel.firstElementChild.append(period);
  panel.append(body);
  const load = () => api(`v1/earnings?days=${period.value}`);
  const refresh = keepFresh(panel, load, (report) => fill(body, sections(report)), REFRESH_SECONDS);
  period.addEventListener("change", refresh);
}
