// What the lists earn on any days: totals, plots, and tables by placement, rule, product and day.

import { attempt, button, keepFresh } from "./actions.js";
import { api, download } from "./api.js";
import { PLOTTED, dayPlot } from "./day-plot.js";
import { address, aside, card, el, empty, field, fill, notice, row, soft, table, thing } from "./parts.js";

const REFRESH_SECONDS = 10; // the report is costly, and the worker adds to it once a minute
const DAY_MS = 86_400_000;

// ---- Dates. A day is the time of its midnight in UTC.

const written = (day) => new Date(day).toISOString().slice(0, 10);
const monthStart = (day, months = 0) => Date.UTC(new Date(day).getUTCFullYear(), new Date(day).getUTCMonth() + months);
const lastDays = (days) => (today) => [today - (days - 1) * DAY_MS, today];
const OWN_DATES = "Other dates";
const PERIODS = {
  "Today": lastDays(1),
  "Yesterday": (today) => [today - DAY_MS, today - DAY_MS],
  "Last 7 days": lastDays(7),
  "Last 30 days": lastDays(30),
  "Last 90 days": lastDays(90),
  "Last 365 days": lastDays(365),
  "This month": (today) => [monthStart(today), today],
  "Last month": (today) => [monthStart(today, -1), monthStart(today) - DAY_MS],
};

function todayIn(timeZone) {
  const parts = new Intl.DateTimeFormat("en", { timeZone }).formatToParts();
  const { year, month, day } = Object.fromEntries(parts.map(({ type, value }) => [type, value]));
  return Date.UTC(year, month - 1, day);
}

// ---- Figures

function formatter(options) {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => (value == null ? "–" : format(value));
}
const count = formatter();
const percent = formatter({ style: "percent", minimumFractionDigits: 1 });
const share = formatter({ style: "percent", maximumFractionDigits: 2 });
const unit = (currency) => (currency ? { style: "currency", currency } : {});
const money = (currency) => formatter(currency ? unit(currency) : { minimumFractionDigits: 2 });

/** A line for each currency: they are never added up. */
function amounts(one, key, currency) {
  const some = one.revenues.filter((its) => its[key]);
  return (some.length ? some : [{ currency, [key]: 0 }]).map((its) => el("div", {}, money(its.currency)(its[key])));
}

const COLUMNS = {
  served: ["Served", (one) => count(one.served)],
  shown: ["Shown", (one) => count(one.shown)],
  clicks: ["Clicks", (one) => count(one.clicks)],
  click_rate: ["Click rate", (one) => percent(one.click_rate)],
  bought: ["Bought", (one) => count(one.bought)],
  conversion: ["Conversion", (one) => percent(one.conversion)],
  refunded: ["Refunded", (one, currency) => amounts(one, "refunded", currency)],
  revenue: ["Revenue", (one, currency) => amounts(one, "revenue", currency)],
};
const OF_SALES = ["clicks", "bought", "conversion", "refunded", "revenue"];

const seriesName = (name, index) => el("span", { class: index < PLOTTED ? `key series-${index}` : "key" }, name);

const TABLES = {
  placement: {
    title: "Placement",
    rows: (report) => report.placements,
    columns: Object.keys(COLUMNS),
    name: (one, index) => [
      seriesName(one.placement, index),
      one.test && [" ", el("a", { href: "#experiments", class: "small", "data-focus": `test ${one.placement}` }, "in a test")],
    ],
    note: () => "Some of these sales would have come without a list. An experiment with a holdout shows what the lists add.",
  },
  rule: {
    title: "Rule",
    rows: (report) => report.rules,
    columns: ["served", ...OF_SALES],
    name: (one) => el("bdi", {}, one.rule),
    none: "No rule put an item forward on these days.",
    note: () => "A rule is credited with the items that it pinned, boosted or reserved a place for. " +
      "Two rules on one item are both credited, so the rows do not add up.",
  },
  product: {
    title: "Product",
    rows: (report) => report.products,
    columns: OF_SALES,
    name: (one) => el("a", { href: address("catalog", one.item_id), "data-focus": `item ${one.item_id}` }, thing(one)),
    none: "No product was clicked on these days.",
    note: ({ products, product_count }) => product_count > products.length &&
      `The first ${count(products.length)} of ${count(product_count)} products. The export has them all.`,
  },
  day: {
    title: "Day",
    rows: (report) => [...report.days].reverse(),
    columns: Object.keys(COLUMNS),
    name: (one) => el("time", {}, one.day),
    note: () => "A click, a purchase and a refund count on the day of their list.",
  },
};

function tiles(report) {
  const tile = (key, about) => el("div", { class: "card" },
    el("span", { class: "soft small" }, COLUMNS[key][0]),
    el("div", { class: "figure" }, COLUMNS[key][1](report, report.currency)),
    aside(about));
  return el("div", { class: "tiles" },
    tile("revenue", "after refunds"),
    tile("bought", `${percent(report.conversion)} of clicks`),
    tile("clicks", `on ${count(report.shown)} lists shown`),
    tile("refunded", "taken off the revenue"));
}

