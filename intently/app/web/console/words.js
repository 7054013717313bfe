// Numbers and times as people read them. A time is ISO 8601 text, or microseconds since 1970.

import { el } from "./parts.js";

export const count = new Intl.NumberFormat("en").format;
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const toDate = (time) => new Date(typeof time === "number" ? time / 1000 : time);

const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const UNITS = [["day", 86_400], ["hour", 3600], ["minute", 60], ["second", 1]];

/** In the browser's zone, and without the date if that is today's. */
export function moment(time) {
  const date = toDate(time);
  const day = DAY.format(date) === DAY.format(new Date()) ? "" : `${DAY.format(date)}, `;
  const iso = date.toISOString();
  return el("time", { datetime: iso, title: iso }, day + CLOCK.format(date));
}

export function duration(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? UNITS.at(-1);
  return counted(Math.max(0, Math.floor(seconds / size)), unit);
}

/** `now` is the server's, since this browser's clock may be wrong. */
export function ago(time, now) {
  const seconds = (toDate(now) - toDate(time)) / 1000;
  return seconds < 5 ? "Just now" : `${duration(seconds)} ago`;
}
