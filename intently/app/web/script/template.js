// ---- Cards from the shop's own <template>. No value is ever parsed as markup.

// Only these attributes take a value. Any other might run it, as `onclick` and `srcdoc` would.
const TEXT_ATTRIBUTE = /^(alt|title|class|id|for|value|label|datetime|aria-.+|data-.+)$/;
const ADDRESS_ATTRIBUTE = /^(href|src|poster|action|formaction|data-(.+-)?(href|src|url))$/;
const SRCSET_ATTRIBUTE = /^(data-(.+-)?)?srcset$/;
// Knockout, htmx, Alpine, Angular and Magento run what these hold.
const CODE_ATTRIBUTE = /^data-(bind$|on[-:]|hx-|x-|ng-|mage-)/;
// These run their text or what their address leads to, or change how the whole page loads.
const ACTIVE_ELEMENT = "script, style, iframe, frame, embed, object, link, base, meta, use";

const warned = new Set();

function warnOnce(problem) {
  if (!warned.has(problem)) warn(problem);
  warned.add(problem);
}

/** The template that the strip names by its id, or else the one inside it. */
function templateOf(strip) {
  const id = strip.getAttribute("template") ?? "";
  const inside = ":scope template:not(:scope [data-item-id] *)"; // A card may hold one of its own.
  const found = id ? strip.getRootNode().getElementById?.(id) : strip.querySelector(inside);
  if (found instanceof HTMLTemplateElement) return found;
  if (id) warnOnce(`The page has no <template id="${id}">.`);
}

/** The element that the shop has put around its template inside the strip, if any. */
function ownListOf(template, strip) {
  const parent = template.parentElement;
  return parent !== strip && strip.contains(parent) ? parent : undefined;
}

function templateCard(template, offer, strip) {
  const { item, listId, values } = offer;
  // The copy loads and runs nothing until it has been filled and joins the page.
  const copy = template.content.cloneNode(true);
  for (const element of copy.querySelectorAll("*")) {
    if (isWanted(element, offer)) fillAttributes(element, values);
    else element.remove();
  }
  const texts = document.createTreeWalker(copy, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    if (!text.parentElement?.closest(ACTIVE_ELEMENT)) text.data = filled(text.data, values);
  }
  const root = asOneElement(copy, ownListOf(template, strip));
  const within = (selector) =>
    [root, ...root.querySelectorAll(selector)].filter((one) => one.matches(selector));
  for (const control of within("[data-add-to-cart]")) {
    addsToCart(control, offer, addingAddress(offer));
  }
  const links = within("a[href]:not([data-add-to-cart])");
  for (const link of links.length ? links : [root]) watchClicks(link, listId, item.item_id);
  watchSight(root, listId);
  return root;
}

function isWanted(element, { values, canAdd }) {
  const has = (name) => values[name] !== false && asText(values[name]) !== "";
  const [needed, unwanted] = ["data-if", "data-unless"].map((one) => element.getAttribute(one));
  if (element.hasAttribute("data-add-to-cart") && !canAdd) return false;
  return (!needed || has(needed)) && !(unwanted && has(unwanted));
}

function fillAttributes(element, values) {
  for (const attribute of [...element.attributes]) {
    if (attribute.value.search(PLACEHOLDER) < 0) continue;
    const value = attributeValue(element, attribute, values);
    if (value === undefined) element.removeAttributeNode(attribute);
    else attribute.value = value;
  }
}

/** Undefined where the attribute has to go. */
function attributeValue(element, { name, value }, values) {
  if (!element.matches(ACTIVE_ELEMENT) && !CODE_ATTRIBUTE.test(name)) {
    if (ADDRESS_ATTRIBUTE.test(name)) return filledAddress(value, values);
    if (SRCSET_ATTRIBUTE.test(name)) return filledSrcset(value, values);
    if (TEXT_ATTRIBUTE.test(name)) return filled(value, values);
  }
  warnOnce(`A template may put no field in ${name} of <${element.localName}>, so that is left out.`);
}

function filledSrcset(pattern, values) {
  const images = pattern.split(/,\s/).map((image) => image.trim().split(/\s+/));
  const found = images.map(([address, size = ""]) => [filledAddress(address, values), size]);
  if (found.every(([address]) => address)) return found.map((one) => one.join(" ")).join(", ");
}

/** The template's one element, where that can stand as a card; or else all of it in a new one. */
function asOneElement(copy, ownList) {
  const nodes = [...copy.childNodes].filter(
    (node) => node instanceof Element || (node instanceof Text && node.data.trim()),
  );
  const only = nodes.length === 1 && copy.firstElementChild;
  if (only && (ownList || only.localName === "li")) return only;
  const wrapper = document.createElement(ownList?.matches("ul, ol") ? "li" : "div");
  if (!ownList) wrapper.role = "listitem";
  wrapper.append(copy);
  return wrapper;
}
