// Lists of items, and choosing a user.

import { get } from "./api.js";
import { element } from "./dom.js";
import { linkTo, muted, picker } from "./widgets.js";

export const titleOf = ({ item, title }) => title || `Item ${item}`;

/** Items in order. `detail` gives a line under an entry's title, and `aside` something to its right. */
export function entryList(entries, { detail = () => null, aside = () => null, ranked = true } = {}) {
  if (!entries.length) return muted("Nothing to show.");
  const line = (entry, place) =>
    element(
      "li",
      {},
      ranked && element("span", { className: "rank" }, place + 1),
      element(
        "div",
        {},
        element("a", { href: linkTo("explore", { item: entry.item }) }, titleOf(entry)),
        muted(detail(entry)),
      ),
      aside(entry, place),
    );
  return element("ol", { className: "entries" }, entries.map(line));
}

export const firstUser = async () => (await get("users", { limit: 1 })).users[0]?.user;

export function userPicker(user, choose) {
  const suggest = async (search) => (await get("users", { search, limit: 8 })).users.map((found) => [found.user]);
  return picker("User", user, suggest, choose);
}
