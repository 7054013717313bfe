// ---- The carousel. The browser does the scrolling, so touch and trackpads work as anywhere.

// The track may be the shop's own list, whose theme sets columns, widths and floats.
const TRACK_RULES = `
  [data-intently-track] { display: grid !important; grid-template-columns: none !important;
    grid-auto-flow: column !important; gap: var(--intently-gap, 1rem);
    grid-auto-columns: var(--intently-card-width, min(12rem, 42%)) !important;
    overflow-x: auto !important; overscroll-behavior-x: contain; scrollbar-width: thin;
    scroll-snap-type: x mandatory; padding-inline: 0 !important; padding-bottom: .75rem }
  [data-intently-track] :focus-visible { outline-offset: -2px }
  [data-intently-track]::before, [data-intently-track]::after { display: none !important }
  [data-intently-track] > *, [data-intently-track] ::slotted(*) { scroll-snap-align: start;
    float: none !important; width: auto !important; min-width: 0; max-width: none !important;
    margin-inline: 0 !important }
  @media (prefers-reduced-motion: no-preference) {
    [data-intently-track] { scroll-behavior: smooth } }`;
const trackStyles = new CSSStyleSheet();
trackStyles.replaceSync(TRACK_RULES);

const carouselStyles = new CSSStyleSheet();
carouselStyles.replaceSync(`${TRACK_RULES}
  [part=frame] { position: relative }
  [part~=arrow] { position: absolute; z-index: 1; top: 25%; display: grid; place-items: center;
    width: 2.75rem; height: 2.75rem; padding: 0; border: 1px solid #0003; border-radius: 50%;
    background: #fff; color: #222; box-shadow: 0 1px 4px #0003; cursor: pointer }
  [part~=arrow]::before { content: ""; width: .55rem; height: .55rem; border: solid;
    border-width: 2px 2px 0 0; transform: translateX(-15%) rotate(45deg) }
  [part~=previous] { inset-inline-start: .25rem }
  [part~=next] { inset-inline-end: .25rem }
  [part~=previous]:not(.rtl), [part~=next].rtl { scale: -1 1 }
  [part~=arrow][aria-disabled=true] { opacity: .5; cursor: default }
  [part~=arrow][aria-disabled=true]:not(:focus) { visibility: hidden }`);

class Carousel {
  #arrows = { previous: this.#arrow("previous", -1), next: this.#arrow("next", 1) };
  #sizes = new ResizeObserver(() => this.#mark());
  #track = null;
  #cards = [];
  #listening;

  /** `frame` holds the content, between two buttons that show only for a track that scrolls. */
  constructor(...content) {
    this.frame = part("div", "frame", {}, this.#arrows.previous, ...content, this.#arrows.next);
  }

  /** Makes a carousel of `track`, the element that lays out the cards. Null ends it. */
  follow(track, cards, look) {
    if (track !== this.#track) this.#attach(track);
    this.#cards = cards;
    for (const [name, arrow] of Object.entries(this.#arrows)) arrow.ariaLabel = look?.texts[name];
    this.#mark();
  }

  #attach(track) {
    this.#listening?.abort();
    this.#sizes.disconnect();
    this.#track?.removeAttribute("data-intently-track");
    this.#track = track;
    if (!track) return;
    const root = track.getRootNode();
    if (root !== this.frame.getRootNode() && !root.adoptedStyleSheets.includes(trackStyles)) {
      root.adoptedStyleSheets = [...root.adoptedStyleSheets, trackStyles];
    }
    track.setAttribute("data-intently-track", "");
    const { signal } = (this.#listening = new AbortController());
    track.addEventListener("scroll", () => this.#mark(), { signal, passive: true });
    track.addEventListener("keydown", (key) => this.#move(key), { signal });
    track.addEventListener("focusin", ({ target }) => this.#reveal(target), { signal });
    this.#sizes.observe(track);
  }

  /** 1 where later cards are to the right, and -1 in a right-to-left page. */
  get #direction() {
    return getComputedStyle(this.#track).direction === "rtl" ? -1 : 1;
  }

  #arrow(name, step) {
    const onclick = () => this.#turn(step);
    return part("button", `arrow ${name}`, { type: "button", hidden: true, onclick });
  }

  /** Scrolls by as many cards as show whole, so that none is skipped. */
  #turn(step) {
    const [first, second = first] = this.#cards.map((one) => one.getBoundingClientRect());
    const pitch = Math.abs(second.left - first.left) || first.width;
    const whole = Math.max(0, Math.floor((this.#track.clientWidth - first.width) / pitch)) + 1;
    this.#track.scrollBy({ left: step * this.#direction * whole * pitch });
  }

  // At an end a button is not `disabled`, which would drop the keyboard's focus.
  #mark() {
    const { scrollLeft = 0, scrollWidth = 0, clientWidth = 0 } = this.#track ?? {};
    const passed = Math.abs(scrollLeft);
    const room = { previous: passed, next: scrollWidth - clientWidth - passed };
    for (const [name, arrow] of Object.entries(this.#arrows)) {
      arrow.hidden = scrollWidth - clientWidth <= 1;
      arrow.ariaDisabled = String(room[name] <= 1);
      arrow.classList.toggle("rtl", !arrow.hidden && this.#direction < 0);
    }
  }

  /** The arrow keys, Home and End move the focus from card to card. */
  #move(key) {
    const at = this.#cards.findIndex((one) => one.contains(key.target));
    const isOthers = key.altKey || key.ctrlKey || key.metaKey || key.shiftKey;
    if (at < 0 || isOthers || key.target.matches("input, select, textarea")) return;
    const [step, last] = [this.#direction, this.#cards.length - 1];
    const places = { ArrowRight: at + step, ArrowLeft: at - step, Home: 0, End: last };
    if (!(key.key in places)) return;
    key.preventDefault();
    const [wanted, focusable] = [this.#cards[places[key.key]], "a[href], button"];
    const control = wanted?.matches(focusable) ? wanted : wanted?.querySelector(focusable);
    control?.focus({ preventScroll: true });
  }

  /** Browsers leave a half-hidden card where it is when the keyboard reaches it. */
  #reveal(control) {
    const shown = this.#cards.find((one) => one.contains(control));
    if (!shown || !control.matches(":focus-visible")) return;
    const [box, view] = [shown, this.#track].map((one) => one.getBoundingClientRect());
    if (box.left < view.left || box.right > view.right) {
      shown.scrollIntoView({ block: "nearest", inline: "start" });
    }
  }
}
