// The live preview: the list now and with the draft, what each rule did, and why an item is missing.

import { api } from "./api.js";
import { audience } from "./audience.js";
import { choice, labelled } from "./controls.js";
import { aside, badge, card, el, failure, fill, notice, prose, soft, stack } from "./parts.js";
import { itemFinder } from "./pickers.js";
import { cards, productCard, titleOf } from "./product.js";

const PAUSE_MS = 250;
const ABOUT_AN_ITEM = ["similar", "bought_together", "cart"];
const DID = { boost: "Boosted", pin: "Pinned", reserve: "Reserved", at_most: "Limited", exclude: "Excluded" };

export const askPreview = (json) => api("v1/preview", { json });

function ruleNote({ name, action, from, to }) {
  const did = action === "boost" && from && to > from ? "Lowered" : DID[action];
  return el("small", { class: "by" }, `${did} by `, el("b", {}, el("bdi", {}, name)), from && from !== to && `, from place ${from}`);
}

const removalNote = ({ rule, code, text }) => el("small", { class: "by" },
  rule ? [code === "displaced" ? "Makes room for " : "Removed by ", el("b", {}, el("bdi", {}, rule))] : text);

/** A list's cards, each with its reason or the rules that moved it. `more(item, place)` may give a card's `{mark, kind, note}`. */
export function listCards(label, list, setup, more = () => ({})) {
  if (!list.items.length) return soft("This list is empty: there is nothing to go on here, or no item passes.");
  return cards(label, list.items.map((item, at) => {
    const { mark, kind, note } = more(item, at + 1);
    const why = item.rules.length ? item.rules.map(ruleNote) : [el("small", { class: "soft reason", title: item.reason?.text }, item.reason?.text)];
    return productCard(item, setup, { place: at + 1, kind, notes: [mark, ...[note || why].flat()] });
  }));
}

const placesIn = (list) => new Map(list.items.map((item, at) => [item.item_id, at + 1]));
const titled = (title, note) => el("div", { class: "list-title" }, el("h3", {}, title), aside(note));

function ruleTroubles({ conflicts, skipped }) {
  return [...conflicts, ...skipped].map((one) => notice("warn", prose(one.text)));
}

function compared(draft, setup) {
  const [before, after] = [placesIn(draft.current), placesIn(draft)];
  const removed = new Map(draft.removed.map((item) => [item.item_id, item]));
  const arrived = [...after.keys()].filter((id) => !before.has(id)).length;
  const left = [...before.keys()].filter((id) => !after.has(id)).length;
  const moved = [...after].filter(([id, place]) => before.has(id) && before.get(id) !== place).length;
  const summary = [arrived && `${arrived} new`, left && `${left} leaving`, moved && `${moved} moved`].filter(Boolean);

  function arrival(item, place) {
    const was = before.get(item.item_id);
    if (was === place) return {};
    const kind = item.rules.length ? "moved" : "";
    if (!was) return { mark: badge("New here", "good"), kind };
    // A rule counts from the place with no rules at all, which beside this badge would confuse.
    const note = item.rules.length > 0 && item.rules.map((one) => ruleNote({ ...one, from: null }));
    return { mark: badge(`${was > place ? "↑" : "↓"} was ${was}`, was > place ? "info" : ""), kind, note };
  }

  function departure({ item_id }) {
    if (after.has(item_id)) return {};
    return { mark: badge("Leaves", "bad"), kind: "gone", note: removalNote(removed.get(item_id) ?? { text: "" }) };
  }

  return [
    titled("With the draft", summary.join(", ") || "The draft changes nothing in this list."),
    ruleTroubles(draft),
    listCards("With the draft", draft, setup, arrival),
    titled("Now", "What visitors get at the moment."),
    listCards("Now", draft.current, setup, departure),
  ];
}

function liveOnly(list, setup) {
  const removed = list.removed.map((item) => productCard(item, setup, { kind: "gone", notes: [removalNote(item)] }));
  return [
    titled("Now", "What visitors get at the moment."), ruleTroubles(list), listCards("Now", list, setup),
    removed.length > 0 && titled("Kept out by rules"),
    removed.length > 0 && cards("Kept out by rules", removed),
  ];
}

