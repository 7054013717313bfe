// ---- The built-in card

const cardStyles = new CSSStyleSheet();
cardStyles.replaceSync(`
  :host { display: block; min-width: 0 }
  :host([hidden]), [hidden] { display: none !important }
  ul { display: grid; gap: var(--intently-gap, 1rem); margin: 0; padding: 0; list-style: none;
    grid-template-columns:
      repeat(auto-fill, minmax(min(var(--intently-card-width, 9rem), 100%), 1fr)) }
  li { position: relative; display: flex; flex-direction: column; gap: .6rem }
  a { color: inherit; text-decoration: none; overflow-wrap: anywhere }
  [part=link] { display: flex; flex: 1; flex-direction: column; gap: .25rem; box-sizing: border-box }
  a[href]:hover [part=title] { text-decoration: underline }
  img { width: 100%; aspect-ratio: var(--intently-image-ratio, 1); object-fit: contain;
    border-radius: var(--intently-radius, .5rem) }
  [part=price] { font-weight: 600; color: var(--intently-accent, inherit) }
  del, ins { display: inline-block; unicode-bidi: isolate }
  del { font-weight: 400; opacity: .75 }
  ins { text-decoration: none }
  [part=badge] { align-self: start; padding: .15em .7em; border-radius: var(--intently-radius, .5rem);
    background: var(--intently-sale, #b3261e); color: #fff; font-size: .8em; font-weight: 600 }
  img ~ [part=badge] { position: absolute; top: .5rem; inset-inline-start: .5rem }
  [part=reason] { font-size: .85em }
  [part~=button] { box-sizing: border-box; padding: .55em .8em; border: 1px solid;
    border-radius: var(--intently-radius, .5rem); background: none; color: inherit; font: inherit;
    font-weight: 600; text-align: center; cursor: pointer }
  [part~=button]:hover { background: color-mix(in srgb, currentColor 10%, transparent) }
  .spoken { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%);
    white-space: nowrap; user-select: none }`);

function part(tag, name, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.setAttribute("part", name);
  element.append(...children.filter(Boolean));
  return element;
}

function card(offer) {
  const { item, listId, values, look } = offer;
  const [url, image] = [webAddress(item.url), webAddress(item.image_url)];
  const link = part(
    "a",
    "link",
    url && { href: url },
    // The title follows in the same link, so a screen reader needs no text for the image.
    image && part("img", "image", { alt: "", loading: "lazy", src: image }),
    part("span", "title", {}, values.title),
    values.on_sale && part("span", "badge", {}, filled(look.texts.sale, values)),
    values.price && priceTag(offer),
    values.reason && part("span", "reason", {}, values.reason),
  );
  watch(link, listId, item.item_id);
  return part("li", "card", {}, link, look.addToCart && cartButton(offer, url));
}

function priceTag({ values, look }) {
  if (!values.on_sale) return part("span", "price", {}, values.price);
  // Most screen readers say nothing of a line through a price, so they get a sentence.
  const spoken = { className: "spoken", textContent: filled(look.texts.reduced, values) };
  return part(
    "span",
    "price",
    {},
    part("del", "regular-price", { ariaHidden: "true" }, values.regular_price),
    " ",
    part("ins", "sale-price", { ariaHidden: "true" }, values.price),
    Object.assign(document.createElement("span"), spoken),
  );
}

/** Add to cart, or a link to the product's page if the visitor has to choose there. */
function cartButton(offer, url) {
  const { item, listId, values, look } = offer;
  const labelled = (tag, name) => {
    const text = filled(look.texts[name], values);
    return part(tag, `button ${name}`, { ariaLabel: `${text}: ${values.title}` }, text);
  };
  const address = addingAddress(offer);
  if (offer.canAdd && (address || look.addToCart === "event")) {
    const control = labelled(address ? "a" : "button", "add");
    addsToCart(control, offer, address);
    return control;
  }
  if (!url) return null;
  const link = Object.assign(labelled("a", "options"), { href: url });
  watchClicks(link, listId, item.item_id);
  return link;
}
