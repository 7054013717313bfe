// For the overview: what people have set up in the shop, and what comes next.

import { api } from "./api.js";
import { address, el, tile } from "./parts.js";
import { shopTime } from "./shop-time.js";
import { editorOf } from "./stored.js";
import { count } from "./words.js";

const link = (text, href) => el("a", { href }, el("bdi", {}, text));

/** The rule that starts or ends next. */
function nextTurn(rules) {
  const turns = rules.flatMap((rule) => {
    if (rule.status === "scheduled") return [{ rule, verb: "starts", time: rule.starts }];
    return rule.status === "active" && rule.ends ? [{ rule, verb: "ends", time: rule.ends }] : [];
  });
  return turns.toSorted((a, b) => new Date(a.time) - new Date(b.time))[0];
}

export async function atAGlance(setup) {
  const [{ rules }, { placements }, { changes: [change] }] =
    await Promise.all(["v1/rules", "v1/placements", "v1/changes?limit=1"].map((path) => api(path)));
  const [next, tested] = [nextTurn(rules), placements.filter(({ experiment }) => experiment)];
  const active = rules.filter(({ status }) => status === "active").length;
  return el("div", { class: "tiles" },
    tile("Rules in force", count(active), rules.length ? link("See all", "#rules") : link("Make the first", "#rules")),
    next
      ? tile(`Next: a rule ${next.verb}`, shopTime(next.time, setup), link(next.rule.name, editorOf("rule", next.rule.name)))
      : tile("Next", "Nothing planned", "No rule starts or ends"),
    tile("Running experiments", count(tested.length), link(tested.map(({ name }) => name).join(", ") || "See all", "#experiments")),
    change
      ? tile("Last change", shopTime(change.time, setup), link(`${change.name}, by ${change.author}`, address("history")))
      : tile("Last change", "None yet", "To a placement or a rule"));
}