function plots(report) {
  const series = report.placements.slice(0, PLOTTED).map(({ placement, days }) => ({ name: placement, days }));
  const [first, last] = [report.days[0], report.days.at(-1)].map(({ day }) => Date.parse(day));
  const times = Array.from({ length: (last - first) / DAY_MS + 1 }, (_, index) => first + index * DAY_MS);
  const { currency } = report;
  const short = formatter({ ...unit(currency), notation: "compact", maximumSignificantDigits: 3 });
  const columns = [
    { key: "revenue", name: "Revenue", text: money(currency), tick: short, about: `Bought within 7 days of a click${currency ? `, in ${currency}` : ""}` },
    { key: "click_rate", name: "Click rate", text: percent, tick: share, about: "Clicks for each list shown" },
    { key: "conversion", name: "Conversion", text: percent, tick: share, about: "Clicks that led to a purchase" },
  ];
  return card("Day by day",
    el("div", { class: "plots" }, columns.map((column) => dayPlot(column, series, times))),
    row(series.map(({ name }, index) => seriesName(name, index))),
    aside(`Days are in ${report.timezone}. A sale counts on the day of its list, so the last two weeks can still grow.`));
}

function figures(report, { title, rows, columns, name, none, note }) {
  const cells = (one) => columns.map((key) => COLUMNS[key][1](one, report.currency));
  const lines = rows(report).map((one, index) => [name(one, index), ...cells(one)]);
  if (!lines.length) return soft(none);
  const heads = [title, ...columns.map((key) => `${COLUMNS[key][0]}:number`)];
  return [table(`Earnings by ${title.toLowerCase()}`, heads, lines), note(report) && aside(note(report))];
}

// ---- The panel

export function showEarnings(panel, setup) {
  const period = el("select", {},
    [...Object.keys(PERIODS), OWN_DATES].map((name) => new Option(name, name, false, name === "Last 30 days")));
  const [first, last] = [0, 1].map(() => el("input", { type: "date", min: "1970-01-01", max: "9999-12-31" }));
  const currency = el("select");
  const currencyField = field("Plot and sort by", currency);
  currencyField.hidden = true;
  let report;
  let by = "placement";

  function query() {
    // Set anew each time, so that a page that stays open follows the date.
    const preset = PERIODS[period.value]?.(todayIn(setup.timezone));
    if (preset) [first.value, last.value] = preset.map(written);
    const given = { first_day: first.value, last_day: last.value, currency: currency.value };
    return new URLSearchParams(Object.entries(given).filter(([, value]) => value));
  }

  const tabs = Object.entries(TABLES).map(([key, { title }]) =>
    button(title, () => {
      by = key;
      show();
    }, { "data-by": key }));
  const problems = el("div", { class: "stack" });
  const save = button("Export CSV", attempt(problems, () =>
    download(`v1/earnings.csv?by=${by}&${query()}`, `earnings-by-${by}-${report.first_day}-to-${report.last_day}.csv`)));
  const [summary, shown] = [0, 1].map(() => el("div", { class: "stack" }));
  const details = el("section", { class: "card", "aria-label": "Figures", hidden: true },
    el("div", { class: "row switch" }, el("div", { role: "group", "aria-label": "Show earnings by" }, tabs), save),
    problems, shown);

  function show() {
    const named = [...new Set([report.currency, ...report.revenues.map((one) => one.currency)])].filter(Boolean).sort();
    currencyField.hidden = named.length < 2;
    if (named.join() !== [...currency.options].map(({ value }) => value).join()) {
      currency.replaceChildren(...named.map((code) => new Option(code, code, false, code === report.currency)));
    }
    for (const tab of tabs) tab.setAttribute("aria-pressed", tab.dataset.by === by);
    details.hidden = !report.days.length;
    if (details.hidden) {
      return fill(summary, empty("No list was served on these days",
        "A new one shows here after the worker’s next round, within about a minute."));
    }
    const unnamed = report.currency && report.revenues.some((one) => !one.currency);
    fill(summary,
      tiles(report),
      unnamed && notice("warn", "Some orders name no currency, and are shown apart. The setting “currency” says what they are in."),
      plots(report));
    fill(shown, figures(report, TABLES[by]));
  }

  const dates = el("div", { class: "fields" },
    field("Period", period), field("From", first), field("To", last), currencyField);
  panel.append(el("div", { class: "stack earnings" }, dates, summary, details));
  async function load() {
    const asked = query();
    if (last.value && first.value > last.value) throw new Error("“From” is after “To”.");
    return api(`v1/earnings?${asked}`);
  }
  const refresh = keepFresh(panel, load, (fresh) => {
    report = fresh;
    show();
  }, REFRESH_SECONDS);
  dates.addEventListener("change", ({ target }) => {
    if (target.type === "date") period.value = OWN_DATES;
    // A year that is half typed is before `min`.
    if (first.validity.valid && last.validity.valid) refresh();
  });
}
