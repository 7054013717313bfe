// The fields of a form, and its mistakes, each shown at the field that it concerns.

import { button } from "./actions.js";
import { el, prose } from "./parts.js";

const CONTROLS = "input, select, textarea";
let made = 0;
export const freshId = () => `field-${++made}`;

/** Tells the form around `node` that its value has changed. */
export const changed = (node) => node.dispatchEvent(new Event("change", { bubbles: true }));

/** `key` is the field's name in what the form sends, within the keys of the parts around it. */
export function labelled(key, label, control, hint) {
  const input = control.matches(CONTROLS) ? control : control.querySelector(CONTROLS);
  input.id ||= freshId();
  const help = hint && el("div", { class: "soft small", id: freshId() }, hint);
  if (help) input.setAttribute("aria-describedby", help.id);
  return el("div", { class: "field", "data-field": key }, el("label", { for: input.id }, label), control, help);
}

export const section = (key, legend, hint, ...children) =>
  el("fieldset", { class: "section", "data-field": key },
    el("legend", {}, legend), hint && el("div", { class: "soft small" }, hint), ...children);

export const folded = (summary, open, ...children) =>
  el("details", { open: Boolean(open) }, el("summary", {}, summary), el("div", { class: "stack" }, ...children));

export const pair = (...fields) => el("div", { class: "pair" }, ...fields);

/** `options` are pairs of a value and its text. */
export const choice = (options, chosen, attributes) =>
  el("select", attributes, options.map(([value, text]) => new Option(text, value, false, value === chosen)));

export const numberInput = (value, attributes) => el("input", { type: "number", value, ...attributes });
export const numberOf = (input) => (input.value === "" ? undefined : input.valueAsNumber);

export function tick(text, checked, attributes, hint) {
  const input = el("input", { type: "checkbox", checked: Boolean(checked), ...attributes });
  const node = el("label", { class: "tick" }, input, el("span", {}, text, hint && el("small", { class: "soft" }, hint)));
  return { node, input };
}

export const removeButton = (label, onclick) => button("×", onclick, { class: "remove", "aria-label": label, title: label });

/**
 * Entries that can be added and removed. `build(given, remove)` returns one, as `{node, value()}`.
 * Returns `{node, add, entries}`, where `add` is the button and `entries` the present ones.
 */
export function repeated(givens, build, addLabel) {
  const entries = [];
  const node = el("div", { class: "entries" });
  const add = button(addLabel, () => {
    append().node.querySelector(CONTROLS)?.focus();
    changed(node);
  }, { class: "add" });

  function append(given) {
    const entry = build(given, () => {
      entries.splice(entries.indexOf(entry), 1);
      entry.node.remove();
      add.focus();
      changed(node);
    });
    entries.push(entry);
    node.append(entry.node);
    return entry;
  }

  givens.forEach((given) => append(given));
  return { node, add, entries };
}

/** The values of a `repeated` as a list. Each entry gets its index as its key. */
export const valuesOf = ({ entries }) => entries.map((entry, at) => {
  entry.node.dataset.field = at;
  return entry.value();
});

export function clearErrors(form) {
  form.querySelectorAll(".mistake").forEach((note) => note.remove());
  for (const input of form.querySelectorAll("[aria-invalid]")) {
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-errormessage");
  }
}

function mark(place, message, input = place.querySelector(CONTROLS)) {
  const sentence = message.replace(/^[a-z]/, (first) => first.toUpperCase()).replace(/[^.?]$/, "$&.");
  const note = el("p", { class: "mistake", id: freshId(), role: "alert" }, prose(sentence));
  place.append(note);
  input?.setAttribute("aria-invalid", "true");
  input?.setAttribute("aria-errormessage", note.id);
  for (let part = place; (part = part.parentElement?.closest("details")); ) part.open = true;
}

function pathOf(place) {
  const outer = place.parentElement?.closest("[data-field]");
  return (outer ? pathOf(outer) : "") + `${place.dataset.field}.`;
}

/** Shows a refusal's errors at their fields. Returns the messages that concern no field here. */
export function showErrors(form, error, prefix = "") {
  clearErrors(form);
  if (!error.errors?.length) return [error.message];
  const places = [...form.querySelectorAll("[data-field]")].filter((place) => !place.closest("[hidden]"));
  return error.errors.flatMap(({ field, message }) => {
    const path = `${field.replace(/\[(\d+)\]/g, ".$1")}.`;
    const around = places.filter((place) => path.startsWith(prefix + pathOf(place)));
    if (!around.length) return [field === "body" || path === prefix ? message : `${field}: ${message}`];
    mark(around.at(-1), message);
    return [];
  });
}

export const unfinished = (form) =>
  [...form.querySelectorAll(CONTROLS)].filter((input) => !input.validity.valid && !input.closest("[hidden]"));

/** Marks what the browser itself can tell is missing or wrong. Returns whether there was any. */
export function showUnfinished(form) {
  clearErrors(form);
  const inputs = unfinished(form);
  for (const input of inputs) mark(input.closest(".field, [data-field]"), input.validationMessage, input);
  return inputs.length > 0;
}
