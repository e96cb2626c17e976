import { amend } from "../core/address.js";
import { get, send } from "../core/api.js";
import { refresh, useRevised } from "../core/server.js";
import { useKept, useSettled } from "../core/state.js";
import { Action, Button, Row, Slider } from "../parts/controls.js";
import { Entries, Fallback, listFor, movementFrom } from "../parts/entries.js";
import { brief, fixed, signed } from "../parts/format.js";
import { Badge, Card, Grid, Table, html } from "../parts/layout.js";
import { UserPicker, WithUser } from "../parts/pickers.js";
import { Loaded, Notice, WithModel } from "../parts/states.js";
import { WeightCurve } from "../report/tasks.js";
import { TASKS, metricName } from "../report/terms.js";

const HINTS = { ranking: "The weights that order recommendations.", rating: "The weights behind a predicted rating." };
const METRICS = { ranking: ["ndcg", "precision", "recall"], rating: ["rmse", "mae"] };
// A change under this rounds to 0.0000.
const LEAST_CHANGE = 5e-5;

/** The sliders of one blend. `moved` holds their values once they have been touched, which need not sum to 1. */
function Blend({ blend, weights, moved, setMoved }) {
  const members = Object.keys({ ...weights.learned[blend], ...weights[blend] });
  const values = Object.fromEntries(members.map((name) => [name, (moved ?? weights[blend])[name] ?? 0]));
  const total = Object.values(values).reduce((sum, weight) => sum + weight, 0) || 1;
  const { title } = TASKS[blend];
  const slider = (name) => html`
    <${Slider} key=${name} label=${name} name="Weight of ${name} in ${title.toLowerCase()}" value=${values[name]}
      shown=${values[name] / total} set=${(weight) => setMoved({ ...values, [name]: weight })} />`;
  // The sliders are let go once the new weights are there, so that they do not jump back first.
  const settle = () => refresh().then(() => setMoved(undefined));
  const pin = () => send("PUT", "hybrid/weights", { [blend]: values }).then(settle);
  const unpin = () => send("DELETE", "hybrid/weights", undefined, { blend }).then(settle);
  const [isPinned, isSuspended] = [weights.pinned.includes(blend), blend in weights.suspended];
  const badge = html`<${Badge} tone=${isPinned ? "accent" : ""}>${isPinned ? "pinned" : "learned"}<//>`;
  return members.length > 0 && html`
    <${Card} title=${title} hint=${HINTS[blend]} aside=${badge}>
      <${Notice}>${isSuspended && "A pin is suspended, as it names a member that this version lacks."}<//>
      <div>${members.map(slider)}</div>
      <${Row}>
        <${Action} class="primary" work=${pin}>Pin<//>
        ${(isPinned || isSuspended) && html`<${Action} work=${unpin}>Return to learned<//>`}
        ${moved && html`<${Button} onClick=${() => setMoved(undefined)}>Reset the sliders<//>`}
      <//>
    <//>`;
}

/** Where users come back to items, those items have weights of their own. */
function HadBefore({ weights: { ranking, had_weights: had, had_offset: offset } }) {
  const differ = Object.keys(had).some((name) => had[name] !== ranking[name]);
  const rows = Object.entries(had).filter(([, weight]) => weight).sort((a, b) => b[1] - a[1]);
  const hint =
    `In buy-again lists and others that keep such items, their scores are moved by ${brief(offset)}. ` +
    (differ
      ? "They also have these weights of their own, which a pin replaces with the pinned ones."
      : "They have the same weights as the rest.");
  return (differ || offset !== 0) && html`
    <${Card} title="Items that the user has had" hint=${hint}>
      ${differ && html`
        <${Table} columns=${["Member", "Weight"]} rows=${rows.map(([name, weight]) => [name, weight.toFixed(2)])} />`}
    <//>`;
}

function Metrics({ preview: { live, proposed }, directions }) {
  const row = (blend, metric) => {
    const [before, after] = [live[blend][metric], proposed[blend][metric]];
    const change = after - before;
    const shown = html`<span class=${directions[metric] * change > 0 ? "up" : "down"}>${signed(change)}</span>`;
    return [metricName(metric), fixed(before), fixed(after), Math.abs(change) >= LEAST_CHANGE && shown];
  };
  const rows = Object.entries(METRICS).flatMap(([blend, metrics]) =>
    (live[blend] ? metrics.map((metric) => row(blend, metric)) : []),
  );
  return html`
    <${Card} title="Metrics" hint="On the validation rows, which the learned weights were fitted to.">
      ${rows.length
        ? html`<${Table} columns=${["Metric", "Live", "Preview", "Change"]} rows=${rows} />`
        : "Too few rows to measure."}
    <//>`;
}

function previewWeights(request) {
  return send("POST", "hybrid/preview", request);
}

function Preview({ user, moved, directions }) {
  const answers = [useRevised(previewWeights, { ...useSettled(moved), user }), useRevised(listFor, user, { n: 1 })];
  const draw = (preview, served) => html`
    <${Metrics} preview=${preview} directions=${directions} />
    <${Card} title=${served.source === "personal" ? `The list of user ${user}` : "The fallback list"}
      hint="Under the preview, against the live order.">
      <${Fallback} reply=${served} />
      <${Entries} entries=${preview.proposed.items} aside=${movementFrom(preview.live.items)} />
    <//>`;
  return html`<${Loaded} answers=${answers}>${draw}<//>`;
}

function Workbench({ user, weights }) {
  // Moved sliders outlast a new version, unless its members are others.
  const members = Object.values(weights.learned).map((blend) => Object.keys(blend).sort());
  const [moved, setMoved] = useKept(`weights of ${members}`, {});
  const blend = (name) => html`
    <${Blend} key=${name} blend=${name} weights=${weights} moved=${moved[name]}
      setMoved=${(values) => setMoved({ ...moved, [name]: values })} />`;
  const draw = (report) => html`
    <${Grid}>
      <div class="stack">${Object.keys(TASKS).map(blend)}<${HadBefore} weights=${weights} /></div>
      <${WithUser} user=${user}>
        ${(shown) => html`<${Preview} key=${shown} user=${shown} moved=${moved} directions=${report.directions} />`}
      <//>
      <${WeightCurve} curve=${report.weight_curve} />
    <//>`;
  return html`
    <${UserPicker} user=${user} choose=${(chosen) => amend({ user: chosen })} />
    <${Loaded} answers=${[useRevised(get, "evaluate")]}>${draw}<//>`;
}

export const Hybrid = ({ parameters: { user } }) => html`
  <${WithModel}>${(weights) => html`<${Workbench} user=${user} weights=${weights} />`}<//>`;
