// ---- GA4

const GA4_ITEM_EVENTS = new Map([
  ["view_item", "view"],
  ["add_to_cart", "cart"],
  ["remove_from_cart", "uncart"],
  ["add_to_wishlist", "wishlist"],
  ["purchase", "purchase"],
]);
const heard = new WeakSet();

function listen(layer = (window.dataLayer ??= [])) {
  if (heard.has(layer)) return;
  heard.add(layer);
  // Consent is settled first, so that a denial also covers the events that came before it.
  const past = layer.filter((message) => {
    noteConsentMode(message);
    return !Object.values(updates).includes(false);
  });
  followConsentMode();
  past.forEach(guarded(trackGa4));

  const hear = guarded((message) => {
    noteConsentMode(message);
    followConsentMode();
    trackGa4(message);
  });
  const push = layer.push;
  layer.push = (...messages) => {
    messages.forEach(hear);
    nextTask().then(guarded(followConsentMode)); // Google's tag reads the message after us.
    return push.apply(layer, messages);
  };
}

let pageCurrency, earlierEcommerce;

/** An event's name and parameters. gtag pushes its arguments; Tag Manager's messages are objects. */
function readGa4(message) {
  if (message?.[0] === "event") return [message[1], message[2] ?? {}];
  if (message?.[0] === "set" || message?.[0] === "config") {
    const given = message[1] === "currency" ? message[2] : (message[2] ?? message[1])?.currency;
    pageCurrency = given ?? pageCurrency;
  }
  // Tag Manager lets one message give the items and a later one name the event.
  if (message?.ecommerce !== undefined) earlierEcommerce = message.event ? null : message.ecommerce;
  if (!GA4_ITEM_EVENTS.has(message?.event)) {
    return [message?.event, { ...message, ...message?.ecommerce }];
  }
  const details = { ...earlierEcommerce, ...message, ...message.ecommerce };
  earlierEcommerce = null;
  return [message.event, details];
}

function trackGa4(message) {
  const [name, details] = readGa4(message);
  const items = Object.values(details.items ?? []).filter(Boolean);
  if (GA4_ITEM_EVENTS.has(name)) {
    const amount = (given) => (given !== "" && Number(given ?? NaN) >= 0 ? +given : undefined);
    for (const item of items) {
      // GA4 needs only one of the two. Its exports are imported by the same rule.
      const item_id = [item.item_id, item.item_name].find((id) => !isBlank(id));
      if (item_id === undefined) continue;
      const fields = { item_id, price: amount(item.price), quantity: amount(item.quantity) };
      if (name === "purchase") {
        const currency = String(details.currency || item.currency || pageCurrency).toUpperCase();
        fields.currency = currency.match(/^\s*([A-Z]{3})\s*$/)?.[1];
        fields.order_id = details.transaction_id;
      }
      calls.track(GA4_ITEM_EVENTS.get(name), fields);
    }
  } else if (name === "view_item_list") {
    const value = [details, items[0]].map((one) => one?.item_list_name).find((n) => !isBlank(n));
    if (value) calls.track("navigate", { value: String(value) });
  } else if ((name === "search" || name === "view_search_results") && details.search_term) {
    calls.track("search", { value: String(details.search_term) });
  }
}

// ---- Consent Mode. It can only forbid: tracking still starts with consent(true).

const SIGNALS = ["analytics_storage", "personalization_storage"];
const updates = {}; // Whether the visitor granted each signal.
const defaults = new Map(); // Whether analytics_storage starts as granted, by region.
let googleTag;

function noteConsentMode(message) {
  if (message?.[0] !== "consent" || !message[2]) return;
  const [command, given] = [message[1], message[2]];
  if (command === "update") {
    for (const name of SIGNALS) if (given[name]) updates[name] = given[name] === "granted";
  } else if (command === "default" && given.analytics_storage) {
    defaults.set(String(given.region ?? ""), given.analytics_storage === "granted");
  }
}

function consentModeDenial() {
  const answers = (name) => [updates[name], googleTag?.entries?.[name]?.update];
  if (SIGNALS.flatMap(answers).includes(false)) return "update";
  if (answers("analytics_storage").includes(true)) return null;
  // Only Google's tag knows the visitor's region. Without it, any region's denial counts.
  const starts = googleTag?.usedDefault
    ? [googleTag.entries?.analytics_storage?.default]
    : [...defaults.values()];
  return starts.includes(false) ? "default" : null;
}

/** A default denial comes on every page, so it only pauses. The visitor's own refusal clears. */
function followConsentMode() {
  // Banners built on a Tag Manager template tell Google's tag directly, and not the data layer.
  if (!googleTag && window.google_tag_data?.ics) {
    googleTag = window.google_tag_data.ics;
    googleTag.addListener?.(SIGNALS, guarded(followConsentMode));
  }
  const now = consentModeDenial();
  if (now === denial) return;
  followCookie();
  denial = now;
  applyConsent();
  if (visitor) refreshStrips();
}
