// Starting a replay, following it, and reading its report.

import { attempt, button, keepFresh } from "./actions.js";
import { api, call, download } from "./api.js";
import { isUnderWay, jobBadge, jobDetail } from "./jobs.js";
import { announce, aside, card, code, el, field, fill, row, soft, stack, table } from "./parts.js";
import { count, moment } from "./words.js";

const PROTOCOLS = {
  timeline: "Timeline: what the shop would have got",
  session: "Session: Jannach, Lerche and Gdaniec",
  "given-n": "Given-n: Zanker and Jessenitschnig",
};
const pathOf = (id) => `v1/replays/${encodeURIComponent(id)}`;

function moreOfSpec(text) {
  try {
    const more = JSON.parse(text.trim() || "{}");
    if (more?.constructor === Object) return more;
  } catch {
    // said below
  }
  throw new Error('The rest of the spec is a JSON object, such as {"max_cases": 5000}.');
}

function starter(setup, started) {
  const protocol = el("select", {}, Object.entries(PROTOCOLS).map(([name, text]) => new Option(text, name)));
  const strategies = el("input", { placeholder: "All, or such as: auto, poprank", spellcheck: "false" });
  const more = el("input", { placeholder: '{"max_cases": 5000}', spellcheck: "false" });
  const [events, catalog] = [el("input", { type: "file", multiple: true }), el("input", { type: "file" })];
  const problems = stack();

  const onsubmit = attempt(problems, async () => {
    const names = strategies.value.split(/[\s,]+/).filter(Boolean);
    const body = new FormData();
    body.append("spec", JSON.stringify({ protocol: protocol.value, strategies: names, ...moreOfSpec(more.value) }));
    for (const file of events.files) body.append("events", file);
    for (const file of catalog.files) body.append("catalog", file);
    // A browser reports a refusal in mid-upload only as a lost connection.
    const bytes = [...events.files, ...catalog.files].reduce((sum, file) => sum + file.size, 0);
    if (bytes > setup.max_upload_mb * 1e6) {
      throw new Error(`An upload holds at most ${count(setup.max_upload_mb)} MB. Send Parquet, or raise max_upload_mb.`);
    }
    if (bytes) fill(problems, soft("Uploading. Keep this page open."));
    await api("v1/replays", { method: "POST", body, signal: null });
    fill(problems);
    announce("A replay is queued.");
    await started();
  });

  return card("Start a replay",
    soft("A replay trains on part of a log and measures the strategies on the rest. It changes nothing that serves."),
    el("form", { class: "stack", onsubmit },
      el("div", { class: "fields" },
        field("Protocol", protocol),
        field("Strategies", strategies, true),
        field("Rest of the spec, as JSON", more, true)),
      el("div", { class: "fields" }, field("Log files", events), field("Catalog file", catalog)),
      row(el("button", { class: "primary" }, "Start replay"), aside("Without log files, the archive is replayed."))),
    problems);
}

/** The report needs the key, so it is fetched and put in a frame in which no script runs. */
async function showReport(panel, id) {
  const problems = stack();
  const saving = (label, part, name) =>
    button(label, attempt(problems, () => download(`${pathOf(id)}/${part}`, name)));
  panel.firstElementChild.append(el("a", { href: "#replays" }, "All replays"));
  const report = await (await call(`${pathOf(id)}/report`)).text();
  panel.firstElementChild.append(
    saving("Save report", "report", `replay-${id}.html`),
    saving("Save cases", "cases", `replay-${id}.parquet`));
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
    return isUnderWay(job) && button("Cancel", attempt(problems, async () => {
      await api(pathOf(job.id), { method: "DELETE" });
      await refresh();
    }), focus);
  }

  panel.append(starter(setup, () => refresh()), problems, body);
  const refresh = keepFresh(panel, () => api("v1/replays"), ({ replays }) => {
    const rows = replays.map((job) =>
      [[moment(job.created_at), aside(code(job.id))], jobBadge(job), jobDetail(job), action(job)]);
    fill(body, card("Latest replays", rows.length
      ? table("Replays", ["Queued:tight", "State", "Outcome", ":number"], rows)
      : soft("None yet.")));
  });
}
