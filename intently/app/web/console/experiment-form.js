// The form that starts an experiment, with how long it would take.

import { attempt } from "./actions.js";
import { api, can } from "./api.js";
import { choice, labelled, numberInput, pair, removeButton, repeated, section, showErrors, showUnfinished, tick } from "./controls.js";
import { address, announce, aside, el, failure, fill, linkButton, notice, row, stack } from "./parts.js";
import { placementFields } from "./placement-form.js";

const MAX_ARMS = 6;
const KINDS = [["same", "The placement as it is"], ["other", "Other settings or rules"], ["holdout", "No list at all"]];
const FIRST_ARMS = [{ name: "current", kind: "same" }, { name: "no list", kind: "holdout" }];

export const effectChoice = () =>
  choice([2, 5, 10, 20, 50].map((size) => [`${size / 100}`, `a change of ${size}% in orders`]), "0.1");

/** The keys in which the fields now differ from the placement. */
function differences(setup, placement) {
  const fields = placementFields(setup, placement);
  const before = structuredClone(fields.value());
  // An arm cannot unset a number: left empty, it is the placement's.
  for (const key of ["n", "max_seen"]) {
    if (before[key] != null) fields.node.querySelector(`[data-field="${key}"] input`).placeholder = before[key];
  }
  function value() {
    const now = fields.value();
    const arm = Object.fromEntries(Object.entries(now).filter(([key, one]) => JSON.stringify(one) !== JSON.stringify(before[key])));
    if ("options" in arm || "strategy" in arm) arm.options = now.options ?? (arm.strategy ? undefined : {});
    if ("filter" in arm) arm.filter ??= {};
    return arm;
  }
  return { node: fields.node, value };
}

function ruleTicks(rules, placement) {
  const ticks = rules.map((rule) => {
    const holds = rule.status !== "off" && (rule.placements?.includes(placement.name) ?? true);
    const hint = { scheduled: "Its dates have not begun.", ended: "Its dates are over." }[rule.status];
    return { name: rule.name, holds, ...tick(rule.name, holds, {}, hint) };
  });
  const turned = (on) => {
    const names = ticks.filter(({ holds, input }) => holds !== on && input.checked === on).map(({ name }) => name);
    return names.length ? names : undefined;
  };
  return {
    node: rules.length > 0 && section("with_rules", "Rules that hold", "To test a new rule, save it turned off and tick it here.",
      el("div", { class: "ticks" }, ticks.map(({ node }) => node))),
    value: () => ({ with_rules: turned(true), without_rules: turned(false) }),
  };
}

function armFields(setup, placement, rules, given, remove) {
  const name = el("input", { value: given.name, required: true, maxlength: 60, autocomplete: "off" });
  const kind = choice(KINDS, given.kind);
  const weight = numberInput(1, { min: 1, max: 1000, required: true });
  const [title, share, settings] = [el("h3"), aside(), stack()];
  const remover = removeButton("Remove the arm", remove);
  let [own, ticks] = [];

  function show() {
    if (kind.value === "other" && !own) {
      [own, ticks] = [differences(setup, placement), ruleTicks(rules, placement)];
      fill(settings, own.node, ticks.node);
    }
    settings.hidden = kind.value !== "other";
  }
  kind.addEventListener("change", () => {
    if (name.value === "no list" && kind.value !== "holdout") name.value = "new";
    show();
  });
  show();

  const node = el("div", { class: "arm", role: "group" },
    row(title, share, remover),
    pair(labelled("name", "Arm’s name", name), labelled("holdout", "Its visitors get", kind), labelled("weight", "Weight", weight)),
    settings);
  const value = () => ({
    ...{ holdout: { holdout: true }, other: own && { ...own.value(), ...ticks.value() } }[kind.value],
    weight: weight.valueAsNumber,
  });
  return { node, value, name, weight, title, share, remover };
}