/** A product whose page shows the draft at work: a popular one that meets `when`, and is not the pinned one. */
async function examplePage(when, pinned) {
  const { items } = await askPreview({ placement: "trending", n: 1, filter: when, exclude: pinned && [pinned] }).catch(() => ({ items: [] }));
  return items[0];
}

/**
 * `read()` gives the form's `{value, placements, complete, drafts}`. `refused(error)` shows a
 * draft's mistakes and returns the other messages. `accepted()` takes them away.
 * Returns `{node, draftChanged(), placement()}`.
 */
export function preview(setup, read, { refused, accepted }) {
  const bases = new Map(setup.placements);
  const placement = choice([]);
  const placementField = labelled("placement", "Placement", placement);
  const finder = itemFinder((item) => {
    missing = item;
    lookSoon();
  });
  const who = audience(placementField);
  const [lists, answer] = [stack(), el("div", { class: "stack", "aria-live": "polite" })];
  const examples = new Map();
  let [turn, timer, missing, asked] = [0, null, null, null];

  function offer(names) {
    const chosen = placement.value;
    placement.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
    placementField.hidden = names.length === 1;
  }

  async function request() {
    const { value, complete, drafts } = read();
    const base = drafts?.placements ? value.base : bases.get(placement.value) ?? value.base;
    const json = { placement: placement.value, ...who.request(base), ...drafts, in_force: true, why: missing?.item_id };
    const when = complete ? value.when : undefined;
    const needsPage = ABOUT_AN_ITEM.includes(base) || when || /"same":(true|false)/.test(JSON.stringify(value));
    if (json.item_ids || !needsPage || (base === "cart" && json.events && !when)) return { json };
    const key = JSON.stringify([when, value.item_id]);
    if (!examples.has(key)) examples.set(key, examplePage(when, value.item_id));
    const example = await examples.get(key);
    return { json: { ...json, item_ids: example && [example.item_id] }, example };
  }

  function notes({ value, complete, dormant, drafts }) {
    if (!complete) return notice("", "Finish the form to see what the draft does.");
    if (value.enabled === false) return notice("", dormant ? "This is switched off. The draft shows what it does when it is on." : "This is switched off.");
    return (value.starts || value.ends) && drafts && aside("The draft is shown as it is between its dates.");
  }

  async function look() {
    const mine = ++turn;
    const state = read();
    const { json, example } = await request();
    if (mine !== turn) return;
    let content;
    try {
      if (json.query === "") content = soft("Type something to search for.");
      else if (!state.drafts && !bases.has(json.placement)) content = notes(state);
      else {
        const list = await askPreview(json);
        if (mine !== turn) return;
        accepted();
        who.show(example, list.visitor?.items);
        content = [notes(state), state.drafts ? compared(list, setup) : liveOnly(list, setup)].flat(2);
        fill(answer, list.why && notice("info", el("b", {}, el("bdi", {}, titleOf(missing))), ": ", prose(list.why.text)));
      }
    } catch (error) {
      if (mine !== turn) return;
      const others = refused(error);
      content = others.length ? others.map((message) => failure({ message })) : notice("warn", "The draft has a mistake, which is marked in the form.");
      fill(answer);
    }
    fill(lists, content);
    lists.classList.remove("stale");
    lists.ariaBusy = "false";
  }

  function lookSoon() {
    clearTimeout(timer);
    const isFirst = !turn++; // then nobody is typing
    lists.classList.add("stale");
    lists.ariaBusy = "true";
    timer = setTimeout(look, isFirst ? 0 : PAUSE_MS);
  }

  function draftChanged() {
    const state = read();
    if (JSON.stringify(state) === asked) return;
    asked = JSON.stringify(state);
    offer(state.placements);
    lookSoon();
  }

  who.node.addEventListener("change", lookSoon);
  who.node.addEventListener("input", lookSoon);
  const why = el("div", { class: "why" }, labelled("why", "Why is this item not here?", finder.node));
  const node = card("Preview", who.node, why, answer, lists);
  node.classList.add("preview");
  node.tabIndex = -1;
  return { node, draftChanged, placement: () => placement.value };
}
