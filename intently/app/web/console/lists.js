// The list that a visitor would get now, with its reasons.

import { api } from "./api.js";
import { aside, card, el, failure, field, fill, soft, stack, table, thing } from "./parts.js";

const ABOUT_AN_ITEM = ["similar", "bought_together"];
const score = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 }).format;

function shown({ items, strategy, snapshot, arm, degraded }, query) {
  const rows = items.map((item, at) =>
    [at + 1, thing(item), item.reason.text, item.score !== null && score(item.score)]);
  return [
    rows.length
      ? table("List", ["Place:tight", "Item", "Reason", "Score:number"], rows)
      : soft(query ? "Nothing on sale matches this query." : "This list is empty: the placement or the strategy has nothing to go on."),
    aside(`Ranked by ${strategy}`, arm && `, in the arm ${arm}`,
      snapshot ? `, from snapshot ${snapshot}` : ", without a snapshot", degraded && " and without the store", "."),
  ];
}

/** `lastItem` stands in for the page's item, where a placement needs one. */
export function lists(visitor_id, lastItem, setup) {
  const bases = new Map(setup.placements);
  const options = (names) => names.map((name) => new Option(name, name));
  const placement = el("select", {}, options([...bases.keys()]));
  const strategy = el("select", {}, new Option("The placement’s own", ""), options(setup.strategies));
  const item = el("input", { value: lastItem, maxlength: 256, spellcheck: "false" });
  const itemField = field("The page’s item", item);
  const words = el("input", { type: "search", maxlength: 1000, dir: "auto" });
  const wordsField = field("Query", words);
  const body = stack();
  let turn = 0;

  async function ask() {
    const mine = ++turn;
    itemField.hidden = !ABOUT_AN_ITEM.includes(bases.get(placement.value));
    const item_ids = !itemField.hidden && item.value.trim() ? [item.value] : null;
    wordsField.hidden = bases.get(placement.value) !== "search";
    const query = wordsField.hidden ? null : words.value.trim().toWellFormed();
    if (query === "") return fill(body, soft("Type a query, and press Enter."));
    const json = { visitor_id, placement: placement.value, strategy: strategy.value || null, item_ids, query };
    const content = await api("console/data/list", { json }).then((list) => shown(list, query), failure);
    if (mine === turn) fill(body, content);
  }

  ask();
  return card("Lists",
    el("div", { class: "fields", onchange: ask },
      field("Placement", placement), field("Strategy", strategy), itemField, wordsField),
    body);
}
