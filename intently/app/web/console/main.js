// Signing in, and which panel shows.

import { button } from "./actions.js";
import { api, isSignedIn, signIn, signOut } from "./api.js";
import { showChecks } from "./checks.js";
import { showEarnings } from "./earnings.js";
import { showOverview } from "./overview.js";
import { el, failure, row, stack } from "./parts.js";
import { showReplays } from "./replays.js";
import { showSnapshots } from "./snapshots.js";
import { showVisitors } from "./visitors.js";

const byId = (id) => document.getElementById(id);

// Each takes a panel whose first row holds its heading, the setup, and the rest of the address.
const PANELS = new Map([
  ["overview", showOverview],
  ["earnings", showEarnings],
  ["visitors", showVisitors],
  ["checks", showChecks],
  ["snapshots", showSnapshots],
  ["replays", showReplays],
]);

let setup;

async function show() {
  const [asked, rest] = location.hash.slice(1).split("/");
  const name = PANELS.has(asked) ? asked : "overview";
  const link = document.querySelector(`nav a[href="#${name}"]`);
  document.querySelector("nav [aria-current]")?.removeAttribute("aria-current");
  link.setAttribute("aria-current", "page");
  document.title = `${link.textContent} · Intently`;
  document.querySelector("dialog")?.close();
  const panel = stack(row(el("h1", {}, link.textContent)));
  byId("main").replaceChildren(panel);
  byId("main").focus({ preventScroll: true });
  try {
    setup ??= await api("console/data/setup");
    await PANELS.get(name)(panel, setup, rest);
  } catch (error) {
    panel.append(failure(error), row(button("Try again", show)));
  }
}

function start() {
  byId("sign-in").remove();
  byId("console").hidden = false;
  byId("sign-out").addEventListener("click", signOut);
  addEventListener("hashchange", show);
  show();
}

function askForKey() {
  byId("sign-in").hidden = false;
  byId("key").focus();
  byId("sign-in").addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      await signIn(byId("key").value.trim());
    } catch (error) {
      Object.assign(byId("refusal"), { textContent: error.message, hidden: false });
      return byId("key").select();
    }
    if (byId("sign-in")) start();
  });
}

if (isSignedIn()) start();
else askForKey();
