// Dialogs that take a password: one's own change, and an admin's for someone else.

import { attempt, button } from "./actions.js";
import { changePassword } from "./api.js";
import { labelled, showErrors, showUnfinished } from "./controls.js";
import { announce, el, row, soft, stack } from "./parts.js";

export const ADVICE = "At least 12 characters. A few unrelated words do well.";

export const passwordInput = (autocomplete = "new-password") =>
  el("input", { type: "password", required: true, autocomplete });

/** A form that runs `save`, and shows a refusal at the field that it concerns. */
export function savingForm(save, ...children) {
  const problems = stack();
  const form = el("form", { class: "stack", novalidate: true }, ...children, problems);
  form.addEventListener("submit", attempt(problems, async () => {
    if (showUnfinished(form)) return;
    try {
      await save();
    } catch (error) {
      const elsewhere = showErrors(form, error);
      if (elsewhere.length) throw new Error(elsewhere.join(" "));
      form.querySelector("[aria-invalid]")?.focus();
    }
  }));
  return form;
}

export function askInDialog(title, text, fields, verb, save) {
  const form = savingForm(async () => {
    await save();
    dialog.close();
  }, el("h2", {}, title), soft(text), fields,
  row(button("Cancel", () => dialog.close()), el("button", { class: "primary" }, verb)));
  const dialog = el("dialog", { "aria-label": title, onclose: () => dialog.remove() }, el("div", { class: "card" }, form));
  document.body.append(dialog);
  dialog.showModal();
}

export function askForOwnPassword() {
  const [current, fresh, again] = [passwordInput("current-password"), passwordInput(), passwordInput()];
  const compare = () => again.setCustomValidity(again.value === fresh.value ? "" : "The two differ.");
  for (const input of [fresh, again]) input.addEventListener("input", compare);
  askInDialog("Change your password", "You stay signed in here, and are signed out everywhere else.", [
    labelled("current_password", "Current password", current),
    labelled("new_password", "New password", fresh, ADVICE),
    labelled("again", "New password again", again),
  ], "Change", async () => {
    await changePassword(current.value, fresh.value);
    announce("Your password is changed.");
  });
}
