// A line for each series, over days.

import { el } from "./parts.js";

const SVG = "http://www.w3.org/2000/svg";
export const PLOTTED = 6; // as many series as earnings.css has colours

function shape(tag, attributes, ...children) {
  const node = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

// A day is the time of its midnight in UTC, whatever the zone of the shop or of the browser.
const dayName = (time) =>
  new Date(time).toLocaleDateString("en", { day: "numeric", month: "short", timeZone: "UTC" });

/** Round values from zero that reach `most`. */
function ticks(most) {
  const power = 10 ** Math.floor(Math.log10(most / 4));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((one) => one * 4 >= most);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
}

/** Each of `series` is `{name, days}`, and each day has its `day` and the `column`'s key. */
export function dayPlot(column, series, times) {
  const [left, right, top, bottom] = [46, 352, 8, 168];
  const plotted = series.map(({ days }) => {
    const values = new Map(days.map((day) => [Date.parse(day.day), day[column.key]]));
    return times.map((time) => values.get(time) ?? null);
  });
  const marks = ticks(Math.max(...plotted.flat()) || 1);
  const x = (index) => left + (right - left) * (times.length > 1 ? index / (times.length - 1) : 0.5);
  const y = (value) => bottom - ((bottom - top) * value) / marks.at(-1);

  const grid = marks.flatMap((mark) => [
    shape("line", { class: "grid", x1: left, x2: right, y1: y(mark), y2: y(mark) }),
    shape("text", { x: left - 7, y: y(mark) + 4, "text-anchor": "end" }, column.tick(mark)),
  ]);
  const last = times.length - 1;
  const dates = [...new Set([0, Math.floor(last / 2), last])].map((index) => {
    const anchor = index === last && last ? "end" : "middle";
    return shape("text", { x: x(index), y: bottom + 18, "text-anchor": anchor }, dayName(times[index]));
  });
  const lines = plotted.map((values, number) => {
    const known = values.map((value, index) => ({ value, index })).filter(({ value }) => value != null);
    // A day without a value breaks the line.
    const steps = known.map(({ value, index }) =>
      `${values[index - 1] == null ? "M" : "L"}${x(index)} ${y(value)}`);
    const dots = known.map(({ value, index }) =>
      shape("circle", { cx: x(index), cy: y(value), r: times.length > 40 ? 1.2 : 2.2 },
        shape("title", {}, `${series[number].name}, ${dayName(times[index])}: ${column.text(value)}`)));
    return shape("g", { class: `series-${number}` }, shape("path", { d: steps.join("") }), dots);
  });
  const label = `${column.name} by day and placement`;
  return el("div", {},
    el("h3", {}, column.name),
    el("p", { class: "soft small" }, column.about),
    shape("svg", { viewBox: "0 0 360 192", role: "img", "aria-label": label }, grid, dates, lines.reverse()));
}