export async function showExperimentForm(panel, setup, asked) {
  if (!can("merchandiser")) return panel.append(notice("", "A merchandiser or an admin can start an experiment."));
  const [{ placements }, { rules }, { experiments }] =
    await Promise.all(["placements", "rules", "experiments"].map((name) => api(`v1/${name}`)));
  const busy = new Set(experiments.filter(({ status }) => status === "running").map(({ placement }) => placement));
  const chosen = asked ?? placements.find(({ name }) => !busy.has(name))?.name;
  const placement = choice(placements.map(({ name }) => [name, busy.has(name) ? `${name} (being tested)` : name]), chosen);
  const name = el("input", { maxlength: 200, autocomplete: "off", placeholder: "Optional" });
  const effect = effectChoice();
  const [armsPlace, problems] = [stack(), stack()];
  const outlook = el("div", { role: "status" });
  let arms;
  let asking;

  function drawArms() {
    const tested = placements.find((one) => one.name === placement.value);
    let added = FIRST_ARMS.length;
    arms = repeated(FIRST_ARMS, (given, remove) =>
      armFields(setup, tested, rules, given ?? { name: `arm ${++added}`, kind: "other" }, remove), "Add an arm");
    armsPlace.replaceChildren(arms.node, row(arms.add));
  }

  function update() {
    const weights = arms.entries.map(({ weight }) => (weight.validity.valid ? weight.valueAsNumber : 1));
    const [total, names] = [weights.reduce((sum, one) => sum + one), arms.entries.map((arm) => arm.name.value.trim())];
    arms.entries.forEach((arm, at) => {
      arm.node.ariaLabel = arm.title.textContent = at ? `Arm ${at + 1}` : "Control";
      arm.node.dataset.field = `arms.${names[at]}`;
      arm.share.textContent = `${Math.round((100 * weights[at]) / total)}% of visitors`;
      arm.remover.hidden = weights.length <= 2;
      // A browser sorts keys that are numbers, which would change the control.
      const unfit = /^\d*$/.test(names[at]) && "Give it a name with a letter";
      arm.name.setCustomValidity(unfit || (names.indexOf(names[at]) < at ? "Another arm has this name" : ""));
    });
    arms.add.hidden = weights.length >= MAX_ARMS;
    forecast(new URLSearchParams([["placement", placement.value], ["effect", effect.value], ...weights.map((one) => ["weight", one])]).toString());
  }

  async function forecast(query) {
    if (asking === (asking = query)) return;
    const shown = await api(`v1/experiments/forecast?${query}`)
      .then(({ enough_traffic, sentence }) => notice(enough_traffic ? "" : "warn", sentence), failure);
    if (asking === query) fill(outlook, shown);
  }

  async function start() {
    if (showUnfinished(form)) return form.querySelector("[aria-invalid]").focus();
    const given = arms.entries.map((arm) => [arm.name.value.trim(), arm.value()]);
    try {
      const json = { placement: placement.value, name: name.value, arms: Object.fromEntries(given) };
      location.hash = address("experiments", (await api("v1/experiments", { json })).id);
      announce("The experiment is running.");
    } catch (error) {
      const left = showErrors(form, error);
      form.querySelector("[aria-invalid]")?.focus();
      if (left.length) throw new Error(left.join(" "));
    }
  }

  placement.addEventListener("change", drawArms);
  const form = el("form", { class: "card", novalidate: true, "aria-label": "New experiment", onsubmit: attempt(problems, start), onchange: update, oninput: update },
    pair(labelled("placement", "Placement", placement), labelled("name", "Name", name)),
    el("fieldset", { class: "section" },
      el("legend", {}, "Arms"),
      aside("Each visitor stays in one arm, and each arm is compared with the control. One with no list shows what Intently adds."),
      armsPlace),
    el("fieldset", { class: "section" },
      el("legend", {}, "How long it takes"), pair(labelled("effect", "To find", effect)), outlook),
    problems,
    row(el("button", { class: "primary" }, "Start the experiment"), linkButton("Cancel", "#experiments"),
      aside("While it runs, the placement cannot be edited.")));
  drawArms();
  update();
  panel.append(form);
}
