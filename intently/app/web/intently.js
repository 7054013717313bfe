// Intently for a shop's pages: consent, events, lists and strips. See docs/integrate/script.md.
(() => {
  "use strict";
  const TAG = "intently-recommendations";
  if (customElements.get(TAG)) return;

  const script = document.currentScript;
  const COOKIE = "intently_visitor";
  const YEAR_SECONDS = 365 * 24 * 3600;
  const TIMEOUT_MS = 5000;
  // The service dates an event by its arrival, so an older one would land in the wrong session.
  const KEEP_MS = 30 * 60 * 1000;
  const MAX_QUEUED = 500;
  const BATCH = 50; // A beacon carries at most 64 kB.
  const MAX_QUERY = 1000; // The service refuses more characters.

  const warn = (problem) => console.warn("Intently:", problem);
  const nextTask = () => new Promise((resolve) => setTimeout(resolve));
  // Text cut in the middle of an emoji is no valid Unicode, and the service would refuse it all.
  const toJson = (body) => JSON.stringify(body, (_, value) => value?.toWellFormed?.() ?? value);
  const randomHex = () =>
    Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) =>
      byte.toString(16).padStart(2, "0"),
    ).join("");

  // Tag managers strip a script's attributes, so an option may also be in its address.
  const option = (name) =>
    (script.getAttribute(`data-${name}`) || new URL(script.src).searchParams.get(name) || "").trim();

  // ---- The service

  const KEY = option("key");
  if (!KEY) warn("The public key is missing. Load the script as intently.js?key=YOUR_PUBLIC_KEY.");

  // With the key in the address and a body of plain text, browsers need no preflight.
  const address = (route) => new URL(`v1/${route}?key=${encodeURIComponent(KEY)}`, script.src);

  /** Never rejects. `refused` lists the fields at fault, if asking again would not help. */
  async function post(route, body) {
    try {
      const response = await fetch(address(route), {
        method: "POST",
        body: toJson(body),
        credentials: "omit",
        referrerPolicy: "no-referrer",
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      const reply = await response.json();
      if (response.ok) return { reply };
      if (response.status >= 500 || [408, 429].includes(response.status)) return {};
      warn(reply.detail);
      return { refused: (reply.errors ?? []).map((error) => error.field) };
    } catch {
      return {};
    }
  }

  // ---- The cookie. It exists only with consent, and so remembers it.

  // A browser keeps a separate cookie for each of these; "" stands for this host alone.
  const labels = location.hostname.split(".");
  const SCOPES = ["", ...labels.slice(0, -1).map((_, start) => labels.slice(start).join("."))];
  let scope = option("cookie-domain").toLowerCase().replace(/^\./, "");

  function cookies() {
    const ours = new RegExp(`(?:^|; )${COOKIE}=(anon_[0-9a-f]{32})(?=;|$)`, "g");
    return Array.from(document.cookie.matchAll(ours), (found) => found[1]);
  }

  const cookie = () => cookies()[0] ?? null;

  function writeCookie(id, domain) {
    const parts = [`${COOKIE}=${id ?? ""}`, `Max-Age=${id ? YEAR_SECONDS : 0}`, "Path=/"];
    if (domain) parts.push(`Domain=${domain}`);
    if (location.protocol === "https:") parts.push("Secure");
    document.cookie = [...parts, "SameSite=Lax"].join("; ");
  }

  function dropOtherCookies() {
    SCOPES.filter((other) => other !== scope).forEach((other) => writeCookie(null, other));
  }

  /** Leaves one cookie with this id, or none for null, whatever cookie domain the shop had before. */
  function setCookie(id) {
    writeCookie(id, scope);
    if (cookies().join() !== (id ?? "")) dropOtherCookies();
    if (id && scope && !cookie()) {
      warn(`This page cannot set a cookie for ${scope}, so the cookie is for this host alone.`);
      scope = "";
      setCookie(id);
    }
  }

  // Move an earlier cookie to the shared domain, where other subdomains can clear it.
  if (scope && SCOPES.includes(scope) && cookie()) {
    const earlier = cookie();
    dropOtherCookies();
    if (!cookie()) setCookie(earlier);
  }

  // ---- The visitor

  let visitor = cookie();
  let token;
  let consented; // The latest answer on this page: true, false, or undefined before any.
  let denial = null; // Consent Mode's: "default" until the visitor answers, "update" if they refuse.
  let era = 0; // Grows when the visitor changes, so that replies meant for the last are dropped.

  /** Follows the cookie, which another tab or the shop's server may have changed. */
  function followCookie() {
    const [before, now] = [visitor, cookie()];
    if (now === before) return;
    visitor = now;
    // Another tab's answer outdates this page's.
    if (now) consented ||= undefined;
    else if (denial !== "update") consented = false;
    if (before) forget();
    else keepQueue(queue);
    refreshStrips();
  }

  /** The id that requests may name, or null. */
  function visitorId() {
    followCookie();
    return denial ? null : visitor;
  }

  function forget() {
    token = undefined;
    held = held?.filter(({ action }) => action !== identify);
    keepQueue([]);
    save("localStorage", []);
    clearStrips();
  }

  function consent(given) {
    followCookie();
    consented = given === true;
    applyConsent();
  }

  function applyConsent() {
    const refused = consented === false || denial === "update";
    if (refused) setCookie(null);
    else if (consented) setCookie(visitor ?? `anon_${randomHex()}`);
    followCookie();
    keepQueue(refused ? [] : queue);
    if (visitorId()) flush();
  }

  function identify(userToken) {
    followCookie();
    if ((userToken || undefined) === token) return;
    if (token) clearStrips();
    token = userToken || undefined;
    if (visitorId()) refreshStrips();
  }

  function reset() {
    beacon();
    if (!visitor) {
      token = undefined;
      return keepQueue([]);
    }
    setCookie(`anon_${randomHex()}`);
    followCookie();
  }

  // Where storage is full or forbidden, the page's memory has to do.
  function save(storage, entries) {
    try {
      if (!visitor || !entries.length) window[storage].removeItem("intently");
      else if (!denial) {
        window[storage].setItem("intently", JSON.stringify({ version: 1, visitor, entries }));
      }
    } catch {}
  }

  function saved(storage) {
    try {
      const found = JSON.parse(window[storage].getItem("intently"));
      return found?.version === 1 && found.visitor === visitor ? found.entries.filter(fresh) : [];
    } catch {
      return [];
    }
  }

  function fresh(entry) {
    return Date.now() - entry.time < KEEP_MS;
  }

  // ---- Prerendering. A browser may load a page that the visitor never opens.

  let held = document.prerendering ? [] : undefined;
  let markOpened;
  const opened = new Promise((resolve) => (markOpened = resolve));

  /** The action, held back until the visitor has opened the page. */
  function onceOpened(action) {
    return (...given) => {
      if (held) held.push({ action, given });
      else action(...given);
    };
  }

  function open() {
    // Only now does a prerendered page get the tab's own sessionStorage.
    keepQueue(saved("sessionStorage"));
    followCookie();
    save("localStorage", saved("localStorage")); // Drops clicks that are old, or another visitor's.
    const waiting = held ?? [];
    held = undefined;
    waiting.forEach(({ action, given }) => guarded(action)(...given));
    markOpened();
    flush();
  }

  // ---- Events. One stays queued, from page to page, until the service says that it is stored.

  let queue = [];
  let flushing, retry;
  let failures = 0;
  let leaving = false;

  function keepQueue(entries) {
    queue = entries.filter(fresh).slice(-MAX_QUEUED);
    save("sessionStorage", queue);
  }

  const events = (entries) => entries.map(({ event }) => ({ ...event, visitor_id: visitor }));

  // What a page's code writes where it has no id. Taken as an id, it would join unrelated events.
  const isBlank = (id) => /^(|undefined|null|nan|false|\(not set\))$/i.test(String(id).trim());
  const OPTIONAL_IDS = ["event_id", "order_id", "session_id", "user_id", "recommendation_id"];

  function track(type, fields) {
    followCookie();
    if (denial === "update" || (!visitor && consented === false)) return;
    const event = { user_token: token, ...fields, type };
    for (const name of OPTIONAL_IDS) {
      if (isBlank(event[name]) || String(event[name]).trim() === "0") delete event[name];
    }
    // A purchase gets none, so that the service knows it again if the page is reloaded.
    if (type !== "purchase") event.event_id ??= randomHex();
    if (type === "view") event.recommendation_id ??= takeClick(event.item_id);
    // A copy through JSON, so that what cannot be sent fails here and not in a batch.
    const entry = { event: JSON.parse(toJson(event)), time: Date.now() };
    keepQueue([...queue, entry]);
    // Not at once: the page's next call may be the one that denies consent.
    if (leaving || document.hidden) queueMicrotask(() => beacon((one) => one === entry));
    if (!failures) flush();
  }

  function flush() {
    return (flushing ??= drain());
  }

  async function drain() {
    await opened.then(nextTask);
    clearTimeout(retry);
    keepQueue(queue);
    while (visitorId() && queue.length) {
      const batch = queue.slice(0, BATCH);
      const { reply, refused } = await post("events", events(batch));
      if (!reply && !refused) {
        retry = setTimeout(flush, Math.min(2 ** failures++, 60) * 1000 * (0.5 + Math.random()));
        break;
      }
      failures = 0;
      const done = refused ? hopeless(batch, refused) : batch;
      keepQueue(queue.filter((entry) => !done.includes(entry)));
    }
    flushing = undefined;
  }

  /** The entries of a refused batch to give up. One with a bad token goes again without it. */
  function hopeless(batch, refused) {
    const lost = [];
    for (const field of refused) {
      const entry = batch[field.match(/^\[(\d+)\]/)?.[1]];
      if (!entry) return batch;
      if (field.endsWith("user_token") && "user_token" in entry.event) {
        delete entry.event.user_token;
      } else lost.push(entry);
    }
    return refused.length ? lost : batch;
  }

  /** Sends queued events in a way that outlives the page. */
  function beacon(wanted = () => true) {
    const entries = visitorId() ? queue.filter(wanted) : [];
    for (let start = 0; start < entries.length; start += BATCH) {
      const batch = events(entries.slice(start, start + BATCH));
      navigator.sendBeacon(address("events"), JSON.stringify(batch));
    }
  }

  // Clicks go to localStorage, since a card may be opened in another tab.
  function noteClick(click) {
    if (!visitorId()) return;
    save("localStorage", [{ ...click, time: Date.now() }, ...saved("localStorage")].slice(0, 20));
  }

  /** The list that led here. The address counts too, since the page may name a variant. */
  function takeClick(itemId) {
    const clicks = saved("localStorage");
    const leadsHere = (click) => click.itemId === String(itemId) || click.url === location.href;
    save("localStorage", clicks.filter((click) => !leadsHere(click)));
    return clicks.find(leadsHere)?.listId;
  }

  // ---- Showings. Without consent no click is reported, so no showing is either.

  const listOf = new WeakMap();
  const reported = new Set();
  const sight = new IntersectionObserver(
    (entries) => {
      const seen = entries.filter((entry) => entry.intersectionRatio >= 0.5);
      seen.forEach(({ target }) => sight.unobserve(target));
      reportShown(seen.map(({ target }) => listOf.get(target)));
    },
    { threshold: 0.5 },
  );

  function reportShown(listIds) {
    const ids = [...new Set(listIds)].filter((id) => !reported.has(id)).slice(0, BATCH);
    if (!ids.length || !visitorId()) return;
    ids.forEach((id) => reported.add(id));
    navigator.sendBeacon(address("events/shown"), JSON.stringify({ recommendation_ids: ids }));
  }

  /** Reports the list once half of this link is in view, and notes a click on it. */
  function watch(link, listId, itemId) {
    if (!listId) return;
    listOf.set(link, listId);
    sight.observe(link);
    for (const type of ["click", "auxclick", "contextmenu"]) {
      link.addEventListener(type, () => {
        reportShown([listId]);
        noteClick({ itemId: String(itemId), url: link.href || undefined, listId });
      });
    }
  }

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

  // ---- Lists

  async function recommend(query) {
    return (await ask(query)).reply ?? { items: [] };
  }

  async function ask(query) {
    await flush();
    const body = { ...query, visitor_id: visitorId() ?? undefined, user_token: token };
    if (body.query != null) {
      body.query = String(body.query).trim().slice(0, MAX_QUERY);
      body.placement ??= "search";
    }
    if (!body.visitor_id) {
      for (const name of ["user_token", "user_id", "session_id", "events"]) delete body[name];
    }
    const asked = era;
    let answer = await post("recommendations", body);
    const current = () => {
      followCookie(); // Another tab may have logged out meanwhile.
      return era === asked;
    };
    if (current() && answer.refused?.includes("user_token")) {
      if (token === body.user_token) token = undefined;
      answer = await post("recommendations", { ...body, user_token: undefined });
    }
    return current() ? answer : {};
  }

  // ---- Strips

  const styles = new CSSStyleSheet();
  styles.replaceSync(`
    :host { display: block }
    :host([hidden]), [hidden] { display: none !important }
    ul { display: grid; gap: var(--intently-gap, 1rem); margin: 0; padding: 0; list-style: none;
      grid-template-columns:
        repeat(auto-fill, minmax(min(var(--intently-card-width, 9rem), 100%), 1fr)) }
    a { display: flex; flex-direction: column; gap: .25rem; height: 100%; box-sizing: border-box;
      color: inherit; text-decoration: none; overflow-wrap: anywhere }
    a[href]:hover [part=title] { text-decoration: underline }
    img { width: 100%; aspect-ratio: var(--intently-image-ratio, 1); object-fit: contain;
      border-radius: var(--intently-radius, .5rem) }
    [part=price] { font-weight: 600; color: var(--intently-accent, inherit) }
    [part=reason] { font-size: .85em }`);

  let cardFields = ["title", "price", "currency", "url", "image_url"];
  const connected = new Set();
  const strips = () => [...connected];
  const parsed = new Promise((resolve) => {
    if (document.readyState !== "loading") resolve();
    else document.addEventListener("DOMContentLoaded", resolve);
  });

  function refreshStrips() {
    strips().forEach((strip) => strip.refresh());
  }

  function clearStrips() {
    era += 1;
    strips().forEach((strip) => strip.clear());
  }

  function part(tag, name, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.setAttribute("part", name);
    element.append(...children.filter(Boolean));
    return element;
  }

  function webAddress(given) {
    try {
      const url = new URL(given, document.baseURI);
      return given && /^https?:$/.test(url.protocol) ? url.href : undefined;
    } catch {
      return undefined;
    }
  }

  function money({ price, currency }) {
    try {
      const style = currency ? { style: "currency", currency } : { minimumFractionDigits: 2 };
      return price.toLocaleString(document.documentElement.lang || undefined, style);
    } catch {
      return `${price} ${currency ?? ""}`; // The currency or the language is no standard code.
    }
  }

  function card(item, listId) {
    const [url, image] = [webAddress(item.url), webAddress(item.image_url)];
    const link = part(
      "a",
      "link",
      url && { href: url },
      // The title follows in the same link, so a screen reader needs no text for the image.
      image && part("img", "image", { alt: "", loading: "lazy", src: image }),
      part("span", "title", {}, item.title || item.item_id),
      item.price != null && part("span", "price", {}, money(item)),
      item.reason && part("span", "reason", {}, item.reason.text),
    );
    watch(link, listId, item.item_id);
    const element = part("li", "card", {}, link);
    element.dataset.itemId = item.item_id;
    return element;
  }

  class Strip extends HTMLElement {
    static observedAttributes = [
      "placement", "item-ids", "query", "n", "heading", "filter", "explain",
    ];
    static #waiting = []; // Strips load in turn, since each leaves out what the others show.
    static #turns = parsed;

    #heading = part("h2", "heading");
    #list = part("ul", "list", { role: "list" }); // Safari drops the role of a list without bullets.
    #section = part("section", "strip", {}, this.#heading, this.#list);
    #version = 0;
    #refreshing;

    constructor() {
      super();
      this.attachShadow({ mode: "open" }).append(this.#section);
      this.shadowRoot.adoptedStyleSheets = [styles];
    }

    connectedCallback() {
      connected.add(this);
      this.clear();
      this.refresh();
    }

    disconnectedCallback() {
      connected.delete(this);
    }

    attributeChangedCallback(name, before, value) {
      if (name === "heading") this.#label();
      else if (before !== value && connected.has(this)) this.refresh();
    }

    clear() {
      this.#show([]);
    }

    refresh() {
      this.#version += 1;
      return (this.#refreshing ??= this.#enqueue(false));
    }

    more() {
      return this.#enqueue(true);
    }

    get #ids() {
      return Array.from(this.#list.children, (shown) => shown.dataset.itemId);
    }

    /** The items that the page is about, which its other strips should not offer either. */
    get #about() {
      const given = this.getAttribute("item-ids") ?? "";
      try {
        if (given.trim().startsWith("[")) return JSON.parse(given);
      } catch {} // An id may begin with a bracket.
      return given.split(",").filter((id) => id.trim());
    }

    /** Search results, or a record of what the visitor did, would be false with items left out. */
    get #complete() {
      const placement = this.getAttribute("placement");
      const isRecord = ["recently_viewed", "buy_again"].includes(placement);
      return isRecord || this.hasAttribute("query") || this.hasAttribute("complete");
    }

    #enqueue(append) {
      Strip.#turns = Strip.#turns.then(nextTask).then(Strip.#takeTurn);
      return new Promise((resolve) => Strip.#waiting.push({ strip: this, append, resolve }));
    }

    /** Complete strips go first, since they cannot give way; then the page's order counts. */
    static async #takeTurn() {
      const order = ({ strip: a }, { strip: b }) =>
        b.#complete - a.#complete ||
        (a === b ? 0 : a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1);
      const { strip, append, resolve } = Strip.#waiting.sort(order).shift();
      if (!append) strip.#refreshing = undefined;
      resolve(connected.has(strip) ? await strip.#load(append) : 0);
    }

    async #load(append) {
      const version = this.#version;
      const reply = await this.#fetch(append).catch(warn);
      if (version !== this.#version) return 0;
      const cards = (reply?.items ?? []).map((item) => card(item, reply.recommendation_id));
      this.#show(cards, append);
      this.dispatchEvent(new CustomEvent("intently:render", { bubbles: true, detail: reply }));
      return cards.length;
    }

    async #fetch(append) {
      const given = (name) => this.getAttribute(name)?.trim() || undefined;
      const isSearch = given("placement") === "search" || this.hasAttribute("query");
      if (isSearch && !given("query")) return { items: [] }; // Nothing is typed yet.
      const others = this.#complete ? [] : strips().filter((other) => other !== this);
      const shown = [...(append ? [this] : []), ...others.filter((other) => !other.#refreshing)];
      const query = {
        placement: given("placement"),
        item_ids: this.#about.length ? this.#about : undefined,
        query: given("query"),
        n: given("n"),
        filter: given("filter") && JSON.parse(given("filter")),
        explain: this.hasAttribute("explain"),
        exclude: [...shown.flatMap((one) => one.#ids), ...others.flatMap((one) => one.#about)],
      };
      const { reply, refused } = await ask({ ...query, fields: cardFields });
      // A shop may keep a field private, such as the price. Cards then do without it.
      const allowed = cardFields.filter((_, index) => !refused?.includes(`fields[${index}]`));
      if (allowed.length === cardFields.length) return reply;
      cardFields = allowed;
      return this.#fetch(append);
    }

    #label() {
      this.#heading.textContent = this.getAttribute("heading");
      this.#heading.hidden = !this.#heading.textContent;
      this.#section.ariaLabel = this.#heading.textContent || "Recommendations";
    }

    #show(cards, append) {
      if (append) this.#list.append(...cards);
      else this.#list.replaceChildren(...cards);
      this.#label();
      this.hidden = !this.#list.children.length;
    }
  }

  // ---- Start

  /** A mistake in a call must not break the shop's own code, such as its checkout button. */
  function guarded(action) {
    return (...given) => {
      try {
        return action(...given);
      } catch (error) {
        warn(error);
      }
    };
  }

  // Consent is not held back: by the time the page is opened, a newer answer may have been given.
  const calls = { consent, recommend, watch, visitorId, listen };
  for (const [name, action] of Object.entries({ track, identify, reset })) {
    calls[name] = onceOpened(action);
  }
  window.Intently = Object.fromEntries(
    Object.entries(calls).map(([name, action]) => [name, guarded(action)]),
  );

  addEventListener("pagehide", () => {
    leaving = true;
    beacon();
  });
  addEventListener("pageshow", () => {
    leaving = false;
    followCookie();
  });
  document.addEventListener("visibilitychange", () => {
    followCookie();
    if (document.hidden && !leaving) beacon();
  });
  addEventListener("online", flush);
  window.cookieStore?.addEventListener("change", followCookie);

  if (held) document.addEventListener("prerenderingchange", open, { once: true });
  else open();
  const run = guarded((call) =>
    typeof call === "function" ? call(window.Intently) : calls[call[0]](...call.slice(1)),
  );
  const early = (window.intentlyQueue ??= []);
  early.push = (...later) => later.forEach((call) => run(call));
  early.push(...early.splice(0));
  customElements.define(TAG, Strip);
  document.dispatchEvent(new Event("intently:ready", { bubbles: true }));
})();
