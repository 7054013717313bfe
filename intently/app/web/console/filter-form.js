// A filter as a form: conditions that must all hold, and groups of which one must.

import { button } from "./actions.js";
import { changed, choice, numberInput, numberOf, removeButton, repeated, valuesOf } from "./controls.js";
import { aside, el, row } from "./parts.js";
import { attributes, valuePicker } from "./pickers.js";

const TESTS = { in: "is", not: "is not", range: "is between", same: "is the same as this item’s", other: "differs from this item’s" };
const WITH_PAGE = ["same", "other"];
// A filter takes these too, though they are no attributes of the catalog.
const DERIVED = new Map([["item_id", "product"], ["title_word", "title word"]]);
export const attributeName = (attribute) => DERIVED.get(attribute) ?? attribute;
const USUAL = ["brand", "category"];

/** A filter's conditions, one `{attribute, test, ...}` for each thing that it asks. */
export function conditionsOf(filter) {
  return Object.entries(filter ?? {}).filter(([attribute]) => attribute !== "$or").flatMap(([attribute, given]) => {
    const asked = given?.constructor === Object ? given : { in: given };
    const found = ["in", "not"].filter((test) => asked[test] != null).map((test) => ({ test, values: [asked[test]].flat() }));
    if (asked.same != null) found.push({ test: asked.same ? "same" : "other" });
    if (asked.min != null || asked.max != null || !found.length) found.push({ test: "range", min: asked.min, max: asked.max });
    return found.map((one) => ({ attribute, ...one }));
  });
}

function range({ min, max }) {
  const end = (value, name) => numberInput(value, { step: "any", "aria-label": name, placeholder: "any" });
  const [low, high] = [end(min, "At least"), end(max, "At most")];
  const check = () => low.setCustomValidity(low.value || high.value ? "" : "Give one end of the range, or both.");
  check();
  return {
    node: el("div", { class: "range", oninput: check }, low, "and", high),
    value: () => ({ min: numberOf(low), max: numberOf(high) }),
  };
}

function operand(condition) {
  const { attribute, test, values } = condition;
  if (WITH_PAGE.includes(test)) {
    return { node: aside("“This item” is the product whose page shows the list."), value: () => ({ same: test === "same" }) };
  }
  if (test === "range") return range(condition);
  const picked = valuePicker(attribute, values, { "aria-label": `Values of ${attribute}`, missing: "Choose a value from the list." });
  return { node: picked.node, value: () => ({ [test]: picked.value() }) };
}

function conditionRow(setup, given, remove, tests) {
  const start = given ?? { attribute: USUAL[0], test: "in" };
  const attribute = choice([[start.attribute, start.attribute]], start.attribute, { "aria-label": "Attribute" });
  const test = choice(tests.map((name) => [name, TESTS[name]]), start.test, { "aria-label": "Comparison" });
  let known = new Map();
  let asked = operand(start);
  const node = el("div", { class: "condition", "data-field": start.attribute },
    attribute, test, removeButton("Remove the condition", remove), asked.node);

  function redraw(kept = {}) {
    const fresh = operand({ attribute: attribute.value, test: test.value, ...kept });
    asked.node.replaceWith(fresh.node);
    asked = fresh;
  }

  function offerTests() {
    const option = test.querySelector('[value="range"]');
    option.disabled = !known.get(attribute.value)?.numeric && !option.selected;
  }

  function chooseAttribute() {
    node.dataset.field = attribute.value;
    if (known.get(attribute.value)?.numeric) test.value = "range";
    else if (test.value === "range") test.value = "in";
    offerTests();
    redraw();
  }

  attribute.addEventListener("change", chooseAttribute);
  test.addEventListener("change", () => redraw({ values: asked.value().in ?? asked.value().not }));
  attributes(setup).then((list) => {
    known = new Map(list.map((one) => [one.name, one]));
    const names = [...new Set([...known.keys(), "item_id", ...(known.has("title") ? ["title_word"] : []), ...(given ? [given.attribute] : [])])];
    const chosen = given?.attribute ?? USUAL.find((name) => known.has(name)) ?? names[0];
    attribute.replaceChildren(...names.map((name) => new Option(attributeName(name), name, false, name === chosen)));
    offerTests();
    if (chosen === start.attribute) return;
    chooseAttribute();
    changed(node);
  });
  return { node, attribute, test, value: () => asked.value() };
}

/**
 * Returns `{node, value()}`. `same` offers comparing with the page's item, `needed` is what to say
 * if there is no condition, and `none` is shown while there is none. With `begun`, a filter that is
 * not given starts with one condition to fill in. With `removeGroup` it is one of the groups.
 */
export function filterFields(setup, filter, { same = true, needed, none, begun, removeGroup } = {}) {
  const tests = Object.keys(TESTS).filter((test) => same || !WITH_PAGE.includes(test));
  const rows = repeated(begun && !filter ? [undefined] : conditionsOf(filter), (given, remove) => conditionRow(setup, given, remove, tests), removeGroup ? "Add to this group" : "Add a condition");
  const groups = repeated(filter?.$or ?? [], (given, remove) => {
    const inner = filterFields(setup, given, { same, needed: "Add a condition, or remove this group.", begun: true, removeGroup: remove });
    const node = el("div", { class: "alternative", role: "group", "aria-label": "Alternative" }, inner.node);
    return { node, value: inner.value };
  }, "Add an “or” group");
  groups.node.dataset.field = "$or";
  // One alternative alone is no choice, so the first press brings two.
  groups.add.addEventListener("click", () => {
    if (groups.entries.length !== 1) return;
    groups.add.click();
    groups.node.querySelector("select").focus();
  });
  const emptyNote = aside(none);
  // Lets the browser's own validation cover a filter without conditions.
  const guard = el("input", { class: "guard", tabindex: -1, "aria-hidden": "true", onfocus: () => rows.add.focus() });
  const more = removeGroup ? button("Remove the group", removeGroup, { class: "link small drop" }) : groups.add;
  const node = el("div", { class: "filter field", onchange: check }, emptyNote, rows.node, groups.node, row(rows.add, more), guard);

  function check() {
    const isEmpty = !rows.entries.length && !groups.entries.length;
    emptyNote.hidden = !none || !isEmpty;
    guard.setCustomValidity(needed && isEmpty ? needed : "");
    const seen = new Set();
    for (const { attribute, test } of rows.entries) {
      const key = `${WITH_PAGE.includes(test.value) || test.value} ${attribute.value}`;
      test.setCustomValidity(seen.has(key) ? "A condition above asks this already. Put the values there, or use “or” groups." : "");
      seen.add(key);
    }
  }

  function value() {
    const all = new Map();
    for (const one of rows.entries) all.set(one.attribute.value, { ...all.get(one.attribute.value), ...one.value() });
    if (groups.entries.length) all.set("$or", valuesOf(groups));
    return Object.fromEntries(all);
  }

  check();
  return { node, value };
}
