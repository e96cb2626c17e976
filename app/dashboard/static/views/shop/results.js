import { amend } from "../../core/address.js";
import { get } from "../../core/api.js";
import { usePolled, useRevised } from "../../core/server.js";
import { BarChart } from "../../parts/charts.js";
import { Field, Row, Select } from "../../parts/controls.js";
import { brief, capital, count, money } from "../../parts/format.js";
import { Card, Grid, Table, Tiles, html } from "../../parts/layout.js";
import { Loaded, Notice } from "../../parts/states.js";

const PERIODS = [["7", "The last 7 days"], ["30", "The last 30 days"], ["90", "The last 90 days"], ["365", "The last year"]];
const DAY_MILLISECONDS = 86_400_000;
const EVENTS_SHOWN = 4;
const NO_ATTRIBUTION =
  "No event has come back with an attribution in this period. Each list's reply has an attribution: " +
  "send it in POST /ratings with the clicks and purchases that the list leads to.";

/** In UTC, as the server counts them, and ending today. */
const lastDays = (length) =>
  Array.from({ length }, (_, place) => new Date(Date.now() - (length - 1 - place) * DAY_MILLISECONDS).toISOString().slice(0, 10));

const sum = (rows, figure) => rows.reduce((total, row) => total + figure(row), 0);
const eventsNamed = (name) => (row) => (Object.hasOwn(row.events, name) ? row.events[name] : 0);

function Daily({ title, days, results, yLabel, series }) {
  const byDay = Map.groupBy(results, (row) => row.day);
  const bars = series.map(({ figure, ...rest }) => ({ ...rest, values: days.map((day) => sum(byDay.get(day) ?? [], figure)) }));
  return html`<${Card} title=${title}><${BarChart} categories=${days} series=${bars} xLabel="Day (UTC)" yLabel=${yLabel} /><//>`;
}

function ByScenario({ results, events }) {
  const rows = [...Map.groupBy(results, (row) => row.scenario)].map(([scenario, own]) => {
    const [lists, value] = [sum(own, (row) => row.lists), sum(own, (row) => row.value)];
    const counts = events.map((name) => count(sum(own, eventsNamed(name))));
    return [scenario ?? "(no scenario)", money(value), count(lists), ...counts, lists ? money((100 * value) / lists) : ""];
  });
  const hint = "Attribution shows where sales happen, not whether they would have happened anyway. For that, run an experiment.";
  return html`
    <${Card} title="By scenario" hint=${hint}>
      <${Table} columns=${["Scenario", "Value", "Lists", ...events.map(capital), "Value per 100 lists"]} rows=${rows} />
    <//>`;
}

function Figures({ days, results, total }) {
  const events = Object.keys(total.events).sort((a, b) => total.events[b] - total.events[a]);
  const perLists = (amount) => total.lists > 0 && `${brief((100 * amount) / total.lists)} per 100 lists`;
  const tiles = [
    ["Value", money(total.value), "Purchases less returns"],
    ["Lists served", count(total.lists)],
    ...events
      .slice(0, EVENTS_SHOWN)
      .map((name) => [`${capital(name)} events`, count(total.events[name]), perLists(total.events[name])]),
  ];
  const period = { days, results };
  return html`
    <${Notice}>${!events.length && NO_ATTRIBUTION}<//>
    <${Tiles} entries=${tiles} />
    <${Grid}>
      ${events.length > 0 && html`
        <${Daily} ...${period} title="Value" yLabel="Value"
          series=${[{ label: "Value", figure: (row) => row.value, colour: 2 }]} />
        <${Daily} ...${period} title="Clicks and other events" yLabel="Events"
          series=${events.map((label) => ({ label, figure: eventsNamed(label) }))} />`}
      <${Daily} ...${period} title="Lists served" yLabel="Lists"
        series=${[{ label: "Lists", figure: (row) => row.lists, colour: 1 }]} />
      ${results.length > 0 && html`<${ByScenario} results=${results} events=${events} />`}
    <//>`;
}

export function Results({ parameters: { scenario = "", days: asked } }) {
  const [period] = PERIODS.find(([length]) => length === asked) ?? PERIODS[1];
  const days = lastDays(Number(period));
  const stored = Object.keys(useRevised(get, "config").data?.scenarios ?? {});
  const scenarios = [["", "All"], ...[...new Set([...stored, scenario])].filter(Boolean).map((name) => [name])];
  const answer = usePolled(get, "results", { scenario, since: days[0], until: days.at(-1) });
  return html`
    <${Row}>
      <${Field} label="Scenario">
        <${Select} choices=${scenarios} value=${scenario} set=${(name) => amend({ scenario: name })} />
      <//>
      <${Field} label="Period"><${Select} choices=${PERIODS} value=${period} set=${(length) => amend({ days: length })} /><//>
    <//>
    <${Loaded} answers=${[answer]}>${(reply) => html`<${Figures} days=${days} ...${reply} />`}<//>`;
}
