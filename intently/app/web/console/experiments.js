// The experiments, running and past, and one of them with what can be done about it.

import { attempt, button, confirmed, keepFresh } from "./actions.js";
import { api, can } from "./api.js";
import { effectChoice, showExperimentForm } from "./experiment-form.js";
import { additions, armsTable, measures } from "./experiment-result.js";
import { address, announce, aside, badge, card, code, el, empty, fill, linkButton, notice, row, stack, table } from "./parts.js";
import { count } from "./words.js";

const REFRESH_SECONDS = 20; // results are costly, and the worker adds to them once a minute

const titleOf = ({ name, placement }) => name ?? `Experiment on ${placement}`;
const link = (one) => el("a", { class: "name", href: address("experiments", one.id), "data-focus": one.id }, titleOf(one));
const visitorsOf = ({ result }) => count(result.arms.reduce((sum, arm) => sum + arm.visitors, 0));
const dates = (setup) => new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: setup.timezone });

function outcome({ status, adopted, result: { winner } }) {
  if (adopted) return badge(`Adopted: ${adopted}`, "good");
  if (winner) return badge(`Winner: ${winner}`, "good");
  return badge(status === "running" ? "No winner yet" : "No winner");
}

function story(one, setup) {
  const day = (time) => dates(setup).format(new Date(time));
  const by = (author) => (author ? ` by ${author}` : "");
  return aside(code(one.placement), ` · ${visitorsOf(one)} visitors · Started ${day(one.started_at)}`,
    one.source === "file" ? " in intently.toml" : by(one.author),
    one.stopped_at && ` · Stopped ${day(one.stopped_at)}${by(one.stopped_by)}`);
}

/** The buttons that change an experiment. Each is null where it cannot be used. */
function actions(problems, refresh) {
  const press = (label, key, action, kind) => can("merchandiser") &&
    button(label, attempt(problems, async () => (await action()) && refresh()), { class: kind, "data-focus": key });
  const post = async (path, json, said) => {
    await api(path, { json });
    announce(said);
    return true;
  };
  return {
    stop: (one) => one.status === "running" && one.source !== "file" && press("Stop", `stop ${one.id}`, async () =>
      (await confirmed("Stop the experiment?", `Every visitor gets ${one.placement} as it is. The result is kept.`, "Stop", "danger"))
      && post(`v1/experiments/${one.id}/stop`, {}, "Stopped. The result is kept.")),
    adopt(one, arm) {
      const { possible, sentence } = one.adoption[arm];
      const won = arm === one.result.winner;
      const doubt = `It has not been shown to sell more. ${one.status === "running" ? "The experiment stops. " : ""}`;
      return possible && one.adopted !== arm && press(`Adopt “${arm}”`, `adopt ${one.id} ${arm}`, async () =>
        (won || (await confirmed(`Adopt “${arm}”?`, doubt + sentence, "Adopt")))
        && post(`v1/experiments/${one.id}/adopt`, { arm }, `Adopted “${arm}”.`), won && "primary");
    },
    undo: (one) => one.change && press("Undo the adoption", `undo ${one.id}`, () =>
      post(`v1/changes/${one.change}/undo`, {}, "The adoption is undone.")),
  };
}

const standing = (one) => [
  notice(one.result.winner ? "good" : "", one.result.verdict),
  one.note && notice("warn", one.note),
];
const outlook = ({ forecast }) => forecast && el("p", { class: forecast.enough_traffic ? "soft" : "notice warn" }, forecast.sentence);

function overview(all, setup, act) {
  if (!all.length) {
    return el("section", { class: "card" }, empty("No experiments yet",
      "Split a placement’s visitors between two versions, and see which sells more. Show some of them no list at all to learn what Intently adds.",
      can("merchandiser") && linkButton("Start the first one", address("experiments", "new"))));
  }
  const running = all.filter(({ status }) => status === "running").map((one) => {
    const { winner } = one.result;
    const adopt = winner && act.adopt(one, winner);
    return el("section", { class: "card", "aria-label": titleOf(one) },
      row(el("h2", {}, link(one)), badge("Running", "info"), outcome(one)),
      story(one, setup), standing(one), outlook(one),
      row(adopt, act.stop(one), adopt && aside(one.adoption[winner].sentence)));
  });
  const past = all.filter(({ status }) => status !== "running").map((one) => [
    link(one), code(one.placement),
    dates(setup).formatRange(new Date(one.started_at), new Date(one.stopped_at)), visitorsOf(one), outcome(one),
  ]);
  return [running, past.length > 0 && card("Past experiments",
    table("Past experiments", ["Experiment", "Placement", "Dates", "Visitors:number", "Outcome"], past))];
}

