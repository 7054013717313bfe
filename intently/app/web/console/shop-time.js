// Times on the shop's clock, whichever zone the browser is in.

const hasZone = (time) => /(Z|[+-]\d\d:\d\d)$/.test(time);

/** As a `datetime-local` field holds it. A time without a zone is on the shop's clock already. */
export function onShopClock(time, { timezone }) {
  if (!time || !hasZone(time)) return time ?? "";
  return new Date(time).toLocaleString("sv-SE", { timeZone: timezone }).replace(" ", "T").slice(0, 16);
}

const READABLE = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short", timeZone: "UTC" });
export const shopTime = (time, setup) => READABLE.format(new Date(`${onShopClock(time, setup)}Z`));
