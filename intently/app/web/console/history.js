// Who changed which placement, rule or experiment, with a button to undo it.

import { attempt, button, confirmed, keepFresh } from "./actions.js";
import { api, can } from "./api.js";
import { FACTS } from "./describe.js";
import { address, announce, aside, badge, el, empty, fill, row, soft, stack, table } from "./parts.js";
import { findTitles } from "./pickers.js";
import { shopTime } from "./shop-time.js";
import { editorOf, undo } from "./stored.js";

const REFRESH_SECONDS = 10;
const PAGE = 50;

function verbOf({ kind, before, after }) {
  if (kind === "experiment") return after ? "Started an experiment on" : "Stopped the experiment on";
  return `${before ? (after ? "Changed" : "Deleted") : "Saved"} the ${kind}`;
}

/** The facts of what was made or deleted, or only those that a change altered. */
function difference({ kind, before, after }, setup, titles) {
  const [old, fresh] = [before, after].map((thing) => thing && FACTS[kind](thing, setup, titles));
  const lines = (fresh ?? old).flatMap(([name, text], at) => {
    const was = old && fresh ? old[at][1] : "";
    if (was === text) return [];
    const unset = name === "Switched" ? "on" : "not set";
    return [el("dt", {}, name), el("dd", {}, old && fresh ? [el("del", { class: "soft" }, was || unset), " → ", text || unset] : text)];
  });
  return el("dl", { class: "facts small" }, lines);
}

/** `kind` and `name` narrow it to one thing. */
export function showHistory(panel, setup, kind, name) {
  const [problems, body] = [stack(), el("section", { class: "card", "aria-label": "Changes" })];
  const pages = []; // where each of the pages after the first begins
  const titles = new Map();

  async function load() {
    const query = { limit: PAGE + 1, ...(name && { kind, name }), ...(pages.length && { before: pages.at(-1) }) };
    const { changes } = await api(`v1/changes?${new URLSearchParams(query)}`);
    await findTitles(titles, changes.flatMap(({ before, after }) => [before, after]));
    return changes;
  }

  const onundo = (change) => attempt(problems, async () => {
    const what = `${change.author}: ${verbOf(change).toLowerCase()} “${change.name}”.`;
    if (!(await confirmed("Undo this change?", `${what} Taking it back holds in the shop at once, and can itself be undone.`, "Undo"))) return;
    await undo(change.id);
    announce("Undone.");
    await refresh();
  });

  function cells(change, undone) {
    const href = change.kind === "experiment" ? address("experiments", (change.after ?? change.before).id) : change.undoable && change.after && editorOf(change.kind, change.name);
    return [
      el("time", { datetime: change.time }, shopTime(change.time, setup)),
      el("bdi", {}, change.author),
      [el("div", {}, verbOf(change), " ", el(href ? "a" : "b", { href, class: "name" }, el("bdi", {}, change.name)), " ", change.undoes && badge("An undo", "info")), difference(change, setup, titles)],
      undone.has(change.id)
        ? badge("Undone")
        : can("merchandiser") && change.undoable && button("Undo", onundo(change), { "aria-label": `Undo: ${verbOf(change)} ${change.name}`, "data-focus": change.id }),
    ];
  }

  const turn = (label, move) => button(label, () => {
    move();
    refresh();
  }, { "data-focus": label });

  function draw(changes) {
    if (!changes.length) return fill(body, empty("Nothing has changed yet", "Every change to a placement, a rule or an experiment appears here with its author, and can be undone."));
    const [shown, undone] = [changes.slice(0, PAGE), new Set(changes.map(({ undoes }) => undoes))];
    fill(body,
      table("Changes", ["Time:tight", "Who", "Change:subject", ":tight"], shown.map((one) => cells(one, undone))),
      row(
        pages.length > 0 && turn("Newer", () => pages.pop()),
        changes.length > PAGE && turn("Older", () => pages.push(shown.at(-1).id)),
        aside(`Times are in the shop’s zone, ${setup.timezone}. A change can be undone while no later one builds on it.`)));
  }

  panel.append(stack(name && soft(`Only the ${kind} “${name}”. `, el("a", { href: "#history" }, "Show all changes"))), problems, body);
  const refresh = keepFresh(panel, load, draw, REFRESH_SECONDS);
}
