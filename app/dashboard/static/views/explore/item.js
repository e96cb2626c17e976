// An item's page, and the search that leads to it.

import { get } from "../../core/api.js";
import { useRevised } from "../../core/server.js";
import { useKept } from "../../core/state.js";
import { Button, Row } from "../../parts/controls.js";
import { Entries, Fallback, findItems, titleOf } from "../../parts/entries.js";
import { dotted } from "../../parts/format.js";
import { Badge, Card, Grid, html } from "../../parts/layout.js";
import { Empty, Loaded } from "../../parts/states.js";

const MATCHES = 20;

const idAndCategories = ({ item, categories }) => dotted(`Id ${item}`, categories?.join(", "));

export function Matches({ search }) {
  const [limit, setLimit] = useKept(`matches of ${search}`, MATCHES);
  const draw = ({ items, next }) => {
    if (!items.length) return html`<${Empty} title="No such item" hint="No item has the id or the title “${search}”." />`;
    return html`
      <${Card} title="Matches for “${search}”" hint="Exact titles first, then whole words.">
        <${Entries} entries=${items} detail=${idAndCategories} />
        ${next && html`<${Row}><${Button} onClick=${() => setLimit(limit + MATCHES)}>Show more<//><//>`}
      <//>`;
  };
  return html`<${Loaded} answers=${[useRevised(get, "items", { search, limit })]}>${draw}<//>`;
}

function Related({ title, hint, route, item }) {
  const answer = useRevised(get, `${route}/${encodeURIComponent(item)}`, { fields: "categories", preview: true });
  const draw = (reply) => html`<${Fallback} reply=${reply} /><${Entries} entries=${reply.items} detail=${idAndCategories} />`;
  return html`<${Card} title=${title} hint=${hint}><${Loaded} answers=${[answer]}>${draw}<//><//>`;
}

function Description({ item }) {
  const facts = [["Id", item.item], ["Categories", item.categories], ...Object.entries(item.attributes)]
    .map(([name, value]) => [name, [value].flat().join(", ")])
    .filter(([, text]) => text);
  const hidden = item.hidden && html`<${Badge} tone="worse">hidden<//>`;
  return html`
    <${Card} title=${titleOf(item)} hint=${item.description} aside=${hidden}>
      <dl class="facts">${facts.map(([name, text]) => html`<div><dt>${name}</dt><dd>${text}</dd></div>`)}</dl>
    <//>`;
}

export function ItemPage({ item }) {
  const draw = ([found]) => {
    if (!found) return html`<${Matches} search=${item} />`;
    return html`
      <${Description} item=${found} />
      <${Grid}>
        <${Related} item=${item} route="similar/items" title="Alternatives"
          hint="What could take its place, by who chooses it and how it is described." />
        <${Related} item=${item} route="together" title="Goes with it"
          hint="What is bought with it or, without orders, chosen at about the same time." />
      <//>`;
  };
  return html`<${Loaded} answers=${[useRevised(findItems, { item })]}>${draw}<//>`;
}
