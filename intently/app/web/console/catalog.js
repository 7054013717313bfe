// The catalog: finds any item, and shows its fields, its figures, its rules and its strips.

import { attempt, button } from "./actions.js";
import { can } from "./api.js";
import { address, aside, card, el, empty, failure, fill, linkButton, row, soft, stack, subtitle, table, tile } from "./parts.js";
import { data } from "./pickers.js";
import { askPreview, listCards } from "./preview.js";
import { cards, picture, price, productCard, revenueLines, stockBadges, titleOf } from "./product.js";
import { statusBadge } from "./rules.js";
import { editorOf } from "./stored.js";
import { count, counted } from "./words.js";

const PAUSE_MS = 200;
const STRIP_BASES = ["similar", "bought_together"];
const DOES = { exclude: "Excludes it", boost: "Moves it up or down", pin: "Pins it", reserve: "Keeps places for items like it", at_most: "Limits items like it" };
const times = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 }).format;

// Kept for the way back from an item.
let searched = "";

function search(panel, setup) {
  const input = el("input", { type: "search", value: searched, maxlength: 200, dir: "auto", placeholder: "Name, brand, category or id" });
  const [results, problems, total] = [stack(), stack(), el("span", { class: "soft", "aria-live": "polite" })];
  const asCards = (items) => items.map((item) =>
    productCard(item, setup, { notes: [el("small", { class: "soft id" }, item.item_id), ...stockBadges(item)] }));
  let [turn, timer] = [0, null];

  function found(q, { items, next }) {
    if (!items.length && q) return empty("Nothing matches", "Try fewer words, or the item’s id. Sold-out items are found too.");
    if (!items.length) return empty("The catalog is empty", "Products appear here once the shop has sent its catalog, or imported it from a file.");
    const grid = cards("Items", asCards(items), "large");
    const more = button("Show more", attempt(problems, async () => {
      const page = await data("items", { q, offset: next });
      const added = asCards(page.items);
      grid.append(...added);
      added[0]?.querySelector("a").focus();
      more.hidden = (next = page.next) === null;
    }), { hidden: next === null });
    return stack(grid, row(more));
  }

  async function look() {
    const [mine, q] = [++turn, (searched = input.value).trim().toWellFormed()];
    const page = await data("items", { q }).catch((error) => ({ error }));
    if (mine !== turn) return;
    total.textContent = page.error ? "" : counted(page.total, "item");
    results.replaceChildren(page.error ? failure(page.error) : found(q, page));
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(look, PAUSE_MS);
  });
  panel.append(el("section", { class: "card", "aria-label": "Catalog" },
    el("div", { class: "fields" }, el("label", { class: "wide" }, el("span", {}, "Find an item"), input)), total, results, problems));
  return look();
}

function figures({ figures, earnings }) {
  const trained = (name, number, note, text = count) => tile(name, number == null ? "–" : text(number), number == null ? "Not in the last training" : note);
  return el("div", { class: "tiles" },
    trained("Views", figures?.views, "In the last training"),
    trained("Purchases", figures?.purchases, "In the last training"),
    trained("Trend", figures?.trend, "Against an average item", (trend) => `${times(trend)}×`),
    tile("Clicks in strips", count(earnings.clicks), `In 30 days; ${count(earnings.bought)} led to a purchase`),
    tile("Revenue from strips", revenueLines(earnings), "In 30 days, after refunds"));
}

const text = (value) => (typeof value === "boolean" ? (value ? "yes" : "no") : [value].flat().join(", "));
const facts = (fields) => el("dl", { class: "facts" }, Object.entries(fields).filter(([, value]) => value != null)
  .map(([name, value]) => [el("dt", {}, el("bdi", {}, name)), el("dd", {}, el("bdi", {}, text(value)))]));

const rulesTable = (rules) => table("Rules", ["Rule", "Does", "Status"], rules.map((rule) => [
  el("a", { class: "name", href: editorOf("rule", rule.name) }, el("bdi", {}, rule.name)),
  rule.role === "page" ? "Holds on its page" : DOES[rule.action],
  statusBadge(rule),
]));

const variantsTable = (variants, setup) => table("Variants", ["Id", "Title", "Price:number", "Status"], variants.map((one) =>
  [el("bdi", { class: "id" }, one.item_id), el("bdi", {}, one.title), price(one, setup), stockBadges(one)]), "stacked tall");

function strip(placement, item_id, setup) {
  const body = stack(soft("Loading…"));
  askPreview({ placement, item_ids: [item_id] })
    .then((list) => listCards(placement, list, setup), failure)
    .then((content) => fill(body, content));
  return el("section", { class: "card", "aria-label": placement },
    row(el("h2", {}, el("bdi", {}, placement)), el("a", { href: editorOf("placement", placement) }, "Open the placement")), body);
}

async function portrait(panel, setup, id) {
  const found = await data("item", { id });
  const { item, fields, variants, rules } = found;
  const inShop = /^https?:\/\//i.test(item.url ?? "") && el("a", { href: item.url, target: "_blank", rel: "noreferrer" }, "Open in the shop");
  subtitle(panel, "catalog", titleOf(item));
  panel.firstElementChild.append(row(can("merchandiser") && [
    linkButton("Pin it", address("rules", "new", "pin", item.item_id)),
    linkButton("Exclude it", address("rules", "new", "exclude", item.item_id)),
  ]));
  panel.append(stack(
    el("section", { class: "card portrait", "aria-label": "Fields" },
      picture(item), stack(row(price(item, setup), stockBadges(item), inShop), facts(fields))),
    figures(found),
    variants.length > 1 && card("Variants", variantsTable(variants, setup)),
    card("Rules that concern it", rules.length ? rulesTable(rules) : soft("No rule concerns this item or its page.")),
    el("div", {}, el("h2", {}, "The strips on its page"), aside("As a new visitor gets them now.")),
    setup.placements.filter(([, base]) => STRIP_BASES.includes(base)).map(([name]) => strip(name, item.item_id, setup))));
}

export const showCatalog = (panel, setup, id) => (id ? portrait(panel, setup, id) : search(panel, setup));
