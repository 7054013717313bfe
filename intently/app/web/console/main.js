// Signing in, and which panel shows.

import { button } from "./actions.js";
import { api, isSignedIn, signIn, signOut } from "./api.js";
import { showChecks } from "./checks.js";
import { showEarnings } from "./earnings.js";
import { showOverview } from "./overview.js";
import { el, failure, row, stack } from "./parts.js";
import { showReplays } from "./replays.js";
import { markCurrent, showAccount } from "./sidebar.js";
import { showSnapshots } from "./snapshots.js";
import { showVisitors } from "./visitors.js";

const byId = (id) => document.getElementById(id);

// Each takes a panel whose first row holds its heading, the setup, and the address's other parts.
const PANELS = new Map([
  ["overview", showOverview],
  ["earnings", showEarnings],
  ["visitors", showVisitors],
  ["checks", showChecks],
  ["snapshots", showSnapshots],
  ["replays", showReplays],
]);

async function show() {
  const [asked, ...rest] = location.hash.slice(1).split("/");
  const name = PANELS.has(asked) ? asked : "overview";
  const panel = stack(row(el("h1", {}, markCurrent(name))));
  document.querySelector("dialog")?.close();
  byId("main").replaceChildren(panel);
  byId("main").focus({ preventScroll: true });
  scrollTo(0, 0);
  try {
    // Asked each time, since a colleague may have added a placement.
    const setup = await api("console/data/setup");
    showAccount(setup.me);
    if (panel.isConnected) await PANELS.get(name)(panel, setup, ...rest.map(decodeURIComponent));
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
