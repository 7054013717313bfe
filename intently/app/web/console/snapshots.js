// Which snapshot serves, going back to another, and the trainings that make them.

import { attempt, button, confirmed, keepFresh } from "./actions.js";
import { api, can } from "./api.js";
import { isUnderWay, jobBadge, jobDetail } from "./jobs.js";
import { announce, aside, badge, card, code, el, fill, notice, prose, soft, stack, table } from "./parts.js";
import { count, duration, moment } from "./words.js";

const SHOWN_TRAININGS = 20;
const COUNTS = ["events", "visitors", "items"];
const FORCE = "force=true";

/** An error advises the API's parameter, for which this panel has a button. */
export const inPanelTerms = (quoted) => (quoted === FORCE ? ["the button ", el("b", {}, "Train anyway")] : code(quoted));

function learned({ auto, notes, problem }) {
  if (problem) return [badge("damaged", "bad"), " ", prose(problem)];
  const uses = auto?.uses === "ranker" ? `A ranker learned from ${auto.goal}` : "The fixed blend";
  return [auto && prose(`${uses}: ${auto.reason}.`), notes.map((note) => aside(prose(note)))];
}

function schedule(held, hours) {
  if (held) {
    return notice("warn", "Rolled back. No training is scheduled until you promote the latest snapshot or train now.");
  }
  if (!hours) return soft("Scheduled training is off: ", code("train_hours"), " is 0.");
  return soft(`The worker trains every ${duration(hours * 3600)}, and sooner when there is no snapshot or the archive has doubled.`);
}

export function showSnapshots(panel, setup) {
  const [problems, body] = [stack(), stack()];
  let training = false;

  async function train(force) {
    if (training) return announce("A training is already under way.");
    await api(`v1/trainings?force=${force}`, { method: "POST" });
    training = true;
    announce("A training is queued.");
    await refresh();
  }

  const trainAnyway = attempt(problems, async () => {
    const text = "The new snapshot will serve even if it has much less data than the current one.";
    if (await confirmed("Train anyway?", text, "Train")) await train(true);
  });

  function promotion({ id }, isLatest) {
    const verb = isLatest ? "Promote" : "Roll back";
    const text = `Lists will come from snapshot ${id} at once. ` + (isLatest
      ? "Scheduled training goes on."
      : "No training is scheduled until you promote the latest snapshot or train now.");
    return button(verb, attempt(problems, async () => {
      if (!(await confirmed(isLatest ? "Promote this snapshot?" : "Roll back?", text, verb))) return;
      await api(`v1/snapshots/${encodeURIComponent(id)}/promote`, { method: "POST" });
      announce(`Snapshot ${id} is current.`);
      await refresh();
    }), { "data-focus": id });
  }

  const snapshotRow = (one, at) => [
    [one.created && moment(one.created), aside(code(one.id))],
    ...COUNTS.map((name) => name in one.counts && count(one.counts[name])),
    learned(one),
    one.current ? badge("current", "good") : !one.problem && can("admin") && promotion(one, at === 0),
  ];

  const trainingRow = (job, at) => [
    moment(job.created_at),
    jobBadge(job),
    [
      jobDetail(job, inPanelTerms),
      at === 0 && job.error?.includes(FORCE) &&
        el("p", {}, button("Train anyway", trainAnyway, { "data-focus": "force" })),
    ],
  ];

  if (can("admin")) {
    panel.firstElementChild.append(button("Train now", attempt(problems, () => train(false)), { class: "primary" }));
  }
  panel.append(problems, body);
  const load = () => Promise.all([api("v1/snapshots"), api("v1/trainings")]);
  const refresh = keepFresh(panel, load, ([{ snapshots, held }, { trainings }]) => {
    training = trainings.some(isUnderWay);
    const columns = ["Trained:tight", "Events:number", "Visitors:number", "Items:number", "What auto uses", ":number"];
    fill(body,
      schedule(held, setup.train_hours),
      card("Kept snapshots", snapshots.length
        ? table("Snapshots", columns, snapshots.map(snapshotRow))
        : soft("None yet. The first comes soon after the first events.")),
      card("Trainings", trainings.length
        ? table("Trainings", ["Queued:tight", "State", "Outcome"], trainings.slice(0, SHOWN_TRAININGS).map(trainingRow))
        : soft("The worker has run none. Those of ", code("intently train"), " are not listed.")));
  });
}
