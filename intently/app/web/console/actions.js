// Things that take time: buttons, questions, and panels that keep themselves up to date.

import { announce, el, failure, fill, row } from "./parts.js";

// A double click is one press. Its second click would repeat an action that was quick, or land on
// whatever the first put in that place, such as a question's button or another row's.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

/** A handler that runs once at a time, and shows its failure in `problems`. */
export function attempt(problems, action) {
  let busy = false;
  return async (event) => {
    event.preventDefault();
    if (busy) return;
    const control = event.submitter ?? event.currentTarget;
    busy = true;
    control.setAttribute("aria-disabled", "true"); // `disabled` would drop the focus
    fill(problems);
    try {
      await action();
    } catch (error) {
      if (!problems.isConnected) announce(error.message); // the operator has left the panel
      fill(problems, failure(error));
      problems.scrollIntoView({ block: "nearest" });
    }
    busy = false;
    control.removeAttribute("aria-disabled");
  };
}

export const button = (label, onclick, attributes = {}) =>
  el("button", { type: "button", onclick, ...attributes }, label);

/** Resolves to whether the operator agreed. The focus starts on Cancel. */
export function confirmed(title, text, verb, kind = "primary") {
  const dialog = el("dialog", { "aria-label": title },
    el("div", { class: "card" },
      el("h2", {}, title),
      el("p", {}, text),
      row(
        button("Cancel", () => dialog.close()),
        button(verb, () => dialog.close("yes"), { class: kind }))));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "yes");
  }));
}

/**
 * Load and show now, and again every few `seconds` while `panel` is on the page and in view.
 * After a failure the last state stays, under a notice. Returns a function that refreshes at once.
 */
export function keepFresh(panel, load, show, seconds = 2) {
  const problems = el("div", { class: "stack" });
  panel.firstElementChild.after(problems);
  let timer;
  let turn = 0;
  async function refresh() {
    clearTimeout(timer);
    const mine = ++turn;
    if (!panel.isConnected) return;
    try {
      // Under a question, the button that asked it must stay, to get the focus back.
      if (mine === 1 || !(document.hidden || document.querySelector("dialog[open]"))) {
        const loaded = await load();
        if (mine !== turn) return;
        show(loaded);
        fill(problems);
      }
    } catch (error) {
      if (mine !== turn) return;
      fill(problems, failure(new Error(`${error.message} What is shown may be out of date.`)));
    }
    timer = setTimeout(refresh, seconds * 1000);
  }
  refresh();
  return refresh;
}
