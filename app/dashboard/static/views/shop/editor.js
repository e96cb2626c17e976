// The form for a list's rules, and a user's list under them. Scenarios and the arms of experiments share both.

import { useId } from "preact/hooks";
import { amend } from "../../core/address.js";
import { get } from "../../core/api.js";
import { usePolled, useRevised } from "../../core/server.js";
import { useSettled } from "../../core/state.js";
import { Button, Field, Input, Select, Slider } from "../../parts/controls.js";
import { Entries, Fallback, findItems, listFor, movementFrom } from "../../parts/entries.js";
import { dotted } from "../../parts/format.js";
import { Badge, Card, Hint, html } from "../../parts/layout.js";
import { ItemsPicker, UserPicker, WithUser } from "../../parts/pickers.js";
import { Loaded } from "../../parts/states.js";
import { BOUNDS, OPERATORS, applied } from "./rules.js";

const SAMPLED_ITEMS = 200;
const CONDITION = { name: "", operator: "is", text: "" };
const SEEN = [["", "New ones"], ["include_seen", "New or had"], ["only_seen", "Buy again"]];

/** Rows that can be added and removed. Its child draws one, given the row and a function that changes it. */
function Repeated({ noun, rows, set, blank, least = 0, children: draw }) {
  const line = (row, place) => html`
    <div class="rule">
      ${draw(row, (changes) => set(rows.with(place, { ...row, ...changes })))}
      ${rows.length > least && html`
        <${Button} class="quiet" aria-label="Remove this ${noun}" onClick=${() => set(rows.toSpliced(place, 1))}>×<//>`}
    </div>`;
  return html`
    ${rows.map(line)}
    <div><${Button} class="quiet add" onClick=${() => set([...rows, blank])}>+ Add a ${noun}<//></div>`;
}

function Conditions({ attributes, ...rows }) {
  const draw = ({ name, operator, text }, change) => {
    const edit = (changes) => change({ ...changes, value: undefined });
    const placeholder = operator === "in" || operator === "none" ? "a, b, c" : "Value";
    return html`
      <${Input} aria-label="Attribute" placeholder="Attribute" list=${attributes} required
        value=${name} set=${(next) => change({ name: next })} />
      <${Select} aria-label="Comparison" choices=${Object.entries(OPERATORS)}
        value=${operator} set=${(next) => edit({ operator: next })} />
      <${Input} aria-label="Value" placeholder=${placeholder}
        type=${BOUNDS.includes(operator) ? "number" : "text"} step="any" required
        value=${text} set=${(next) => edit({ text: next })} />`;
  };
  return html`<${Repeated} noun="condition" blank=${CONDITION} ...${rows}>${draw}<//>`;
}

const Group = ({ title, hint, children }) => html`<fieldset><legend>${title}</legend><${Hint}>${hint}<//>${children}</fieldset>`;

function Basics({ draft, change }) {
  const members = Object.keys(useRevised(get, "hybrid/weights").data?.ranking ?? {});
  const names = new Set([...members, "popular", "trending", draft.model].filter(Boolean));
  const models = [["", draft.weights ? "Its own weights" : "The hybrid"], ...[...names].map((name) => [name, `${name} alone`])];
  const seen = draft.only_seen ? "only_seen" : draft.include_seen ? "include_seen" : "";
  const setSeen = (option) => change({ include_seen: option === "include_seen", only_seen: option === "only_seen" });
  return html`
    <div class="fields">
      <${Field} label="Length"><${Input} type="number" min="1" required value=${draft.n} set=${(n) => change({ n })} /><//>
      <${Field} label="Categories">
        <${Input} placeholder="All, or: a, b" value=${draft.category} set=${(category) => change({ category })} />
      <//>
      <${Field} label="Items"><${Select} choices=${SEEN} value=${seen} set=${setSeen} /><//>
      <${Field} label="Model">
        <${Select} choices=${models} value=${draft.model ?? ""}
          set=${(model) => change({ model: model || null, weights: null })} />
      <//>
    </div>`;
}

