// What the latest training found in the data.

import { keepFresh } from "./actions.js";
import { api } from "./api.js";
import { aside, badge, card, code, el, fill, prose, soft, stack, table } from "./parts.js";
import { moment } from "./words.js";

const TONES = { warning: "warn", ok: "good", skipped: "" };
const place = ({ status }) => Object.keys(TONES).indexOf(status);

const finding = ({ name, status, message, examples, advice }) => [
  badge(status, TONES[status]),
  code(name),
  [
    el("p", {}, prose(message)),
    examples.length > 0 && el("ul", { class: "small" }, examples.map((one) => el("li", {}, one))),
    advice && aside(prose(advice)),
  ],
];

function findings(checked) {
  if (!checked) {
    return card("No checks yet", soft("Every training checks the archive first. To check a file before you import it, run ",
      code("intently check events.csv"), "."));
  }
  const rows = [...checked.checks].sort((a, b) => place(a) - place(b)).map(finding);
  return card("The archive",
    soft("As the latest training found it, at ", moment(checked.created), ". ",
      checked.snapshot ? ["It made snapshot ", code(checked.snapshot), "."] : "It left no snapshot."),
    table("Checks", ["State", "Check:tight", "Finding"], rows));
}

export function showChecks(panel) {
  const body = stack();
  panel.append(body);
  keepFresh(panel, () => api("console/data/checks"), (checked) => fill(body, findings(checked)));
}
