// Giving, changing and removing a user's feedback. Only pressing a button stores anything.

import { useState } from "preact/hooks";
import { get, send } from "../../core/api.js";
import { useRevised } from "../../core/server.js";
import { Button, Field, Form, Input, confirmed, useWrite } from "../../parts/controls.js";
import { titleOf } from "../../parts/entries.js";
import { exact } from "../../parts/format.js";
import { html } from "../../parts/layout.js";
import { Alert, Loaded } from "../../parts/states.js";

const MOST_STEPS = 11;
const MOST_EVENTS = 8;

/** The ends of the scale if they are known, and its steps if they are few. */
function scaleOf(spread, configured) {
  const [low, high] = configured ?? [spread[0]?.low, spread.at(-1)?.high];
  if (!(low < high)) return {};
  const values = [...new Set([low, ...spread.flatMap((bar) => [bar.low, bar.high]), high])];
  const gaps = values.slice(1).map((value, place) => value - values[place]);
  // Two ratings far apart do not make a scale of two steps.
  const step = Math.min(1, ...gaps);
  const length = Math.round((high - low) / step) + 1;
  const steps = length <= MOST_STEPS && Array.from({ length }, (_, place) => Number((low + place * step).toPrecision(6)));
  return { low, high, steps: steps && values.every((value) => steps.includes(value)) && steps };
}

function Rating({ scale: { low, high, steps }, current, give }) {
  const [text, setText] = useState(current ?? "");
  if (steps) {
    const step = (rating) => html`
      <${Button} class="chip" aria-pressed=${rating === current} onClick=${() => give(rating)}>${exact(rating)}<//>`;
    return html`<div class="chips" role="group" aria-label="Rating">${steps.map(step)}</div>`;
  }
  return html`
    <${Form} class="search" submit=${() => give(Number(text))}>
      <${Field} label=${low == null ? "Rating" : `Rating from ${exact(low)} to ${exact(high)}`}>
        <${Input} type="number" step="any" min=${low} max=${high} required value=${text} set=${setText} />
      <//>
      <button>Save</button>
    <//>`;
}

function Choices({ user, entry, removable, done }) {
  const answers = [useRevised(get, "stats"), useRevised(get, "config")];
  const { run, busy, error } = useWrite();
  const { item } = entry;
  const title = titleOf(entry);
  const store = (row, name) =>
    run(async () => {
      await send("POST", "ratings", { ratings: [{ user, item, ...row }] });
      done(`Stored ${name} for ${title}. You can change it in the history.`);
    });
  const remove = () =>
    run(async () => {
      const detail = `This deletes user ${user}'s rating of ${title}, and all of their events on it.`;
      if (!(await confirmed("Remove it from the history?", detail, "Remove"))) return;
      await send("DELETE", "ratings", undefined, { user, item });
      done(`Removed ${title}.`);
    });
  const draw = ({ spread, events_by_name: events }, { rating_scale: configured }) => {
    const names = Object.keys(events).sort((a, b) => events[b] - events[a]).slice(0, MOST_EVENTS);
    const event = (name) => html`
      <${Button} class="chip" onClick=${() => store({ event: name }, `the event ${name}`)}>+ ${name}<//>`;
    const give = (rating) => store({ rating }, `a rating of ${exact(rating)}`);
    return html`
      ${(spread.length > 0 || configured || !names.length) && html`
        <${Rating} scale=${scaleOf(spread, configured)} current=${entry.rating} give=${give} />`}
      <div class="chips">
        ${names.map(event)}
        ${removable && html`<${Button} class="chip down" onClick=${remove}>Remove<//>`}
      </div>`;
  };
  return html`<div class="drawer" aria-busy=${busy}><${Loaded} answers=${answers}>${draw}<//><${Alert}>${error}<//></div>`;
}

/** A button that opens the choices under an entry. `done` is told what has been stored. */
export function Feedback({ verb, done, ...subject }) {
  const [isOpen, setOpen] = useState(false);
  const close = (message) => {
    setOpen(false);
    done(message);
  };
  return html`
    <${Button} class="small" aria-label="${verb} ${titleOf(subject.entry)}" aria-expanded=${isOpen}
      onClick=${() => setOpen(!isOpen)}>${verb}<//>
    ${isOpen && html`<${Choices} ...${subject} done=${close} />`}`;
}
