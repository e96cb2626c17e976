// A user's history beside their lists.

import { useRef, useState } from "preact/hooks";
import { get } from "../../core/api.js";
import { usePolled } from "../../core/server.js";
import { useKept } from "../../core/state.js";
import { Button, Row } from "../../parts/controls.js";
import { Entries, Entry, Fallback, findItems, listFor, titleOf } from "../../parts/entries.js";
import { dotted, exact, money, optional, share } from "../../parts/format.js";
import { Badge, Card, Grid, html } from "../../parts/layout.js";
import { Loaded, Notice, WithModel } from "../../parts/states.js";
import { Feedback } from "./feedback.js";

const HISTORY_STEP = 20;
// The ids of more rows than this may not fit in an address.
const MOST_HISTORY = 200;

async function loadHistory(user, limit) {
  const { ratings, next } = await get("ratings", { user, sort: "latest", limit });
  const items = ratings.length ? await findItems({ item: [...new Set(ratings.map((row) => row.item))], limit }) : [];
  const titles = new Map(items.map(({ item, title }) => [item, title]));
  return { rows: ratings.map((row) => ({ ...row, title: titles.get(row.item) })), hasMore: Boolean(next) };
}

/** A card in which feedback is given. It says what was stored, and takes the focus, as the item's row may go. */
function FeedbackCard({ children: draw, hint, ...heading }) {
  const [outcome, setOutcome] = useState(null);
  const status = useRef(null);
  const done = (message) => {
    setOutcome(message);
    status.current?.focus({ preventScroll: true });
  };
  const said = html`<span ref=${status} role="status" tabindex="-1" class=${outcome && "up"}>${outcome ?? hint}</span>`;
  return html`<${Card} ...${heading} hint=${said}>${draw(done)}<//>`;
}

function History({ user, rows, showMore }) {
  const line = (done) => (row, place) => {
    const detail = dotted(
      row.timestamp?.slice(0, 10) ?? "Undated",
      optional(row.order, (order) => `order ${order}`),
      row.event && row.quantity !== 1 && `quantity ${exact(row.quantity)}`,
      optional(row.value, money),
    );
    // Equal events may repeat, so each is known by how many came before it.
    const repeat = rows.slice(0, place).filter(({ item, event }) => item === row.item && event === row.event).length;
    return html`
      <${Entry} key=${JSON.stringify([row.item, row.event, repeat])} entry=${row} detail=${detail}>
        <${Badge} tone=${row.event ? "" : "accent"}>${row.event ?? `★ ${exact(row.rating)}`}<//>
        <${Feedback} verb="Change" user=${user} entry=${row} done=${done} removable />
      <//>`;
  };
  const draw = (done) => html`
    <ol class="entries">${rows.map(line(done))}</ol>
    ${showMore && html`<${Row}><${Button} onClick=${showMore}>Show earlier rows<//><//>`}`;
  const hint = rows.length ? "The latest first." : "No ratings or events are stored under this id.";
  return html`<${FeedbackCard} title="History of user ${user}" hint=${hint}>${draw}<//>`;
}

function reasonFor({ because = [], parts = {} }) {
  const causes = because.slice(0, 2).map(titleOf).join(" and ");
  const [strongest] = Object.entries(parts).sort((a, b) => b[1] - a[1])[0] ?? [];
  return dotted(causes && `Because of ${causes}`, strongest && `mostly ${strongest}`);
}

function Recommended({ user }) {
  const answer = usePolled(listFor, user, { explain: true });
  const draw = (done) => {
    const feedback = (entry) => html`<${Feedback} verb="Rate" user=${user} entry=${entry} done=${done} />`;
    return html`
      <${Loaded} answers=${[answer]}>
        ${(reply) => html`
          <${Fallback} reply=${reply} />
          <${Entries} entries=${reply.items} detail=${reasonFor} aside=${feedback} />`}
      <//>`;
  };
  return html`<${FeedbackCard} title="Recommended" hint="A rating or event given here is stored as this user's.">${draw}<//>`;
}

function BuyAgain({ user }) {
  const answer = usePolled(listFor, user, { only_seen: true });
  return html`
    <${Card} title="Buy again" hint="What the user has had before, the likeliest first.">
      <${Loaded} answers=${[answer]}>${({ items }) => html`<${Entries} entries=${items} empty="Nothing yet." />`}<//>
    <//>`;
}

function Member({ user, model, weight }) {
  const answer = usePolled(listFor, user, { model });
  return html`
    <${Card} title=${model} hint="Weight ${share(weight)}">
      <${Loaded} answers=${[answer]}>${({ items }) => html`<${Entries} entries=${items} />`}<//>
    <//>`;
}

function Members({ user }) {
  const [isOpen, setOpen] = useKept("members shown", false);
  const draw = ({ ranking }) => html`
    <div class="columns">
      ${Object.entries(ranking)
        .sort((a, b) => b[1] - a[1])
        .map(([model, weight]) => html`<${Member} key=${model} user=${user} model=${model} weight=${weight} />`)}
    </div>`;
  return html`
    <details open=${isOpen} onToggle=${(event) => setOpen(event.target.open)}>
      <summary>Each member of the hybrid alone</summary>
      ${isOpen && html`<${WithModel}>${draw}<//>`}
    </details>`;
}

export function UserPage({ user }) {
  const [limit, setLimit] = useKept(`history of ${user}`, HISTORY_STEP);
  const draw = ({ rows, hasMore }) => {
    const showMore = hasMore && limit < MOST_HISTORY && (() => setLimit(limit + HISTORY_STEP));
    const isUntitled = rows.length > 0 && !rows.some((row) => row.title);
    return html`
      <${Notice}>${isUntitled && "These items have no titles. Import a file of items, with each one's id and title."}<//>
      <${Grid}>
        <div class="stack">
          <${Recommended} user=${user} />
          ${rows.some((row) => row.event) && html`<${BuyAgain} user=${user} />`}
        </div>
        <${History} user=${user} rows=${rows} showMore=${showMore} />
      <//>
      <${Members} user=${user} />`;
  };
  return html`<${Loaded} answers=${[usePolled(loadHistory, user, limit)]}>${draw}<//>`;
}
