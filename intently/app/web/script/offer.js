// ---- What a card says of an item, and how it adds one to the cart, whoever wrote its markup.

// A strip's `text-…` attributes, or the script's options of those names, replace these.
const TEXTS = {
  sale: "Sale",
  reduced: "Was {regular_price}, now {price}",
  add: "Add to cart",
  options: "Select options",
  previous: "Previous products",
  next: "Next products",
};
const CARD_FIELDS = [
  "title", "price", "regular_price", "currency", "url", "image_url", "has_variants",
];
// Names that `offerOf` works out, and so the service is not asked for.
const COMPUTED = ["item_id", "score", "reason", "on_sale", "percent"];
const PLACEHOLDER = /\{([\p{L}_][\p{L}\p{N}_-]*)\}/gu;
const CONDITION = /data-(?:if|unless)="([^"]+)"/g;

/** How the shop wants this strip's cards. The script's options hold for every strip. */
function lookOf(strip) {
  const setting = (name) => strip.getAttribute(name)?.trim() ?? option(name);
  const language = languageOf(strip);
  const texts = { ...TEXTS };
  // A badge that needs no translation is better than an English one.
  if (language && !/^en\b/.test(language)) texts.sale = "−{percent}";
  for (const name in TEXTS) texts[name] = setting(`text-${name}`) || texts[name];
  return {
    language,
    texts,
    currency: setting("currency"),
    addToCart: setting("add-to-cart"),
    isCarousel: setting("layout") === "carousel",
  };
}

function languageOf(element) {
  const given = element.closest("[lang]")?.lang ?? document.documentElement.lang;
  try {
    return Intl.getCanonicalLocales(given.replace("_", "-"))[0];
  } catch {
    return undefined; // It is no standard code, so the browser's language counts.
  }
}

/** The catalog fields that cards need, with those that a template and an address pattern name. */
function fieldsFor(...texts) {
  const found = texts.flatMap((text) => [...text.matchAll(PLACEHOLDER), ...text.matchAll(CONDITION)]);
  const named = found.map(([, name]) => name).filter((name) => !COMPUTED.includes(name));
  return [...new Set([...CARD_FIELDS, ...named])];
}

function money(amount, currency, language) {
  try {
    const style = currency ? { style: "currency", currency } : { minimumFractionDigits: 2 };
    return amount.toLocaleString(language, style);
  } catch {
    return `${amount} ${currency}`; // The currency is no standard code.
  }
}

/** Rounded down, since a shop may not promise more than it gives. */
function percentOff({ price, regular_price }, language) {
  const style = { style: "percent", maximumSignificantDigits: 2, roundingMode: "trunc" };
  return (1 - price / regular_price + 1e-9).toLocaleString(language, style);
}

/** The item with its `values`: its fields and the computed ones, as they are shown. */
function offerOf(item, listId, look) {
  const priced = (amount) => money(amount, item.currency || look.currency, look.language);
  const onSale = item.price != null && item.regular_price > item.price;
  const values = {
    __proto__: null,
    ...item,
    title: item.title || item.item_id,
    price: item.price != null ? priced(item.price) : null,
    regular_price: onSale ? priced(item.regular_price) : null,
    percent: onSale ? percentOff(item, look.language) : null,
    on_sale: onSale,
    reason: item.reason?.text,
  };
  return { item, listId, look, values, canAdd: item.has_variants === false };
}

const asText = (value) => [value ?? ""].flat().join(", ");
const filled = (text, values) => text.replace(PLACEHOLDER, (_, name) => asText(values[name]));

function webAddress(given, base = document.baseURI) {
  try {
    const url = new URL(given, base);
    return given && /^https?:$/.test(url.protocol) ? url.href : undefined;
  } catch {
    return undefined;
  }
}

/** A value that begins the pattern is an address itself; any other is escaped as a part of one.
 * There is no address if a value is missing, or if the result is not http or https. */
function filledAddress(pattern, values) {
  let whole = true;
  const address = pattern.trim().replace(PLACEHOLDER, (_, name, place) => {
    const value = asText(values[name]);
    whole &&= value !== "";
    return place ? encodeURIComponent(value) : value;
  });
  return whole ? webAddress(address) : undefined;
}

/** The address that adds the item to the cart, if the shop has given a pattern. */
function addingAddress({ look: { addToCart }, values }) {
  const address = addToCart && addToCart !== "event" && filledAddress(addToCart, values);
  if (!address || !addToCart.startsWith("?")) return address || undefined;
  // The page's own query may be what names it, as in WordPress's `?p=12`.
  const page = Object.assign(new URL(location.href), { hash: "" });
  new URL(address).searchParams.forEach((value, name) => page.searchParams.set(name, value));
  return page.href;
}

/** Credits a click to the list and tells the page, which may add the item in place of the link. */
function addsToCart(control, { item, listId }, address) {
  const announce = () => {
    trackAddition(item.item_id, listId);
    const detail = { ...item, recommendation_id: listId };
    const passing = { bubbles: true, composed: true, cancelable: true, detail };
    return control.dispatchEvent(new CustomEvent("intently:add-to-cart", passing));
  };
  const isLink = control.localName === "a";
  if (isLink && address) control.href = address;
  if (isLink) control.relList.add("nofollow"); // Or crawlers and prefetching would fill carts.
  control.addEventListener("click", (click) => {
    const unhandled = announce();
    // A button inside the card's link must not also open the product.
    if (!unhandled || control.parentElement?.closest("a[href]")) click.preventDefault();
    if (unhandled && address && !isLink) location.assign(address);
  });
  control.addEventListener("auxclick", ({ button }) => {
    if (button === 1 && control.href) trackAddition(item.item_id, listId);
  });
}
