// The side panel: the visitor's profile, and what each strategy makes of it.

import { el, leaf, picture, products, productUrl } from "./parts.js";
import { change, follow, inCart, live, visit } from "./visit.js";

// The demo's settings have a placement named by_STRATEGY for each.
const STRATEGIES = {
  poprank: "The shop’s most popular items",
  "bpr+fm": "Matches brand and category",
  auto: "The default: every signal combined",
  cooccur: "Shares visits with your views",
  "fch*": "Visits with clicks like yours",
  sknn: "Sessions with items like yours",
  ease: "Item-to-item weights",
};
const byId = (id) => document.getElementById(id);

async function recentlyViewed() {
  const { items } = await Intently.recommend({ placement: "recently_viewed", n: 20 });
  return items.map(({ item_id }) => products.get(item_id));
}

function thumbnails(label, items) {
  const links = items.slice(0, 7).map((item) =>
    el("a", { href: productUrl(item), title: item.title }, picture(item, item.title)));
  return links.length ? [el("dt", {}, label), el("dd", {}, links)] : [];
}

function commonest(label, values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  const top = [...counts].sort((a, b) => b[1] - a[1]).slice(0, 3);
  const tags = top.map(([value, count]) => el("span", {}, `${value} `, el("b", {}, `${count}`)));
  return [el("dt", {}, label), el("dd", {}, tags)];
}

// No list holds what this visit put in the cart or bought, so those come from the shop's records.
function profile(viewed) {
  if (!visit().consent) return el("p", {}, "Without consent, nothing about you is stored or sent.");
  const bought = visit().bought.map((id) => products.get(id));
  const all = [...new Set([...viewed, ...inCart(), ...bought])];
  if (!all.length) return el("p", {}, "No items yet. Open a product, and watch the lists below.");
  return el("dl", {},
    thumbnails("Viewed", viewed),
    thumbnails("In cart", inCart()),
    thumbnails("Bought", bought),
    commonest("Categories", all.map((item) => leaf(item.category))),
    commonest("Brands", all.map((item) => item.brand)));
}

function pick({ item_id, reason }) {
  const item = products.get(item_id);
  return el("li", {},
    el("a", { href: productUrl(item) }, picture(item), item.title),
    el("p", { class: "reason" }, reason.text));
}

function column(strategy, index) {
  const choice = el("select", { "aria-label": `Strategy ${index + 1}` },
    Object.keys(STRATEGIES).map((name) => new Option(name, name, false, name === strategy)));
  const about = el("p", { class: "about" });
  const list = el("ol");
  live(
    () => Intently.recommend({ placement: `by_${choice.value}`, n: 3, max_seen: 0, explain: true }),
    ({ items }) => {
      about.textContent = STRATEGIES[choice.value];
      list.replaceChildren(...items.map(pick));
      if (!items.length) list.append(el("li", { class: "about" }, "Nothing to go on yet."));
    },
  );
  choice.addEventListener("change", () => {
    change({ compared: visit().compared.with(index, choice.value) });
  });
  return el("div", {}, choice, about, list);
}

/** Beside a wide page the panel always shows; on a narrow one it is a modal drawer. */
function dock() {
  const panel = byId("panel");
  const wide = matchMedia("(min-width: 1100px)");
  const place = () => {
    panel.close();
    panel.open = wide.matches;
  };
  wide.addEventListener("change", place);
  place();
  byId("open-panel").addEventListener("click", () => panel.showModal());
}

export function startPanel() {
  dock();
  live(recentlyViewed, (viewed) => byId("profile").replaceChildren(profile(viewed)));
  byId("compare").append(...visit().compared.map(column));

  follow(() => (byId("consent").checked = visit().consent));
  byId("consent").addEventListener("change", ({ target }) => {
    Intently.consent(target.checked);
    change({ consent: target.checked });
  });
  byId("restart").addEventListener("click", () => {
    Intently.reset();
    change({ cart: [], bought: [] });
    location.assign("/");
  });
}
