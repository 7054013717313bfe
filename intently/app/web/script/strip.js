// ---- Strips

const privateFields = new Set(); // Those that the service has refused.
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

class Strip extends HTMLElement {
  static observedAttributes = [
    "placement", "item-ids", "query", "n", "heading", "filter", "explain",
    "layout", "template", "add-to-cart", "currency", ...Object.keys(TEXTS).map((n) => `text-${n}`),
  ];
  static #waiting = []; // Strips load in turn, since each leaves out what the others show.
  static #turns = parsed;

  #heading = part("h2", "heading");
  #list = part("ul", "list", { role: "list" }); // Safari drops the role of a list without bullets.
  #ownMarkup = document.createElement("slot"); // What the shop wrote around its template.
  #carousel = new Carousel(this.#ownMarkup, this.#list);
  #section = part("section", "strip", {}, this.#heading, this.#carousel.frame);
  #cards = [];
  #version = 0;
  #refreshing;

  constructor() {
    super();
    this.attachShadow({ mode: "open" }).append(this.#section);
    this.shadowRoot.adoptedStyleSheets = [cardStyles, carouselStyles];
  }

  connectedCallback() {
    connected.add(this);
    this.clear();
    this.refresh();
  }

  disconnectedCallback() {
    connected.delete(this);
    this.#carousel.follow(null);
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
    return this.#cards.map((shown) => shown.dataset.itemId);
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
    // One strip's faulty template must not stop the others.
    resolve((connected.has(strip) && (await strip.#load(append).catch(warn))) || 0);
  }

  async #load(append) {
    const version = this.#version;
    const look = lookOf(this);
    const template = templateOf(this);
    const fields = fieldsFor(template?.outerHTML ?? "", look.addToCart ?? "");
    const reply = await this.#fetch(append, fields).catch(warn);
    if (version !== this.#version) return 0;
    const cards = (reply?.items ?? []).map((item) => {
      const offer = offerOf(item, reply.recommendation_id, look);
      const element = template ? templateCard(template, offer, this) : card(offer);
      element.dataset.itemId = item.item_id;
      return element;
    });
    this.#show(cards, append, template);
    this.dispatchEvent(new CustomEvent("intently:render", { bubbles: true, detail: reply }));
    return cards.length;
  }

  async #fetch(append, wanted) {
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
    const fields = wanted.filter((name) => !privateFields.has(name));
    const { reply, refused } = await ask({ ...query, fields });
    // A shop may keep a field private, such as the price. Cards then do without it.
    const hidden = fields.filter((_, index) => refused?.includes(`fields[${index}]`));
    hidden.forEach((name) => privateFields.add(name));
    return hidden.length ? this.#fetch(append, wanted) : reply;
  }

  #label() {
    this.#heading.textContent = this.getAttribute("heading");
    this.#heading.hidden = !this.#heading.textContent;
    this.#section.ariaLabel = this.#heading.textContent || "Recommendations";
  }

  #show(cards, append, template) {
    if (!append) this.#cards.splice(0).forEach((shown) => shown.remove());
    this.#cards.push(...cards);
    const ownList = template && ownListOf(template, this);
    if (ownList) template.before(...cards);
    else if (template) {
      // The cards stay in the page itself, where the theme's styles and scripts reach them.
      this.append(...cards.map((one) => Object.assign(one, { slot: "cards" })));
      this.#list.replaceChildren(Object.assign(document.createElement("slot"), { name: "cards" }));
    } else this.#list.append(...cards);
    this.#ownMarkup.hidden = !template;
    this.#list.hidden = Boolean(ownList);
    this.#label();
    this.hidden = !this.#cards.length;
    const look = lookOf(this);
    const track = look.isCarousel && !this.hidden ? (ownList ?? this.#list) : null;
    this.#carousel.follow(track, this.#cards, look);
  }
}
