// Times on the shop's clock, whichever zone the browser is in.

const hasZone = (time) => /(Z|[+-]\d\d:\d\d)$/.test(time);

/** As a `datetime-local` field holds it. A time without a zone is on the shop's clock already. */
export function onShopClock(time, { timezone }) {
  if (!time || !hasZone(time)) return time ?? "";
  return new Date(time).toLocaleString("sv-SE", { timeZone: timezone }).replace(" ", "T").slice(0, 16);
}

export function instantOf(time, setup) {
  if (hasZone(time)) return new Date(time);
  const asUtc = (clock) => Date.parse(`${clock}Z`);
  const corrected = (guess) => guess + asUtc(time) - asUtc(onShopClock(new Date(guess).toISOString(), setup));
  // The second step is for a guess that lands on the other side of a change of the clocks.
  return new Date(corrected(corrected(asUtc(time))));
}

const READABLE = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short", timeZone: "UTC" });
export const shopTime = (time, setup) => READABLE.format(new Date(`${onShopClock(time, setup)}Z`));
