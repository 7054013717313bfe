// The sign-in form. It covers the console, which keeps its drafts for the same person's return.

import { attempt } from "./actions.js";
import { signIn, signInWithKey } from "./api.js";

const byId = (id) => document.getElementById(id);

/** Resolves once someone has signed in. `again` says that a session has just ended. */
export function askToSignIn(again) {
  const focused = document.activeElement;
  document.querySelector("dialog")?.close();
  byId("console").hidden = true;
  document.body.prepend(byId("sign-in-form").content.cloneNode(true));
  byId("ended").hidden = !again;
  byId("name").focus();

  return new Promise((resolve) => {
    function handle(secret, enter) {
      secret.form.addEventListener("submit", attempt(secret.form.querySelector(".stack"), async () => {
        await enter(secret.value).catch((error) => {
          secret.select();
          throw error;
        });
        byId("sign-in")?.remove();
        byId("console").hidden = !again;
        focused.focus();
        resolve();
      }));
    }
    handle(byId("password"), (password) => signIn(byId("name").value, password));
    handle(byId("key"), (key) => signInWithKey(key.trim()));
  });
}
