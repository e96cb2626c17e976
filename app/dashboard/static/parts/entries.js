// Lists of items.

import { linkTo } from "../core/address.js";
import { get, send } from "../core/api.js";
import { Badge, html } from "./layout.js";
import { Notice } from "./states.js";

const FALLBACKS = {
  "no model yet": "No model has been trained yet",
  "unreadable model": "The live version cannot be read",
  "unknown user": "Medley knows no such user",
  "unknown item": "The live version does not know this item",
  "no evidence": "There is too little to go by",
};

export const titleOf = ({ item, title }) => title || `Item ${item}`;

export async function findItems(parameters) {
  return (await get("items", parameters)).items;
}

/** A preview, so that looking does not count in the results. */
export function listFor(user, options) {
  return send("POST", "recommend", { user, ...options, preview: true });
}

/** Says so, if the reply of a list is not what was asked for. */
export const Fallback = ({ reply: { source, reason } }) =>
  source === "fallback" && html`<${Notice}>${FALLBACKS[reason] ?? reason}, so this is a fallback list.<//>`;

/** One item. Its children stand to its right. */
export const Entry = ({ entry, detail, children }) => html`
  <li>
    <div class="main">
      <a href=${linkTo("explore", { item: entry.item })}>${titleOf(entry)}</a>
      ${detail && html`<span class="muted">${detail}</span>`}
    </div>
    ${children}
  </li>`;

/** Items in order. `detail` gives a line under an entry's title, and `aside` something to its right. */
export function Entries({ entries, detail, aside, empty = "Nothing to show." }) {
  if (!entries.length) return html`<p class="muted">${empty}</p>`;
  const line = (entry, place) => html`
    <${Entry} key=${entry.item} entry=${entry} detail=${detail?.(entry)}>${aside?.(entry, place)}<//>`;
  return html`<ol class="entries ranked">${entries.map(line)}</ol>`;
}

/** An `aside` that shows how far each entry has moved from its place among `former`. */
export const movementFrom = (former) => ({ item }, place) => {
  const before = former.findIndex((entry) => entry.item === item);
  if (before < 0) return html`<${Badge} tone="accent">new<//>`;
  const [tone, arrow] = before > place ? ["up", "▲"] : ["down", "▼"];
  return before !== place && html`<span class=${tone}>${arrow} ${Math.abs(before - place)}</span>`;
};
