import { linkTo } from "../core/address.js";
import { get } from "../core/api.js";
import { usePolled } from "../core/server.js";
import { BarChart } from "../parts/charts.js";
import { ago, brief, capital, count, dotted, fixed, plural, seconds } from "../parts/format.js";
import { Jobs, TRIGGERS, unfinished } from "../parts/jobs.js";
import { Card, Grid, Tiles, html } from "../parts/layout.js";
import { Alert, ImportFirst, Loaded, Notice } from "../parts/states.js";

function Counts({ stats }) {
  const names = Object.entries(stats.events_by_name).sort((a, b) => b[1] - a[1]).map(([name]) => name);
  const guests = stats.guest_lines > 0 && `${count(stats.guest_lines)} by guests`;
  const entries = [
    ["Users", count(stats.users), stats.trust > 0 && plural(stats.trust, "trust row")],
    ["Items", count(stats.items), stats.links > 0 && plural(stats.links, "link")],
    ["Ratings", count(stats.ratings)],
    ["Events", count(stats.events), dotted(names.slice(0, 3).join(", "), guests)],
  ];
  return html`<${Tiles} entries=${entries} />`;
}

function LiveVersion({ version }) {
  const entries = version
    ? [
        ["Live version", ago(version.created_at), version.version],
        ["Training took", seconds(version.seconds), `${plural(version.rows, "row")}, ${TRIGGERS[version.trigger]}`],
        version.ndcg != null && ["nDCG@10", fixed(version.ndcg), "The quality of the lists"],
        version.rmse != null && ["RMSE", fixed(version.rmse), "The error of predicted ratings"],
      ]
    : [["Live version", "None yet", "Lists are by popularity until one is trained."]];
  return html`<${Tiles} entries=${entries} />`;
}

/** The versions that were held back since the live one was trained. */
function HeldBack({ versions }) {
  const live = versions.findIndex((version) => version.active);
  const held = versions.slice(0, live < 0 ? undefined : live).filter(({ status }) => status === "held_back");
  return held.map(({ version, reason }) => html`
    <${Notice} key=${version}>
      <b>Version ${version} was held back.</b> ${reason} <a href=${linkTo("versions")}>See the versions</a>
    <//>`);
}

function Spread({ spread }) {
  const labels = spread.map(({ low, high }) => (low === high ? brief(low) : `${brief(low)} to ${brief(high)}`));
  const series = [{ label: "Ratings", values: spread.map((bar) => bar.count) }];
  return spread.length > 0 && html`
    <${Card} title="Spread of ratings" hint="How often each value was given.">
      <${BarChart} categories=${labels} series=${series} xLabel="Rating" yLabel="Ratings" />
    <//>`;
}

function Activity({ activity, period, undated }) {
  const labels = activity.map(({ start }) => start.slice(0, { year: 4, month: 7, day: 10 }[period]));
  const series = [
    { label: "Ratings", values: activity.map((bar) => bar.ratings), colour: 0 },
    { label: "Events", values: activity.map((bar) => bar.events), colour: 2 },
  ].filter(({ values }) => values.some(Boolean));
  return activity.length > 0 && html`
    <${Card} title="Activity" hint=${undated ? `${count(undated)} rows have no time.` : "When the rows were given."}>
      <${BarChart} categories=${labels} series=${series} xLabel=${capital(period)} yLabel="Rows" />
    <//>`;
}

const Figures = ({ stats, versions }) => html`
  <${Counts} stats=${stats} />
  <${LiveVersion} version=${versions.find((version) => version.active)} />
  <${Grid}><${Spread} ...${stats} /><${Activity} ...${stats} /><//>`;

export function Overview() {
  const answers = [usePolled(get, "stats"), usePolled(get, "models"), usePolled(get, "jobs")];
  const draw = (stats, { versions, error }, { jobs }) => {
    const running = jobs.filter(unfinished);
    const isEmpty = !stats.ratings && !stats.events;
    return html`
      <${Alert}>${error && `The last training run failed. ${error}`}<//>
      <${HeldBack} versions=${versions} />
      ${running.length > 0 && html`<${Card} title="Running jobs"><${Jobs} jobs=${running} /><//>`}
      ${isEmpty && !running.length && html`<${ImportFirst} title="No ratings or events yet" />`}
      ${!isEmpty && html`<${Figures} stats=${stats} versions=${versions} />`}`;
  };
  return html`<${Loaded} answers=${answers}>${draw}<//>`;
}