export function RulesForm({ draft, set }) {
  const { data: items = [] } = useRevised(findItems, { limit: SAMPLED_ITEMS });
  const names = new Set(["categories", ...items.flatMap((item) => Object.keys(item.attributes))]);
  const attributes = useId();
  const change = (changes) => set({ ...draft, ...changes });
  const setter = (name) => (value) => change({ [name]: value });
  const boost = ({ conditions, by }, edit) => html`
    <div class="boost">
      <${Conditions} attributes=${attributes} least=${1} rows=${conditions} set=${(rows) => edit({ conditions: rows })} />
      <${Field} label="Add to the score">
        <${Input} type="number" step="any" required value=${by} set=${(text) => edit({ by: text })} />
      <//>
    </div>`;
  const limit = ({ name, most }, edit) => html`
    <span>At most</span>
    <${Input} aria-label="Most items" type="number" min="1" required value=${most} set=${(text) => edit({ most: text })} />
    <span>per</span>
    <${Input} aria-label="Limited attribute" placeholder="Attribute" list=${attributes} required
      value=${name} set=${(text) => edit({ name: text })} />`;
  return html`
    <datalist id=${attributes}>${[...names].map((name) => html`<option value=${name} />`)}</datalist>
    <${Basics} draft=${draft} change=${change} />
    <${Group} title="Filter" hint="Only the items that meet every condition.">
      <${Conditions} attributes=${attributes} rows=${draft.filter} set=${setter("filter")} />
    <//>
    <${Group} title="Boosts" hint="Lift the items that match: 0.2 is a nudge, and 2 is strong. A negative amount lowers them.">
      <${Repeated} noun="boost" rows=${draft.boost} set=${setter("boost")}
        blank=${{ conditions: [CONDITION], by: "0.5" }}>${boost}<//>
    <//>
    <${Group} title="Limits" hint="Keep one family or brand from filling the list.">
      <${Repeated} noun="limit" rows=${draft.limit_per} set=${setter("limit_per")} blank=${{ name: "", most: "1" }}>${limit}<//>
    <//>
    <${Group} title="Single items" hint="A pinned item comes first, unless it is hidden, filtered out or seen.">
      <${ItemsPicker} label="Pin" ids=${draft.pin} set=${setter("pin")} />
      <${ItemsPicker} label="Leave out" ids=${draft.exclude} set=${setter("exclude")} />
    <//>
    <${Group} title="Variety"
      hint="Exploring gives places to items with next to no feedback. Diversity lifts items unlike those above them.">
      <${Slider} label="Explore" value=${draft.explore} set=${setter("explore")} />
      <${Slider} label="Diversity" value=${draft.diversity} set=${setter("diversity")} />
    <//>`;
}

/** The list under the draft, with the attributes that its rules go by, and the list under `base`. */
async function compareLists(user, base, draft) {
  const options = applied(base, draft);
  const filters = [options.filter, options.limit_per, ...(options.boost ?? []).map((boost) => boost.filter)];
  const named = filters.flatMap((filter) => Object.keys(filter ?? {}));
  const fields = [...new Set(options.category ? [...named, "categories"] : named)];
  // Stored rules can name an item or an attribute that has gone since. Then there is nothing to compare with.
  const [after, before] = await Promise.all([
    listFor(user, { ...options, fields, explain: true }),
    listFor(user, base).catch(() => null),
  ]);
  return { after, before: before ?? after, fields };
}

function ComparedList({ user, base, draft }) {
  const draw = ({ after, before, fields }) => {
    const detail = (entry) => dotted(...fields.map((name) => `${name}: ${[entry[name] ?? "none"].flat().join(", ")}`));
    const aside = (entry, place) => html`
      ${[...new Set(entry.rules?.map((rule) => rule.match(/^[a-z]+/)[0]))].map((rule) => html`<${Badge}>${rule}<//>`)}
      ${movementFrom(before.items)(entry, place)}`;
    return html`
      <p class="muted">The list of user ${after.user}</p>
      <${Fallback} reply=${after} />
      <${Entries} entries=${after.items} detail=${detail} aside=${aside} empty="No item passes these rules." />`;
  };
  return html`<${Loaded} answers=${[usePolled(compareLists, user, base, useSettled(draft))]}>${draw}<//>`;
}

export const RulesPreview = ({ user, hint, ...rules }) => html`
  <div class="sticky">
    <${Card} title="Preview" hint=${hint}>
      <${UserPicker} user=${user} choose=${(chosen) => amend({ user: chosen })} />
      <${WithUser} user=${user}>${(shown) => html`<${ComparedList} key=${shown} user=${shown} ...${rules} />`}<//>
    <//>
  </div>`;

/** For the name of a scenario, an experiment or an arm. */
export const NameField = ({ label, value, set, placeholder }) => html`
  <${Field} label=${label}>
    <${Input} required pattern=${"\\w[\\w.\\-]{0,63}"} title="Letters, digits, dots, dashes and underscores"
      placeholder=${placeholder} value=${value} set=${set} />
  <//>`;
