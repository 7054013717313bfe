// One visitor or customer: their profile and lists, and exporting or erasing them.

import { attempt, button, confirmed } from "./actions.js";
import { api, download } from "./api.js";
import { lists } from "./lists.js";
import { announce, aside, badge, card, el, failure, field, fill, notice, row, soft, stack, table, thing } from "./parts.js";
import { count, counted, moment } from "./words.js";

// Handed over in memory, since an address would leave the id in the browser's history.
let wanted = "";

export function visitorLink(id, focus) {
  return button(id, () => {
    wanted = id;
    location.hash = "visitors";
  }, { class: "link id", "data-focus": focus });
}

function pathOf(id) {
  // Browsers and proxies resolve these, and the request would reach something else.
  if (/(^|\/)\.\.?(\/|$)|\/\/|^\//.test(id)) {
    throw new Error("This id would be read as another path. Send the request straight to the service, as with curl --path-as-is.");
  }
  return `v1/visitors/${encodeURIComponent(id)}`;
}

const part = (shown, all, which) => shown.length < all && aside(`The ${count(shown.length)} ${which} of ${count(all)}.`);

function history({ events, items, event_count, item_count }) {
  const eventRows = events.map((one) =>
    [moment(one.timestamp), badge(one.type, one.current ? "good" : ""), thing(one)]);
  const itemRows = items.map((one) =>
    [[thing(one), " ", one.in_cart && badge("in cart", "good")].flat(), count(one.views), count(one.purchases)]);
  return el("div", { class: "columns" },
    card("Latest events",
      events.some((one) => one.current) && aside("Those in green are of the session under way."),
      table("Events", ["Time", "Event", "Item or words"], eventRows, "stacked tall"),
      part(events, event_count, "latest")),
    card("Items, by interest",
      table("Items", ["Item", "Views:number", "Bought:number"], itemRows, "tall"),
      part(items, item_count, "strongest")));
}

export function showVisitors(panel, setup) {
  const input = el("input", { required: true, maxlength: 256, spellcheck: "false", autocomplete: "off" });
  const [problems, body] = [stack(), stack()];

  let turn = 0;
  let shown = null;

  // An erasure can take minutes, in which the operator may have looked up someone else.
  async function erase(id) {
    const path = pathOf(id);
    const text = `The events of ${id} will be erased; for a customer, so will those of the browsers seen with them. This cannot be undone.`;
    if (!(await confirmed("Erase this person?", text, "Erase", "danger"))) return;
    announce(`Erasing ${id}…`);
    const { browser_ids } = await api(path, { method: "DELETE", signal: null }).catch((error) => {
      throw new Error(`Erasing ${id} failed. ${error.message}`);
    });
    announce(`Erased ${id}${browser_ids.length ? `, with ${counted(browser_ids.length, "browser id")}` : ""}.`);
    if (![id, ...browser_ids].includes(shown)) return;
    if (body.contains(document.activeElement)) input.focus();
    await look(shown);
  }

  /** Of look-ups that overlap, the one asked last is shown. */
  async function look(id) {
    const mine = ++turn;
    shown = id;
    body.replaceChildren();
    try {
      const profile = await api("console/data/profile", { json: { visitor_id: id } });
      if (mine === turn) body.replaceChildren(portrait(id, profile));
    } catch (error) {
      if (mine === turn) body.replaceChildren(failure(error));
    }
  }

  function portrait(id, profile) {
    const known = profile.event_count + profile.item_count > 0;
    const summary = known
      ? `The profile holds ${counted(profile.event_count, "event")} and ${counted(profile.item_count, "item")}.`
      : "No profile has this id, so the lists are a new visitor’s. Export also finds events that no profile holds, such as those imported since the last training.";
    return stack(
      el("section", { class: "card", "aria-label": "Profile" },
        row(el("h2", {}, el("bdi", {}, id)),
          button("Export", attempt(problems, () => download(pathOf(id), "visitor.json"))),
          button("Erase", attempt(problems, () => erase(id)), { class: "danger" })),
        soft(summary),
        profile.erased_at && notice("", "Erased at ", moment(profile.erased_at), ". Only later events count."),
        profile.degraded && notice("warn", "The store is down, so events since the last training are missing here.")),
      lists(id, profile.items[0]?.item_id, setup),
      known && history(profile));
  }

  function onsubmit(event) {
    event.preventDefault();
    fill(problems);
    look(input.value.trim());
  }

  const form = el("form", { class: "card", onsubmit },
    el("div", { class: "fields" },
      field("Visitor or customer id, or e-mail address", input, true),
      el("button", { class: "primary" }, "Look up")),
    aside("Looking changes nothing, and these lists do not count as served."));
  panel.append(form, problems, body);
  [input.value, wanted] = [wanted, ""];
  if (input.value) form.requestSubmit();
  else input.focus();
}
