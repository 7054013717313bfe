// A named rule as a form: what it does, where, on which pages and when.

import { ACTIONS, actionFields } from "./action-form.js";
import { freshId, labelled, pair, section, tick } from "./controls.js";
import { filterFields } from "./filter-form.js";
import { aside, el, stack } from "./parts.js";
import { onShopClock } from "./shop-time.js";

function what(setup, rule) {
  const group = freshId();
  let action = rule.action ?? "exclude";
  let fields = actionFields(setup, action, rule);
  let typed = rule; // kept, so that trying another action loses nothing
  const about = aside(ACTIONS[action].about);

  function onchange({ target }) {
    typed = { ...typed, ...fields.value() };
    action = target.value;
    const fresh = actionFields(setup, action, typed);
    fields.node.replaceWith(fresh.node);
    fields = fresh;
    about.textContent = ACTIONS[action].about;
  }

  const options = Object.entries(ACTIONS).map(([value, { name }]) =>
    el("label", {}, el("input", { type: "radio", name: group, value, checked: value === action }), name));
  return {
    node: stack(section("action", "What it does", null, el("div", { class: "segments", onchange }, options), about), fields.node),
    value: () => ({ action, ...fields.value() }),
  };
}

function where(setup, given) {
  const names = [...new Set([...setup.placements.map(([name]) => name), ...(given ?? [])])];
  const everywhere = tick("Everywhere", !given, {}, "Also in placements that are added later.");
  const boxes = names.map((name) => tick(name, given?.includes(name), { value: name }));
  const some = el("div", { class: "ticks" }, boxes.map(({ node }) => node));
  const ticked = () => boxes.filter(({ input }) => input.checked).map(({ input }) => input.value);

  function onchange() {
    some.hidden = everywhere.input.checked;
    boxes[0].input.setCustomValidity(ticked().length ? "" : "Choose a placement, or Everywhere.");
  }

  onchange();
  const node = section("placements", "Where", null, el("div", { class: "stack", onchange }, everywhere.node, some));
  return { node, value: () => (some.hidden ? undefined : ticked()) };
}

function moment(setup, key, label, given, hint) {
  const shown = onShopClock(given, setup);
  const input = el("input", { type: "datetime-local", value: shown, min: "1971-01-01T00:00", max: "2999-12-31T00:00" });
  // An untouched time goes back as it came, with its seconds and its side of a change of the clocks.
  return { node: labelled(key, label, input, hint), value: () => (input.value === shown ? given : input.value) || undefined };
}

/** Returns `{node, value()}`, where the value is a body for `PUT /v1/rules/{name}`. */
export function ruleFields(setup, rule) {
  const [does, placements] = [what(setup, rule), where(setup, rule.placements)];
  const when = filterFields(setup, rule.when, { same: false, none: "On every page. With a condition, only on the pages of products that meet it." });
  const starts = moment(setup, "starts", "Starts", rule.starts, "Empty for at once.");
  const ends = moment(setup, "ends", "Ends", rule.ends, "Empty for never.");
  const enabled = tick("Switched on", rule.enabled ?? true, {}, "A rule that is off is kept, and an experiment can try it.");
  return {
    node: stack(
      does.node,
      placements.node,
      section("when", "On which pages", null, when.node),
      section(null, "When", `In the shop’s time zone, ${setup.timezone}.`, pair(starts.node, ends.node), enabled.node)),
    value: () => ({
      ...does.value(),
      placements: placements.value(),
      when: Object.keys(when.value()).length ? when.value() : undefined,
      starts: starts.value(),
      ends: ends.value(),
      enabled: enabled.input.checked,
    }),
  };
}
