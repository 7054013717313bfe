// The shop's placements: their list, and the editor of one.

import { attempt, button, keepFresh } from "./actions.js";
import { api, can } from "./api.js";
import { tick } from "./controls.js";
import { FACTS } from "./describe.js";
import { editor } from "./editor.js";
import { address, aside, badge, code, el, fill, linkButton, row, soft, stack, table } from "./parts.js";
import { BASES, placementFields } from "./placement-form.js";
import { authorship, editorOf, fetchOrExplain, lastChange, nameLink, newDraftNotice, remove } from "./stored.js";
import { counted } from "./words.js";

const REFRESH_SECONDS = 10;
const SOURCES = { database: ["Edited here", "good"], file: ["Set by the file", "info"], built_in: ["Built in"] };

const badges = (placement) => row(
  badge(...SOURCES[placement.source]),
  placement.enabled === false && badge("Off", "warn"),
  placement.experiment && badge("In an experiment", "warn"));

const rulesOf = ({ name }, rules) =>
  rules.filter(({ placements, status }) => ["active", "scheduled"].includes(status) && (placements?.includes(name) ?? true));

function fields(setup, placement) {
  const shared = placementFields(setup, placement);
  const enabled = tick("Switched on", placement.enabled ?? true, {}, "While it is off, its lists are empty and pages hide the strip.");
  return {
    node: stack(shared.node, el("div", { class: "section" }, enabled.node)),
    value: () => ({ ...shared.value(), arms: placement.arms, enabled: enabled.input.checked }),
  };
}

function lockOf({ source, experiment }) {
  if (source === "file") return ["This placement is set by the file ", code("intently.toml"), ". Change it there, or take it out of the file to edit it here. Rules still apply to it."];
  return experiment && ["An experiment is running on this placement. ", el("a", { href: address("experiments", experiment) }, "Stop it"), " to edit the placement."];
}

async function edit(panel, setup, saved, start) {
  const problems = stack();
  const rules = saved ? rulesOf(saved, (await api("v1/rules")).rules) : [];
  const builtIn = Object.hasOwn(BASES, saved?.name);
  const onremove = attempt(problems, async () => {
    await remove(setup, "placement", saved, builtIn ? `The placement “${saved.name}” has its defaults again.` : undefined);
    location.hash = "placements";
  });
  const ruleLinks = rules.map(({ name }, at) => el("span", {}, at > 0 && ", ", el("a", { href: editorOf("rule", name) }, el("bdi", {}, name))));
  editor(panel, setup, {
    kind: "placement", saved, start,
    taken: setup.placements.map(([name]) => name),
    fields: (placement) => fields(setup, placement),
    placementsOf: (placement, name) => [name],
    locked: saved && lockOf(saved),
    notes: [problems, saved && soft(rules.length ? ["Rules here: ", ruleLinks, ". "] : "No rule applies here. ",
      can("merchandiser") && el("a", { href: address("rules", "new", "in", saved.name) }, "Add a rule"))],
    actions: saved && [
      badges(saved),
      linkButton("History", address("history", "placement", saved.name)),
      can("merchandiser") && linkButton("Copy", address("placements", "new", saved.name)),
      can("merchandiser") && !saved.experiment && linkButton("Start an experiment", address("experiments", "new", saved.name)),
      can("merchandiser") && saved.source === "database" && button(builtIn ? "Reset to defaults" : "Delete", onremove, { class: "danger" }),
    ],
  });
}

function list(panel, setup) {
  const body = el("section", { class: "card", "aria-label": "Placements" });
  const load = () => Promise.all([api("v1/placements"), api("v1/rules")]);

  function cells(placement, rules) {
    const [[, shows], ...others] = FACTS.placement(placement).filter(([, text]) => text);
    const applying = rulesOf(placement, rules).length;
    return [
      nameLink(setup, "placement", placement.name),
      [shows, aside(others.map(([name, text]) => `${name}: ${text}`).join(" · "))],
      applying > 0 && counted(applying, "rule"),
      badges(placement),
      authorship(placement, setup),
    ];
  }

  const refresh = keepFresh(panel, load, ([{ placements }, { rules }]) => fill(body,
    table("Placements", ["Name:tight", "Shows:subject", "Rules:tight", "Status", "Changed:tight"], placements.map((one) => cells(one, rules)))),
  REFRESH_SECONDS);
  panel.firstElementChild.append(row(can("merchandiser") && linkButton("New placement", address("placements", "new"), "primary")));
  panel.append(
    soft("A placement is one strip of products. A page asks for it by name."),
    stack(lastChange(refresh), newDraftNotice(setup, "placement")),
    body);
}

export async function showPlacements(panel, setup, page, name) {
  if (!["new", "edit"].includes(page)) return list(panel, setup);
  const found = name ? await fetchOrExplain(panel, setup, "placement", name) : {};
  if (found && name && page === "edit") await edit(panel, setup, found);
  else if (found) await edit(panel, setup, undefined, { ...found, arms: undefined });
}
