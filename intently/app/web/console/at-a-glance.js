// For the overview: what the strips earn, what people have set up, and what comes next.

import { api } from "./api.js";
import { address, el, tile } from "./parts.js";
import { revenueLines } from "./product.js";
import { shopTime } from "./shop-time.js";
import { editorOf } from "./stored.js";
import { count, counted } from "./words.js";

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
  const [{ rules }, { placements }, { changes: [change] }, earned] =
    await Promise.all(["v1/rules", "v1/placements", "v1/changes?limit=1", "v1/earnings?days=7"].map((path) => api(path)));
  const [next, tested] = [nextTurn(rules), placements.filter(({ experiment }) => experiment)];
  const day = (time) => el("time", { datetime: time, title: shopTime(time, setup) }, shopTime(time, setup).split(",")[0]);
  const active = rules.filter(({ status }) => status === "active").length;
  return [el("h2", {}, "The shop"), el("div", { class: "tiles" },
    tile("Earned in 7 days", revenueLines(earned), link(`From ${counted(earned.clicks, "click")}`, "#earnings")),
    tile("Rules in force", count(active), rules.length ? link("See all", "#rules") : link("Make the first", "#rules")),
    next
      ? tile(`Next: a rule ${next.verb}`, day(next.time), link(next.rule.name, editorOf("rule", next.rule.name)))
      : tile("Next", "Nothing", "No rule starts or ends"),
    tile("Running experiments", count(tested.length), link(tested.map(({ name }) => name).join(", ") || "See all", "#experiments")),
    change
      ? tile("Last change", day(change.time), link(`${change.name}, by ${change.author}`, address("history")))
      : tile("Last change", "None yet", "To a placement or a rule"))];
}