function described(arm) {
  if (arm.holdout) return "Shows no list.";
  const plain = { base: "shows", strategy: "strategy", n: "length", max_seen: "most items already seen" };
  const parts = [
    ...Object.entries(plain).map(([key, word]) => arm[key] != null && `${word} ${arm[key]}`),
    arm.fill != null && (arm.fill ? "fills a short list" : "leaves a short list short"),
    arm.explore != null && `gives new products ${arm.explore ? "a" : "no"} chance`,
    ...["options", "filter", "rules"].map((key) => arm[key] && `its own ${key}`),
    arm.with_rules?.length && `with the rules: ${arm.with_rules.join(", ")}`,
    arm.without_rules?.length && `without the rules: ${arm.without_rules.join(", ")}`,
  ].filter(Boolean);
  return parts.length ? `Differs in: ${parts.join("; ")}.` : "The placement, unchanged.";
}

function armCard(one, { arm }, at, act) {
  const { sentence, toml } = one.adoption[arm];
  const weights = Object.values(one.arms).reduce((sum, { weight = 1 }) => sum + weight, 0);
  const share = Math.round((100 * (one.arms[arm].weight ?? 1)) / weights);
  return el("div", { class: "arm", role: "group", "aria-label": arm },
    row(el("h3", {}, arm), !at && badge("Control"), aside(`${share}% of visitors`)),
    el("p", {}, described(one.arms[arm])),
    one.adopted !== arm && aside(one.adoption[arm].possible && "If adopted: ", sentence),
    toml && el("pre", {}, toml),
    row(one.adopted === arm && badge("Adopted", "good"), arm !== one.result.winner && act.adopt(one, arm)));
}

function detail(one, setup, act) {
  const { result } = one;
  return [
    el("section", { class: "card", "aria-label": "Verdict" },
      row(el("h2", {}, titleOf(one)), one.status === "running" ? badge("Running", "info") : badge("Stopped"), outcome(one)),
      story(one, setup), standing(one), outlook(one),
      one.status === "stopped" && !result.final && aside("Late orders and refunds can still move these figures a little."),
      one.status === "running" && one.source === "file" && aside("To stop it, remove its arms from intently.toml and restart. The result is kept."),
      row(result.winner && act.adopt(one, result.winner), act.stop(one), act.undo(one))),
    additions(result),
    card("For each visitor", measures(one),
      aside("A bar is where the true value very likely lies, however often you look. Only what visitors buy in the whole shop makes a winner.")),
    card("Arms", el("div", { class: "arms" }, result.arms.map((arm, at) => armCard(one, arm, at, act))), armsTable(result)),
  ];
}

export function showExperiments(panel, setup, id, placement) {
  const heading = panel.firstElementChild;
  panel.classList.add("experiments");
  if (id) {
    heading.firstElementChild.replaceChildren(
      el("a", { class: "crumb", href: "#experiments" }, "Experiments"), id === "new" ? " / New" : " / Result");
  }
  if (id === "new") return showExperimentForm(panel, setup, placement);

  const [problems, body] = [stack(), stack()];
  const effect = effectChoice();
  const sizing = el("label", { class: "row soft small", hidden: true }, "Forecast for", effect);
  heading.append(sizing);
  if (!id && can("merchandiser")) heading.append(linkButton("New experiment", address("experiments", "new"), "primary"));
  panel.append(problems, body);
  const act = actions(problems, () => refresh());
  const load = () => api(`v1/experiments${id ? `/${encodeURIComponent(id)}` : ""}?effect=${effect.value}`);
  const refresh = keepFresh(panel, load, (found) => {
    sizing.hidden = !(found.experiments ?? [found]).some(({ forecast }) => forecast);
    fill(body, id ? detail(found, setup, act) : overview(found.experiments, setup, act));
  }, REFRESH_SECONDS);
  effect.addEventListener("change", refresh);
}
