// Starting a replay, following it, and reading its report.

import { attempt, button, keepFresh } from "./actions.js";
import { api, call, can, download } from "./api.js";
import { isUnderWay, jobBadge, jobDetail } from "./jobs.js";
import { aside, card, code, el, fill, soft, stack, table } from "./parts.js";
import { inFormTerms, replayForm } from "./replay-form.js";
import { count, moment } from "./words.js";

const NAMED_FILES = 3;
const pathOf = (id) => `v1/replays/${encodeURIComponent(id)}`;

/** What was replayed, and how. */
function subject({ events, catalog, spec: { protocol = "timeline", strategies = [], reading, ...rest } }) {
  const more = events.length - NAMED_FILES;
  const log = events.slice(0, NAMED_FILES).join(", ") + (more > 0 ? ` and ${count(more)} more` : "");
  const names = strategies.map((one) => one.label ?? one).join(", ");
  const settings = Object.entries({ ...reading, ...rest }).map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  return [
    el("b", {}, log || "The archive"),
    catalog && ` with ${catalog}`,
    aside(`${protocol} · ${names || "all strategies"}`),
    settings.length > 0 && aside(code(settings.join(", "))),
  ];
}

/** The report may need the key, so it is fetched and put in a frame in which no script runs. */
async function showReport(panel, id) {
  const problems = stack();
  const saving = (label, part, name) =>
    button(label, attempt(problems, () => download(`${pathOf(id)}/${part}`, name)));
  panel.firstElementChild.append(el("a", { href: "#replays" }, "All replays"));
  const report = await (await call(`${pathOf(id)}/report`)).text();
  panel.firstElementChild.append(saving("Save report", "report", `replay-${id}.html`));
  if (can("admin")) panel.firstElementChild.append(saving("Save cases", "cases", `replay-${id}.parquet`));
  const frame = el("iframe", { title: "Replay report", sandbox: "allow-same-origin", src: "console/frame" });
  frame.addEventListener("load", () => (frame.contentDocument.documentElement.innerHTML = report));
  panel.append(problems, frame);
}

export function showReplays(panel, setup, id) {
  if (id) return showReport(panel, id);
  const [problems, body] = [stack(), stack()];

  function action(job) {
    const focus = { "data-focus": job.id };
    if (job.status === "done") return el("a", { href: `#replays/${job.id}`, ...focus }, "Read report");
    return isUnderWay(job) && can("admin") && button("Cancel", attempt(problems, async () => {
      await api(pathOf(job.id), { method: "DELETE" });
      await refresh();
    }), focus);
  }

  if (can("admin")) panel.append(replayForm(setup, () => refresh()));
  panel.append(problems, body);
  const refresh = keepFresh(panel, () => api("v1/replays"), ({ replays }) => {
    const rows = replays.map((job) => [
      [moment(job.created_at), aside(code(job.id))],
      subject(job),
      jobBadge(job),
      jobDetail(job, inFormTerms),
      action(job),
    ]);
    fill(body, card("Latest replays", rows.length
      ? table("Replays", ["Queued:tight", "Replay:subject", "State", "Outcome", ":number"], rows)
      : soft("None yet.")));
  });
}
