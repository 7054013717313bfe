// Fields that suggest the catalog's own attributes, values and products.

import { api } from "./api.js";
import { changed, freshId, removeButton } from "./controls.js";
import { el } from "./parts.js";
import { picture, titleOf } from "./product.js";
import { counted } from "./words.js";

const PAUSE_MS = 150;
const attributeLists = new WeakMap();

export const data = (name, query = {}) => api(`console/data/${name}?${new URLSearchParams(query)}`);

/** Asked once for each panel that is opened. */
export function attributes(setup) {
  if (!attributeLists.has(setup)) attributeLists.set(setup, data("attributes").catch(() => []));
  return attributeLists.get(setup);
}

/** Adds the titles of the products that these rules pin to `titles`, a map by id. */
export function findTitles(titles, rules) {
  const unknown = new Set(rules.map((rule) => rule?.item_id).filter((id) => id && !titles.has(id)));
  return Promise.all([...unknown].map(async (id) => titles.set(id, await data("item", { id }).then(({ item }) => item.title, () => null))));
}

/** A text field with a list of suggestions, as in the ARIA pattern of a combobox. */
function combobox(attributes, suggest, choose) {
  const list = el("div", { role: "listbox", id: freshId(), "aria-label": "Suggestions", tabindex: -1, hidden: true });
  const input = el("input", {
    role: "combobox", "aria-autocomplete": "list", "aria-expanded": "false", "aria-controls": list.id,
    autocomplete: "off", spellcheck: "false", maxlength: 200, dir: "auto", ...attributes,
  });
  let [options, active, turn, timer, settled] = [[], -1, 0, null, true];

  function highlight(at) {
    active = at;
    [...list.children].forEach((one, index) => (one.ariaSelected = `${index === at}`));
    input.setAttribute("aria-activedescendant", list.children[at]?.id ?? "");
    list.children[at]?.scrollIntoView({ block: "nearest" });
  }

  function close() {
    clearTimeout(timer);
    [options, settled, list.hidden, input.ariaExpanded] = [[], true, true, "false"];
    turn++;
    highlight(-1);
  }

  async function open() {
    clearTimeout(timer);
    const [mine, typed] = [++turn, input.value.trim().toWellFormed()];
    let none = "Nothing in the catalog matches.";
    const found = await suggest(typed).catch((error) => ((none = error.message), []));
    if (mine !== turn) return false;
    [options, settled, list.hidden, input.ariaExpanded] = [found, true, false, "true"];
    const option = (one) => el("div", { role: "option", id: freshId(), onclick: () => pick(one) }, one.shown);
    list.replaceChildren(...(found.length ? found.map(option) : [el("div", { class: "soft" }, none)]));
    highlight(typed && found.length ? 0 : -1);
    return true;
  }

  function pick(option) {
    input.value = "";
    close();
    choose(option);
  }

  input.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || event.key === "Enter" || (event.key === "Escape" && !list.hidden))) return;
    event.preventDefault();
    if (event.key === "Escape") return close();
    if (step && !options.length) return open();
    if (step) return highlight(active < 0 && step < 0 ? options.length - 1 : (active + step + options.length) % options.length);
    // Enter may come before the suggestions for what was typed.
    if ((settled || (await open())) && options[active]) pick(options[active]);
  });
  input.addEventListener("input", (event) => {
    event.stopPropagation(); // typing to search changes nothing in the form
    clearTimeout(timer);
    [timer, settled] = [setTimeout(open, PAUSE_MS), false];
  });
  input.addEventListener("change", (event) => event.stopPropagation());
  input.addEventListener("click", open);
  input.addEventListener("blur", close);
  list.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus in the field
  return { input, node: el("div", { class: "combobox" }, input, list) };
}

/**
 * Chosen values as chips, above a combobox. `suggest(typed)` resolves to `[{value, shown, item}]`,
 * and `chip(value, item)` shows a chosen one. With `missing`, a form cannot be sent without one.
 */
function picker({ given = [], single, missing, suggest, chip, ...attributes }) {
  const chosen = new Map();
  const chips = el("div", { class: "chips" });
  const unchosen = async (typed) => (await suggest(typed)).filter(({ value }) => !chosen.has(value));
  const box = combobox(attributes, unchosen, ({ value, item }) => {
    add(value, item);
    changed(node);
  });
  const node = el("div", { class: "picker" }, chips, box.node);

  // What was typed and never chosen would otherwise be left out unnoticed.
  const check = () => box.input.setCustomValidity(
    box.input.value.trim() ? "Choose this from the list, or clear the field." : (!chosen.size && missing) || "");
  box.input.addEventListener("input", check);

  function draw() {
    chips.replaceChildren(...chosen.values());
    check();
  }

  function add(value, item) {
    if (single) chosen.clear();
    chosen.set(value, el("span", { class: "chip" }, chip(value, item), removeButton(`Remove ${value}`, () => {
      chosen.delete(value);
      draw();
      box.input.focus();
      changed(node);
    })));
    draw();
  }

  given.forEach((value) => add(value));
  draw();
  return { node, input: box.input, value: () => [...chosen.keys()] };
}

const plainChip = (value) => el("bdi", {}, `${value}`);

/** Values of an attribute. One that no item has yet can be typed, as for next week's brand. */
export function valuePicker(attribute, given, more) {
  if (attribute === "item_id") return itemPicker(given, more);
  async function suggest(q) {
    const found = await data("values", { attribute, q });
    const options = found.map(({ value, items }) =>
      ({ value, shown: [plainChip(value), el("small", { class: "soft" }, counted(items, "item"))] }));
    const exact = options.findIndex(({ value }) => `${value}`.toLowerCase() === q.toLowerCase());
    if (exact >= 0) options.unshift(...options.splice(exact, 1));
    else if (q) options.push({ value: q, shown: [el("q", {}, q), el("small", { class: "soft" }, "as typed")] });
    return options;
  }
  return picker({ given, suggest, chip: plainChip, placeholder: "Choose or type…", ...more });
}

export function attributePicker(setup, given, more) {
  const suggest = async (typed) => (await attributes(setup))
    .filter(({ name }) => name.toLowerCase().includes(typed.toLowerCase()))
    .map(({ name }) => ({ value: name, shown: name }));
  return picker({ given, suggest, chip: plainChip, placeholder: "Choose…", ...more });
}

const itemLine = (item) => [picture(item), el("bdi", {}, titleOf(item))];

function itemChip(id, item) {
  const node = el("span", { class: "item" }, itemLine(item ?? { item_id: id }));
  if (!item) data("item", { id }).then((found) => node.replaceChildren(...itemLine(found.item)), () => {});
  return node;
}

async function suggestItems(q) {
  const { items } = await data("items", { q });
  return items.map((item) =>
    ({ value: item.item_id, item, shown: [el("span", { class: "item" }, itemLine(item)), el("small", { class: "soft id" }, item.item_id)] }));
}

/** Products, found by words or id. `value()` gives their ids. */
export const itemPicker = (given, more) =>
  picker({ given, suggest: suggestItems, chip: itemChip, placeholder: "Find by name or id…", ...more });

/** A field that hands each product that is chosen to `choose`, and keeps none. */
export const itemFinder = (choose) =>
  combobox({ placeholder: "Find by name or id…" }, suggestItems, ({ item }) => choose(item));
