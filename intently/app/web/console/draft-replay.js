// Replays a draft on the archive, and says what it would have cost or gained.

import { attempt, button } from "./actions.js";
import { api } from "./api.js";
import { jobDetail } from "./jobs.js";
import { aside, card, el, fill, notice, prose, row, soft, stack, tile } from "./parts.js";
import { count } from "./words.js";

const PAUSE_MS = 700;
const percent = new Intl.NumberFormat("en", { style: "percent", minimumFractionDigits: 1 }).format;

function verdict({ cases, current, draft, interval, changed_lists, sentence }, placement) {
  if (!cases) return notice("", prose(sentence));
  const tone = interval?.[0] > 0 ? "good" : interval?.[1] < 0 ? "warn" : "";
  return [
    notice(tone, prose(sentence)),
    el("div", { class: "tiles" },
      tile("Recall now", percent(current), placement), tile("With the draft", percent(draft)),
      tile("Lists changed", count(changed_lists), `of ${count(cases)}`)),
  ];
}

/** `read()` gives `{placement, drafts}`. Returns `{node, draftChanged()}`. */
export function draftReplay(read, refused) {
  const [problems, result] = [stack(), el("div", { class: "stack", "aria-live": "polite" })];
  const outdated = aside("The draft has changed since this replay.");
  let replayed = null;

  const draftChanged = () => (outdated.hidden = !replayed || replayed === JSON.stringify(read().drafts));

  async function run() {
    const { placement, drafts, complete } = read();
    if (!drafts) throw new Error(complete ? "Change something first: the draft is the same as what is live." : "Finish the form first.");
    const { id } = await api("v1/preview/replays", { json: { placement, ...drafts } }).catch((error) => {
      throw new Error(refused(error).join(" ") || "The draft has a mistake, which is marked in the form.");
    });
    replayed = JSON.stringify(drafts);
    const path = `v1/preview/replays/${id}`;
    const cancel = () => api(path, { method: "DELETE" }).catch(() => {}); // it may have ended meanwhile
    const progress = el("div");
    result.replaceChildren(row(progress, button("Cancel", cancel)));
    try {
      let job = await api(path);
      for (; ["queued", "running"].includes(job.status); job = await api(path)) {
        if (!node.isConnected) return cancel();
        fill(progress, jobDetail(job));
        await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
      }
      if (job.status === "failed") throw new Error(job.error);
      fill(result, job.result ? verdict(job.result, placement) : soft("The replay was cancelled."));
    } catch (error) {
      replayed = null;
      fill(result);
      throw error;
    } finally {
      draftChanged();
    }
  }

  outdated.hidden = true;
  const node = card("What would it have cost or gained?",
    soft("Replays past visits with and without the draft, in the placement that is previewed. Recall is how often the list held what the visitor went on to choose. Only an experiment shows sales that the draft would cause."),
    row(button("Replay on the archive", attempt(problems, run))), problems, result, outdated);
  return { node, draftChanged };
}
