import { get, liveVersion, send } from "../api.js";
import { card, element } from "../dom.js";
import { entryList, firstUser, titleOf, userPicker } from "../entries.js";
import { brief, count, percent } from "../format.js";
import { attempt, empty, goTo, grid, linkTo, muted, picker, problem, region, select } from "../widgets.js";

const HISTORY_READ = 1000;
const HISTORY_SHOWN = 50;
const LIST_LENGTH = 10;

const go = (parameters) => (location.hash = linkTo("explore", parameters));
const findItems = async (parameters) => (await get("items", parameters)).items;

async function loadHistory(user) {
  const { ratings, next } = await get("ratings", { user, limit: HISTORY_READ });
  const latest = ratings.sort((a, b) => (b.timestamp ?? "").localeCompare(a.timestamp ?? "")).slice(0, HISTORY_SHOWN);
  const items = latest.length ? await findItems({ item: latest.map((row) => row.item), limit: HISTORY_SHOWN }) : [];
  const titles = new Map(items.map(({ item, title }) => [item, title]));
  return { rows: latest.map((row) => ({ ...row, title: titles.get(row.item) })), total: ratings.length, more: !!next };
}

function historyCard({ rows, total, more }) {
  const list = entryList(rows, {
    ranked: false,
    detail: (row) => row.timestamp?.slice(0, 10) ?? "Undated",
    aside: (row) => element("strong", {}, row.rating == null ? row.event : brief(row.rating)),
  });
  const hint = `The latest ${rows.length} of ${more ? "the first " : ""}${count(total)} ratings and events.`;
  return card("History", total ? hint : null, element("div", { className: "tall", tabIndex: 0 }, list));
}

function reason({ because = [], parts = {} }) {
  const causes = because.slice(0, 2).map(titleOf).join(" and ");
  const [strongest] = Object.entries(parts).sort((a, b) => b[1] - a[1])[0] ?? [];
  return [causes && `Because of ${causes}`, strongest && `mostly ${strongest}`].filter(Boolean).join("; ");
}

/** What a user can give: the values that others gave or, without ratings, an event. */
function feedbackChoices({ spread, events_by_name: events }) {
  const values = spread.map(({ low, high }) => Number(((low + high) / 2).toPrecision(6))).reverse();
  if (values.length) return values.map((rating) => [JSON.stringify({ rating }), brief(rating)]);
  return Object.keys(events).map((event) => [JSON.stringify({ event }), event]);
}

function userView(user, stats, trained) {
  const alert = problem();
  const path = `recommend/${encodeURIComponent(user)}`;
  const rate = (entry, place) => {
    const choices = [["", "Rate"], ...feedbackChoices(stats)];
    const control = select(choices, "", { id: `rate-${place}`, ariaLabel: `Rate ${titleOf(entry)}` });
    const store = async () => {
      await send("POST", "ratings", { ratings: [{ user, item: entry.item, ...JSON.parse(control.value) }] });
      await Promise.all([history, list, members].map((part) => part?.refresh()));
    };
    // Arrow keys change a closed drop-down at each press, so they open it instead.
    control.onkeydown = (event) => {
      if (!event.key.startsWith("Arrow")) return;
      event.preventDefault();
      control.showPicker();
    };
    control.onchange = () => attempt(control, alert, store);
    return control;
  };
  const history = region(() => loadHistory(user), historyCard);
  const list = region(
    () => get(path, { n: LIST_LENGTH, explain: true }),
    (reply) =>
      card(
        "Recommended",
        `${reply.source === "personal" ? "A personal list" : `A fallback list (${reply.reason})`}. ` +
          "A rating given here is stored as this user's.",
        entryList(reply.items, { detail: reason, aside: rate }),
      ),
  );
  const loadMembers = async () => {
    const weights = Object.entries((await get("hybrid/weights")).ranking).sort((a, b) => b[1] - a[1]);
    return Promise.all(weights.map(async ([model, weight]) => [model, weight, (await get(path, { model })).items]));
  };
  const column = ([name, weight, items]) => card(name, `Weight ${percent(weight)}`, entryList(items));
  const members = trained
    ? region(loadMembers, (lists) => element("div", { className: "columns" }, lists.map(column)))
    : null;
  return [alert, grid(history, list), members && element("h2", {}, "Each member alone"), members];
}

async function itemView(text) {
  const [item] = [...(await findItems({ item: text })), ...(await findItems({ search: text, limit: 1 }))];
  if (!item) return [empty("No such item", `No item has the id or the title “${text}”.`)];
  const similar = await get(`similar/items/${encodeURIComponent(item.item)}`, { fields: "categories" });
  const facts = { id: item.item, categories: item.categories, ...item.attributes, ...(item.hidden && { hidden: true }) };
  const lines = Object.entries(facts).map(([name, value]) =>
    element("li", {}, element("div", {}, muted(name), [value].flat().join(", ") || "None")),
  );
  const list = entryList(similar.items, { detail: (entry) => entry.categories?.join(", ") });
  const source = similar.source === "personal" ? `By ${similar.model}.` : `A fallback list (${similar.reason}).`;
  return [
    grid(
      card(titleOf(item), item.description, element("ul", { className: "entries" }, lines)),
      card("Similar items", source, list),
    ),
  ];
}

export async function explore({ user, item }) {
  const [stats, version, first] = await Promise.all([get("stats"), liveVersion(), firstUser()]);
  if (!first && !item) return empty("No users yet", "Users appear with their ratings.", goTo("Import ratings", "import"));
  const shown = item ? null : (user ?? first);
  const suggestItems = async (search) => (await findItems({ search, limit: 8 })).map((found) => [found.item, found.title]);
  const pickers = element(
    "div",
    { className: "pickers" },
    userPicker(shown, (chosen) => go({ user: chosen })),
    picker("Item, by id or title", item, suggestItems, (chosen) => go({ item: chosen })),
  );
  return [pickers, ...(item ? await itemView(item) : userView(shown, stats, Boolean(version)))];
}
