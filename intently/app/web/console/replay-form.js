// The form that starts a replay, and the spec that it sends.

import { attempt } from "./actions.js";
import { api } from "./api.js";
import { isUnderWay } from "./jobs.js";
import { announce, aside, card, code, el, field, fill, row, soft, stack } from "./parts.js";
import { count } from "./words.js";

const PROTOCOLS = {
  timeline: "Timeline: what the shop would have got",
  session: "Session: Jannach, Lerche and Gdaniec",
  "given-n": "Given-n: Zanker and Jessenitschnig",
};
const DATE_ORDERS = { "": "As the file shows", "day-first": "day-first", "month-first": "month-first" };
// The form's name for each field of the spec that a message may advise.
const LABELS = new Map([
  ["cut", "Cut, in UTC"],
  ["known_events", "Known events"],
  ["max_cases", "Max cases"],
  ["reading.columns", "Columns"],
  ["reading.types", "Event types"],
  ["reading.timezone", "Time zone"],
  ["reading.dates", "Date order"],
  ["reading.encoding", "Encoding"],
]);

function objectOf(text) {
  try {
    const parsed = JSON.parse(text);
    return parsed?.constructor === Object ? parsed : null;
  } catch {
    return null;
  }
}

/** What a message quotes of the spec, a field's name or JSON to send, as this form takes it. */
export function inFormTerms(quoted) {
  if (LABELS.has(quoted)) return el("b", {}, LABELS.get(quoted));
  const [name, value] = Object.entries(objectOf(quoted)?.reading ?? {})[0] ?? [];
  if (!LABELS.has(`reading.${name}`)) return code(quoted);
  const typed = typeof value === "string" ? value : Object.entries(value)[0].join("=");
  return [code(typed), " under ", inFormTerms(`reading.${name}`)];
}

/** Lines of `name=value` as an object, or undefined if there are none. */
function pairsOf({ name, value, placeholder }, pattern) {
  const pairs = value.split("\n").filter((line) => line.trim()).map((line) => {
    const found = line.match(pattern);
    if (!found) throw new Error(`${LABELS.get(name)}: write one pair on each line, such as ${placeholder.split("\n")[0]}.`);
    return [found[1].trim(), found[2].trim()];
  });
  return pairs.length ? Object.fromEntries(pairs) : undefined;
}

/** What is no plain number stays text, for the service to take or refuse. */
const numberOrText = (typed) => (String(Number(typed)) === typed && isFinite(typed) ? Number(typed) : typed);

/** An empty field is left out, so that the service's default applies. */
function specOf(fields) {
  const text = (name) => fields[name].value.trim() || undefined;
  const more = objectOf(text("more") ?? "{}");
  if (!more) throw new Error('The rest of the spec is a JSON object, such as {"length": 5}.');
  return JSON.stringify({
    protocol: text("protocol"),
    strategies: text("strategies")?.split(/[\s,]+/).filter(Boolean),
    cut: text("cut") && new Date(`${text("cut")}Z`),
    known_events: text("known_events")?.split(/[\s,]+/).filter(Boolean).map(numberOrText),
    max_cases: text("max_cases") && Number(text("max_cases")),
    ...more,
    reading: {
      // The file's own word may hold an equals sign: it comes last in one, and first in the other.
      columns: pairsOf(fields["reading.columns"], /^([^=]+)=(.+)$/),
      types: pairsOf(fields["reading.types"], /^(.+)=([^=]+)$/),
      timezone: text("reading.timezone"),
      dates: text("reading.dates"),
      encoding: text("reading.encoding"),
      ...more.reading,
    },
  });
}

function controls() {
  const input = (name, placeholder, more) => el("input", { name, placeholder, spellcheck: "false", ...more });
  const lines = (name, placeholder) => el("textarea", { name, placeholder, rows: 2, spellcheck: "false" });
  const choice = (name, options) =>
    el("select", { name }, Object.entries(options).map(([value, text]) => new Option(text, value)));
  const named = (control, wide) => field(LABELS.get(control.name), control, wide);
  return [
    el("div", { class: "fields" },
      field("Log files", el("input", { name: "events", type: "file", multiple: true })),
      field("Catalog file", el("input", { name: "catalog", type: "file" }))),
    el("div", { class: "fields" },
      field("Protocol", choice("protocol", PROTOCOLS)),
      field("Strategies", input("strategies", "All, or such as: auto, poprank"), true),
      named(input("cut", null, { type: "datetime-local" }))),
    el("div", { class: "fields" },
      named(input("known_events", "All, or such as: 0, 2000, all", { size: 24 })),
      named(input("max_cases", "20000", { type: "number", min: 1 })),
      field("Rest of the spec, as JSON", input("more", '{"length": 5}'), true)),
    el("fieldset", { class: "fields" },
      el("legend", {}, "How to read the files, if they do not say"),
      named(lines("reading.columns", "item_id=Article no\ntimestamp=1"), true),
      named(lines("reading.types", "pv=view\nsale=purchase"), true),
      named(input("reading.timezone", "UTC", { list: "zones", size: 16 })),
      named(choice("reading.dates", DATE_ORDERS)),
      named(input("reading.encoding", "Such as cp1250", { size: 14 }))),
    el("datalist", { id: "zones" }, Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone))),
  ];
}

/** A refusal begins with the field of the spec that is wrong. */
function relabelled(error) {
  throw new Error(error.message.replace(/(?<=^|; )(reading\.\w+|\w+)(?=[.:])/g, (name) => LABELS.get(name) ?? name));
}

export function replayForm(setup, started) {
  const problems = stack();
  let last = null;

  async function isQueued(request) {
    if (last?.request !== request) return false;
    const { replays } = await api("v1/replays");
    return replays.some((job) => job.id === last.id && isUnderWay(job));
  }

  const onsubmit = attempt(problems, async () => {
    const spec = specOf(form.elements);
    const files = ["events", "catalog"].flatMap((part) => [...form.elements[part].files].map((file) => [part, file]));
    // A browser reports a refusal in mid-upload only as a lost connection.
    const bytes = files.reduce((sum, [, file]) => sum + file.size, 0);
    if (bytes > setup.max_upload_mb * 1e6) {
      throw new Error(`An upload holds at most ${count(setup.max_upload_mb)} MB. Send Parquet, or raise \`max_upload_mb\`.`);
    }
    const request = JSON.stringify([spec, files.map(([part, file]) => [part, file.name, file.size, file.lastModified])]);
    if (await isQueued(request)) return announce("This replay is already under way.");
    const body = new FormData();
    for (const [part, value] of [["spec", spec], ...files]) body.append(part, value);
    if (bytes) fill(problems, soft("Uploading. Keep this page open."));
    const { id } = await api("v1/replays", { method: "POST", body, signal: null }).catch(relabelled);
    last = { id, request };
    fill(problems);
    announce("A replay is queued.");
    await started();
  });

  const form = el("form", { class: "stack", onsubmit },
    controls(),
    row(el("button", { class: "primary" }, "Start replay"), aside("Without log files, the archive is replayed.")));
  return card("Start a replay",
    soft("A replay trains on part of a log and measures the strategies on the rest. It changes nothing that serves."),
    form,
    problems);
}
