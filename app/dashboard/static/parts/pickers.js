// Choosing a user or an item.

import { useId, useLayoutEffect, useState } from "preact/hooks";
import { get } from "../core/api.js";
import { usePolled, useRevised } from "../core/server.js";
import { useSettled } from "../core/state.js";
import { Button, Field, Form, Input } from "./controls.js";
import { findItems, titleOf } from "./entries.js";
import { html } from "./layout.js";
import { Empty, ImportFirst, Loaded } from "./states.js";

const SUGGESTED = 6;

async function findUsers(search) {
  return (await get("users", { search, limit: SUGGESTED })).users.map(({ user }) => user);
}

/** A box whose text starts as `value`, and goes to `choose` on Enter. */
export function SearchBox({ label, verb, value = "", choose, typed = () => {}, ...attributes }) {
  const [text, setText] = useState(value);
  useLayoutEffect(() => setText(value), [value]);
  const set = (next) => [setText, typed].forEach((tell) => tell(next));
  return html`
    <${Form} class="search" submit=${() => choose(text)}>
      <${Field} label=${label}><${Input} type="search" required value=${text} set=${set} ...${attributes} /><//>
      <button>${verb}</button>
    <//>`;
}

export function UserPicker({ user, choose }) {
  const [typed, setTyped] = useState("");
  const { data: users = [] } = useRevised(findUsers, useSettled(typed));
  const id = useId();
  return html`
    <${SearchBox} label="User" verb="Show" value=${user} choose=${choose} typed=${setTyped} list=${id} />
    <datalist id=${id}>${users.map((found) => html`<option value=${found} />`)}</datalist>`;
}

function FirstUser({ children: draw }) {
  return html`
    <${Loaded} answers=${[usePolled(findUsers, "")]}>
      ${([first]) => (first ? draw(first) : html`<${ImportFirst} title="No users yet" />`)}
    <//>`;
}

/** Calls its child with the user that the address names, or else with the first one. An empty name gets a prompt. */
export function WithUser({ user, children: draw }) {
  if (user === undefined) return html`<${FirstUser}>${draw}<//>`;
  return user ? draw(user) : html`<${Empty} title="Choose a user" hint="Type an id into the box above." />`;
}

async function suggestItems(search) {
  return search.trim() ? findItems({ search, limit: SUGGESTED }) : [];
}

async function itemsWithIds(ids) {
  return ids.length ? findItems({ item: ids.slice(0, 100) }) : [];
}

/** A list of item ids, which is added to by searching the catalogue. */
export function ItemsPicker({ label, ids, set }) {
  const [text, setText] = useState("");
  const { data: matches = [], error } = useRevised(suggestItems, useSettled(text));
  const { data: known = [] } = useRevised(itemsWithIds, ids);
  const chosen = (item) => {
    const title = titleOf(known.find((each) => each.item === item) ?? { item });
    const remove = () => set(ids.filter((id) => id !== item));
    return html`<${Button} key=${item} class="chip chosen" aria-label="Remove ${title}" onClick=${remove}>${title} ×<//>`;
  };
  const offered = (match) => {
    const add = () => {
      set([...ids, match.item]);
      setText("");
    };
    return html`<${Button} key=${match.item} class="chip" onClick=${add}>+ ${titleOf(match)}<//>`;
  };
  // Enter would send the form that this stands in.
  const onKeyDown = (event) => event.key === "Enter" && event.preventDefault();
  return html`
    <div>
      <${Field} label=${label}>
        <${Input} type="search" placeholder="Search by title or id" value=${text} set=${setText} onKeyDown=${onKeyDown} />
      <//>
      <div class="chips">
        ${ids.map(chosen)}
        ${text && matches.filter(({ item }) => !ids.includes(item)).map(offered)}
        ${text && !matches.length && html`<span class="muted">${error?.message ?? "No match so far."}</span>`}
      </div>
    </div>`;
}
