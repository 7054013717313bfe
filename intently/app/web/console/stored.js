// What the panels of placements and rules share: their routes, and the offer to undo a change.

import { attempt, button } from "./actions.js";
import { api, call, can } from "./api.js";
import { draftOf, keepDraft } from "./drafts.js";
import { address, announce, aside, badge, el, empty, linkButton, notice, stack } from "./parts.js";
import { shopTime } from "./shop-time.js";

export const pathOf = (kind, name) => `v1/${kind}s/${encodeURIComponent(name)}`;
export const editorOf = (kind, name) => address(`${kind}s`, "edit", name);
export const undo = (id) => api(`v1/changes/${id}/undo`, { method: "POST" });

/** The stored thing, or null after saying in `panel` that it is gone. A draft of it can become a new one. */
export async function fetchOrExplain(panel, setup, kind, name) {
  try {
    return await api(pathOf(kind, name));
  } catch (error) {
    if (error.status !== 404) throw error;
  }
  const draft = can("merchandiser") && draftOf(setup, kind, name);
  const revive = () => {
    keepDraft(setup, kind, "", { ...draft, name });
    keepDraft(setup, kind, name, null);
    location.hash = address(`${kind}s`, "new");
  };
  panel.append(el("div", { class: "card" }, empty(`There is no ${kind} “${name}”`, "If it was deleted, the history can bring it back.",
    linkButton("See its history", address("history", kind, name)),
    draft && button("Go on with my draft", revive, { class: "primary" }))));
  return null;
}

let latest = null;

/** `version` is the one that was read, or 0 for a new thing: a colleague's change is never overwritten unseen. */
export async function save(kind, name, body, version) {
  const saved = await api(pathOf(kind, name), { method: "PUT", json: { ...body, version } });
  latest = { text: `Saved the ${kind} “${name}”.`, change: saved.version !== version && saved.version };
}

export async function remove(setup, kind, { name, version }, text = `Deleted the ${kind} “${name}”.`) {
  const { headers } = await call(pathOf(kind, name), { method: "DELETE", headers: { "If-Match": `"${version}"` } });
  keepDraft(setup, kind, name, null);
  latest = { text, change: headers.get("Change-Id") };
}

/** The change that was just made, once, with a button that takes it back and then calls `refresh`. */
export function lastChange(refresh) {
  if (!latest) return null;
  const [{ text, change }, problems] = [latest, stack()];
  latest = null;
  const node = stack(
    el("p", { class: "notice good", role: "alert" }, text, change && button("Undo", attempt(problems, async () => {
      await undo(change);
      announce("Undone.");
      node.remove();
      document.getElementById("main").focus();
      await refresh();
    }), { class: "link" })),
    problems);
  return node;
}

export const nameLink = (setup, kind, name) => [
  el("a", { class: "name", href: editorOf(kind, name), "data-focus": name }, el("bdi", {}, name)),
  draftOf(setup, kind, name) && aside(badge("Unsaved draft", "warn")),
];

export const newDraftNotice = (setup, kind) => can("merchandiser") && draftOf(setup, kind, "") &&
  notice("warn", `You have an unsaved draft of a new ${kind}. `, el("a", { href: address(`${kind}s`, "new") }, "Go on with it"));

export const authorship = ({ author, changed_at }, setup) =>
  author && [el("bdi", {}, author), aside(el("time", { datetime: changed_at }, shopTime(changed_at, setup)))];
