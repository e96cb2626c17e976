// The report's section on one task: the models compared, and where each is strong.

import { Intervals, LineChart } from "../parts/charts.js";
import { count, fixed, optional, percent, signed, span } from "../parts/format.js";
import { Badge, Card, Grid, Hint, Table, html } from "../parts/layout.js";
import { bestFirst, verdictOn } from "./conclusions.js";
import { TASKS, metricMeaning, metricName } from "./terms.js";

// More lines than this cannot be told apart.
const MOST_LINES = 6;

export const Section = ({ title, hint, children }) => html`
  <section class="stack"><div><h2>${title}</h2>${hint && html`<${Hint}>${hint}<//>`}</div>${children}</section>`;

function Comparison({ report, task }) {
  const { metric, direction } = report.yardsticks[task];
  const rows = bestFirst(report, task).map((name) => ({
    label: name,
    value: report[task][name][metric],
    interval: report.intervals[task][name]?.[metric],
    colour: name === "hybrid" ? 0 : report.baselines.includes(name) ? 1 : 2,
    aside: optional(verdictOn(report, task, name), (verdict) => html`<${Badge} tone=${verdict}>${verdict}<//>`),
  }));
  const hint =
    `${direction > 0 ? "Higher" : "Lower"} is better. Lines are ${percent(report.protocol.confidence)} intervals over users. ` +
    "Each verdict pairs a model with the hybrid on the same users, which shows smaller differences than the lines can.";
  return html`
    <${Card} level="3" title="Models compared by ${metricName(metric)}" hint=${hint}>
      <${Intervals} rows=${rows} format=${fixed} />
    <//>`;
}

function Metrics({ report, task }) {
  const { metric: lead } = report.yardsticks[task];
  const names = bestFirst(report, task);
  const metrics = [...new Set([lead, ...Object.keys(report[task][names[0]])])];
  const difference = ({ value, interval }) => html`${signed(value)} <small>${span(interval, signed)}</small>`;
  const rows = names.map((name) => [
    name,
    ...metrics.map((metric) => fixed(report[task][name][metric])),
    optional(report.differences[task][name]?.[lead], difference),
  ]);
  const columns = ["Model", ...metrics.map(metricName), `${metricName(lead)} against the hybrid`];
  const term = (metric) => html`<div><dt>${metricName(metric)}</dt><dd>${metricMeaning(metric)}</dd></div>`;
  return html`
    <${Card} level="3" title="All metrics">
      <${Table} columns=${columns} rows=${rows} />
      <dl class="terms">${metrics.map(term)}</dl>
    <//>`;
}

function Slices({ report, task, by, metric, title, xLabel }) {
  const slices = report.slices[task][by];
  if (slices.length < 2) return null;
  // The hybrid and the baseline always, each model in the colour that it has in the task's other chart.
  const series = [...new Set(["hybrid", report.yardsticks[task].baseline, ...bestFirst(report, task)])]
    .filter((name) => name in report[task])
    .slice(0, MOST_LINES)
    .map((name) => ({ label: name, points: slices.map((slice, x) => [x, slice.metrics[name][metric]]) }));
  const categories = slices.map((slice) => [slice.label, `(${count(slice.size)})`]);
  return html`
    <${Card} level="3" title=${title} hint="In brackets, how many cases each point rests on.">
      <${LineChart} series=${series} xLabel=${xLabel} yLabel=${metricName(metric)} categories=${categories} />
    <//>`;
}

export function WeightCurve({ curve: { between, points }, level }) {
  const series = [{ label: "RMSE", points: points.map(({ weight, rmse }) => [weight, rmse]) }];
  return points.length > 0 && html`
    <${Card} level=${level} title="Weight curve" hint="A blend of ${between[0]} and ${between[1]} alone, on the test rows.">
      <${LineChart} series=${series} xLabel="Weight of ${between[0]}" yLabel="RMSE" />
    <//>`;
}

function LearningCurve({ name, member }) {
  const series = Object.entries(member.learning_curve).map(([label, values]) => ({
    label,
    points: values.map((value, epoch) => [epoch + 1, value]),
  }));
  return member.role === "member" && series.length > 0 && html`
    <${Card} level="3" title="Learning curve of ${name}" hint="RMSE after each epoch.">
      <${LineChart} series=${series} xLabel="Epoch" yLabel="RMSE" />
    <//>`;
}

export function TaskSection({ report, task }) {
  if (!Object.keys(report[task]).length) return null;
  const { split, test, users, validation } = report.protocol[task];
  const hint =
    `${task === "ranking" ? `Lists of ${report.protocol.k}. ` : ""}Split: ${split}. ` +
    `${count(test)} test rows of ${count(users)} users; ${count(validation)} other rows chose the measured weights and parameters.`;
  const subject = { report, task };
  return html`
    <${Section} title=${TASKS[task].title} hint=${hint}>
      <${Comparison} ...${subject} />
      <${Metrics} ...${subject} />
      <${Grid}>
        <${Slices} ...${subject} by="user_activity" metric=${report.yardsticks[task].metric}
          title="By user activity" xLabel="Items that the user has" />
        <${Slices} ...${subject} by="item_popularity" metric=${TASKS[task].byItem}
          title="By item popularity" xLabel="Users that the item has" />
        ${task === "rating" && html`
          <${WeightCurve} level="3" curve=${report.weight_curve} />
          ${Object.entries(report.members).map(([name, member]) => html`
            <${LearningCurve} key=${name} name=${name} member=${member} />`)}`}
      <//>
    <//>`;
}
