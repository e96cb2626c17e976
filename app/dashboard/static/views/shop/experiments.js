import { linkTo } from "../../core/address.js";
import { get, send } from "../../core/api.js";
import { usePolled } from "../../core/server.js";
import { Intervals } from "../../parts/charts.js";
import { Action, Row, confirmed } from "../../parts/controls.js";
import { ago, count, dotted, money, rate, share, signedMoney } from "../../parts/format.js";
import { Badge, Card, Hint, Table, html } from "../../parts/layout.js";
import { Empty, Loaded } from "../../parts/states.js";
import { NewExperiment } from "./new-experiment.js";
import { describe } from "./rules.js";

const MEASURES = {
  conversion: {
    title: "Share of users who convert",
    field: "conversion",
    format: rate,
    unit: ", in percentage points",
    difference: (value) => signedMoney(100 * value),
  },
  value: { title: "Value per user", field: "value_per_user", format: money, unit: "", difference: signedMoney },
};

function Measured({ experiment: { arms, metric, verdict } }) {
  const { title, field, format, unit, difference } = MEASURES[metric];
  const rows = Object.entries(arms).map(([label, arm], place) => ({ label, arm, colour: place + 1 }));
  const figures = rows.map(({ arm, ...row }) => ({
    ...row,
    value: arm[field],
    interval: arm[`${field}_interval`],
    aside: row.label === verdict && html`<${Badge} tone="better">best<//>`,
  }));
  const differences = rows
    .filter(({ arm }) => arm.difference_interval)
    .map(({ arm, ...row }) => ({ ...row, value: arm.difference, interval: arm.difference_interval }));
  return html`
    <div><h3>${title}</h3><${Hint}>Lines are 95% intervals, which hold however often you look.<//></div>
    <${Intervals} rows=${figures} format=${format} />
    ${differences.length > 0 && html`
      <div>
        <h3>Difference from ${controlOf(arms)}${unit}</h3>
        <${Hint}>A difference is clear when its line does not touch the mark at 0.<//>
      </div>
      <${Intervals} rows=${differences} format=${difference} zero />`}`;
}

// An object lists names such as "2" first, so the order of the arms cannot tell.
const controlOf = (arms) => Object.keys(arms).find((name) => arms[name].difference == null);

function Arms({ arms }) {
  const rows = Object.entries(arms).map(([name, arm]) => [
    name,
    html`${count(arm.users)} ${!arm.size_as_planned && html`<${Badge} tone="worse">not as planned<//>`}`,
    share(arm.share),
    count(arm.conversions),
    money(arm.value),
    dotted(...describe(arm.options)) || "The scenario's own",
  ]);
  return html`<${Table} text columns=${["Arm", "Users", "Planned", "Converted", "Value", "Rules"]} rows=${rows} />`;
}

function Ending({ experiment: { name, scenario, arms, status, kept, verdict } }) {
  const stop = (keep) => async () => {
    const detail = keep
      ? `Every user of ${scenario} gets the rules of ${keep}.`
      : `Every user of ${scenario} gets its own rules again.`;
    const [question, verb] = keep ? [`Keep ${keep}?`, `Keep ${keep}`] : [`Stop ${name}?`, "Stop"];
    if (!(await confirmed(question, `${detail} An experiment cannot be resumed.`, verb))) return;
    await send("POST", `experiments/${name}/stop`, { keep });
  };
  const isRunning = status === "running";
  // Once it has stopped, only a winner is still worth keeping.
  const offered = Object.keys(arms).filter(
    (arm) => Object.keys(arms[arm].options).length && (isRunning || (arm === verdict && !kept)),
  );
  const keep = (arm) => html`
    <${Action} key=${arm} class=${arm === verdict ? "primary" : ""} work=${stop(arm)}>
      ${isRunning ? "Stop and keep" : "Keep"} ${arm}
    <//>`;
  return (isRunning || offered.length > 0) && html`
    <${Row}>${offered.map(keep)}${isRunning && html`<${Action} work=${stop()}>Stop<//>`}<//>`;
}

function Experiment({ experiment }) {
  const { name, scenario, goal, status, kept, started_at: started, stopped_at: stopped } = experiment;
  const hint = dotted(
    `Scenario ${scenario}`,
    `goal ${goal}`,
    `started ${ago(started)}`,
    stopped && `stopped ${ago(stopped)}`,
    kept && `${kept} was kept`,
  );
  return html`
    <${Card} title=${name} hint=${hint} aside=${html`<${Badge} tone=${status === "running" ? "accent" : ""}>${status}<//>`}>
      <p class="claim">${experiment.conclusion}</p>
      <${Measured} experiment=${experiment} />
      <${Arms} arms=${experiment.arms} />
      <${Ending} experiment=${experiment} />
    <//>`;
}

function AllExperiments() {
  const start = html`<a class="button primary" href=${linkTo("experiments", { new: 1 })}>New experiment</a>`;
  const hint = "An experiment divides a scenario's users between arms, and counts what each arm goes on to buy.";
  const draw = ({ experiments }) =>
    experiments.length
      ? html`<${Row}>${start}<//>${experiments.map((each) => html`<${Experiment} key=${each.name} experiment=${each} />`)}`
      : html`<${Empty} title="No experiments yet" hint=${hint}>${start}<//>`;
  return html`<${Loaded} answers=${[usePolled(get, "experiments")]}>${draw}<//>`;
}

export const Experiments = ({ parameters }) =>
  parameters.new ? html`<${NewExperiment} user=${parameters.user} />` : html`<${AllExperiments} />`;
