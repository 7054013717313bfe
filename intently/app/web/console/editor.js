// The page on which a placement or a rule is edited: its form beside a preview and a replay.

import { attempt, button, confirmed } from "./actions.js";
import { can } from "./api.js";
import { clearErrors, labelled, showErrors, showUnfinished, unfinished } from "./controls.js";
import { draftReplay } from "./draft-replay.js";
import { draftOf, keepDraft } from "./drafts.js";
import { address, el, failure, fill, linkButton, notice, row, stack, subtitle } from "./parts.js";
import { preview } from "./preview.js";
import { save } from "./stored.js";

const UNNAMED = "(draft)";

/**
 * `kind` is "rule" or "placement". `saved` is the stored thing, and is absent for a new one, which
 * begins as `start`. `fields(value)` builds the form, `suggestName(value)` names a new thing, `taken`
 * holds the names in use, and `placementsOf(value, name)` lists where it can be previewed. `locked` says why nobody can edit it
 * here. One that is `dormant` is previewed as if it were switched on. `actions` go beside the heading, and `notes` below it.
 */
export function editor(panel, setup, { kind, saved, start, fields, suggestName, taken, placementsOf, locked, dormant, actions, notes }) {
  const [list, slot] = [`${kind}s`, saved?.name ?? ""];
  const editable = !locked && can("merchandiser");
  const title = saved?.name ?? `New ${kind}`;
  subtitle(panel, list, title);
  panel.firstElementChild.append(row(actions));
  const body = stack();
  panel.append(stack(locked && notice("info", locked), notes), body);
  open(editable && draftOf(setup, kind, slot));

  function open(draft) {
    const form = fields(draft?.value ?? saved ?? start);
    const nameInput = el("input", { maxlength: 100, autocomplete: "off", value: draft?.name });
    const [problems, state] = [stack(), el("span", { class: "soft small" })];
    const untouched = draft ? null : JSON.stringify(["", form.value()]);
    const typedName = () => nameInput.value.trim().toWellFormed();
    const chosenName = () => saved?.name ?? (typedName() || nameInput.placeholder);
    const previewName = () => (saved || nameInput.validity.valid ? chosenName() : UNNAMED);
    const overtaken = draft && saved && draft.version !== saved.version;
    let [touched, attempted] = [Boolean(draft), false];

    /** For the preview and the replay. `drafts` is null while the form is unfinished, or says what is live. */
    function drafts() {
      const value = form.value();
      const placements = placementsOf(value, previewName());
      const complete = !unfinished(form.node).length;
      const tried = { [list]: { [previewName()]: dormant ? { ...value, enabled: true } : value } };
      return { value, placements, complete, dormant, drafts: complete && (!saved || dormant || isChanged()) ? tried : null };
    }

    const isChanged = () => JSON.stringify([typedName(), form.value()]) !== untouched;
    const atFields = (error) => showErrors(node, error, `${list}.${previewName()}.`);

    function checkName() {
      if (saved) return;
      const suggested = suggestName?.(form.value()) ?? "";
      nameInput.placeholder = suggested;
      for (let number = 2; taken.includes(nameInput.placeholder); number++) nameInput.placeholder = `${suggested} ${number}`;
      const name = chosenName();
      // A browser would resolve a name of dots as a path.
      const mistake = taken.includes(name) ? `There is already a ${kind} with this name.` : /^\.{0,2}$/.test(name) && `Give the ${kind} a name.`;
      nameInput.setCustomValidity(mistake || "");
    }

    function onchange(event) {
      if (event?.isTrusted || node.contains(document.activeElement)) touched = true;
      const unsaved = touched && isChanged();
      if (touched) keepDraft(setup, kind, slot, unsaved && { name: typedName(), value: form.value(), version: saved?.version });
      state.textContent = unsaved ? "Not saved yet" : "";
      checkName();
      if (attempted) showUnfinished(node);
      replay?.draftChanged();
      looking.draftChanged();
    }

    async function onsave() {
      attempted = true;
      if (showUnfinished(node)) return node.querySelector("[aria-invalid]").focus();
      try {
        await save(kind, chosenName(), form.value(), saved?.version ?? 0);
      } catch (error) {
        const nameTaken = !saved && error.status === 409;
        const others = showErrors(node, nameTaken ? { errors: [{ field: "name", message: error.message }] } : error);
        node.querySelector("[aria-invalid]")?.focus();
        const overwrites = saved && error.status === 409 && button("Reload, and keep my draft", () => location.reload(), { class: "link" });
        return fill(problems, others.map((message) => failure({ message })), overwrites);
      }
      keepDraft(setup, kind, slot, null);
      if (panel.isConnected) location.hash = list;
    }

    async function discard() {
      if (state.textContent && !(await confirmed("Discard this draft?", "What is live stays as it is.", "Discard", "danger"))) return;
      keepDraft(setup, kind, slot, null);
      location.hash = list;
    }

    const toPreview = button("Preview", () => {
      looking.node.focus({ preventScroll: true });
      looking.node.scrollIntoView();
    }, { class: "link to-preview" });
    // Enter in a field does not save, since a slip would go live.
    const node = el("form", { class: "card", novalidate: true, "aria-label": title, onchange, oninput: onchange, onsubmit: (event) => event.preventDefault() },
      el("fieldset", { class: "stack", disabled: !editable },
        !saved && labelled("name", "Name", nameInput, suggestName ? "Optional. Earnings and the history show it." : "Pages ask for the list by this name, such as home_picks."),
        form.node),
      el("footer", {}, problems, editable
        ? row(button("Save and publish", attempt(problems, onsave), { class: "primary" }), button("Discard", discard), toPreview, state)
        : row(linkButton("Back", address(list)), el("span", { class: "soft small" }, "Read-only"))));
    const looking = preview(setup, drafts, { refused: atFields, accepted: () => attempted || clearErrors(node) });
    const replay = editable ? draftReplay(() => ({ ...drafts(), placement: looking.placement() }), atFields) : null;

    body.replaceChildren(
      stack(
        draft && notice("", "This is your unsaved draft from earlier.", button(saved ? "Go back to what is live" : "Start afresh", () => {
          keepDraft(setup, kind, slot, null);
          open(null);
          document.getElementById("main").focus();
        }, { class: "link" })),
        overtaken && notice("warn", `${saved.author} has changed this ${kind} since you began. Saving replaces their change.`)),
      el("div", { class: "editor" }, node, looking.node, replay?.node));
    state.textContent = draft ? "Not saved yet" : "";
    checkName();
    looking.draftChanged();
  }
}
