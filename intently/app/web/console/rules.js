// The shop's rules: their list, and the editor of one.

import { ACTIONS } from "./action-form.js";
import { attempt, button, keepFresh } from "./actions.js";
import { api, can } from "./api.js";
import { datesText, pagesText, ruleText, whereText } from "./describe.js";
import { editor } from "./editor.js";
import { conditionsOf } from "./filter-form.js";
import { address, aside, badge, el, empty, fill, linkButton, notice, prose, row, soft, stack, table } from "./parts.js";
import { findTitles } from "./pickers.js";
import { ruleFields } from "./rule-form.js";
import { authorship, fetchOrExplain, lastChange, nameLink, newDraftNotice, pathOf, remove, save } from "./stored.js";

const REFRESH_SECONDS = 10;
const STATUSES = { active: ["Active", "good"], scheduled: ["Scheduled", "info"], off: ["Off"], ended: ["Ended"] };
const rank = ({ status }) => Object.keys(STATUSES).indexOf(status);
export const statusBadge = ({ status }) => badge(...STATUSES[status]);

function suggestName(rule) {
  const [first] = conditionsOf(rule.filter?.$or?.[0] ?? rule.filter);
  const about = rule.item_id ?? rule.attribute ?? (first?.test === "in" ? first.values[0] : first?.attribute);
  return `${ACTIONS[rule.action].name} ${about ?? ""}`.replaceAll("/", " ").trim().slice(0, 60).toWellFormed();
}

/** What a new rule begins as, by the address: a copy of another, or one about a product. */
async function startOf(how, what) {
  if (how === "copy") return api(pathOf("rule", what));
  if (how === "pin") return { action: "pin", item_id: what };
  if (how === "in") return { placements: [what] };
  return how === "exclude" ? { action: "exclude", filter: { item_id: what } } : {};
}

async function edit(panel, setup, saved, start) {
  const problems = stack();
  const onremove = attempt(problems, async () => {
    await remove(setup, "rule", saved);
    location.hash = "rules";
  });
  editor(panel, setup, {
    kind: "rule", saved, start, suggestName,
    taken: saved ? [] : (await api("v1/rules")).rules.map(({ name }) => name),
    dormant: saved?.status !== "active",
    fields: (rule) => ruleFields(setup, rule),
    placementsOf: ({ placements }) => (placements?.length ? placements : setup.placements.map(([name]) => name)),
    notes: [problems, saved?.problem && notice("warn", prose(saved.problem))],
    actions: saved && [
      statusBadge(saved),
      linkButton("History", address("history", "rule", saved.name)),
      can("merchandiser") && linkButton("Copy", address("rules", "new", "copy", saved.name)),
      can("merchandiser") && button("Delete", onremove, { class: "danger" }),
    ],
  });
}

function list(panel, setup) {
  const create = () => can("merchandiser") && linkButton("New rule", address("rules", "new"), "primary");
  const [news, body] = [stack(), el("section", { class: "card", "aria-label": "Rules" })];
  const search = el("input", { type: "search", placeholder: "Find a rule", "aria-label": "Find a rule", hidden: true, oninput: () => draw() });
  const titles = new Map();
  let rules = [];

  async function load() {
    const found = (await api("v1/rules")).rules;
    await findTitles(titles, found);
    return found.toSorted((a, b) => rank(a) - rank(b));
  }

  // The row is looked up when pressed, since an unchanged table keeps its buttons.
  const toggle = (name) => attempt(news, async () => {
    const rule = rules.find((one) => one.name === name);
    await save("rule", name, { ...rule, enabled: !rule.enabled }, rule.version);
    await refresh();
    news.replaceChildren(lastChange(refresh));
  });

  function cells(rule) {
    const verb = rule.enabled ? "Turn off" : "Turn on";
    return [
      [nameLink(setup, "rule", rule.name), aside(ruleText(rule, titles.get(rule.item_id))), rule.problem && el("p", { class: "notice warn small" }, prose(rule.problem))],
      statusBadge(rule),
      [whereText(rule), aside(pagesText(rule))],
      datesText(rule, setup) || "Always",
      authorship(rule, setup),
      can("merchandiser") && rule.status !== "ended" && button(verb, toggle(rule.name), { "aria-label": `${verb} ${rule.name}`, "data-focus": `toggle ${rule.name}` }),
    ];
  }

  function draw() {
    search.hidden = !rules.length;
    const typed = search.value.trim().toLowerCase();
    const found = rules.filter((rule) =>
      [rule.name, ruleText(rule, titles.get(rule.item_id)), whereText(rule), pagesText(rule), rule.status].join(" ").toLowerCase().includes(typed));
    if (!rules.length) {
      return fill(body, empty("No rules yet", "A rule excludes, boosts or pins products, in the whole shop or in some placements, always or between two dates. You see what it does before it goes live.", create()));
    }
    fill(body, found.length
      ? [table("Rules", ["Rule:subject", "Status", "Where", "Dates", "Changed:tight", ":tight"], found.map(cells)), aside(`Times are in the shop’s zone, ${setup.timezone}.`)]
      : soft("No rule matches."));
  }

  panel.firstElementChild.append(row(search, create()));
  panel.append(news, stack(newDraftNotice(setup, "rule")), body);
  const refresh = keepFresh(panel, load, (loaded) => {
    rules = loaded;
    draw();
  }, REFRESH_SECONDS);
  news.append(stack(lastChange(refresh)));
}

export async function showRules(panel, setup, page, ...about) {
  if (page === "new") return edit(panel, setup, undefined, await startOf(...about));
  if (page !== "edit") return list(panel, setup);
  const saved = await fetchOrExplain(panel, setup, "rule", about[0]);
  if (saved) await edit(panel, setup, saved);
}
