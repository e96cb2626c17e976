// What a report comes to, in sentences. They rest on the same verdicts as its tables.

import { fixed, listed, percent, plural } from "../parts/format.js";
import { Card, Grid, Hint, html } from "../parts/layout.js";
import { TASKS, metricMeaning, metricName } from "./terms.js";

/** How a model does against the hybrid on the same users, or null if too few were measured. */
export function verdictOn(report, task, model) {
  const { metric, direction } = report.yardsticks[task];
  const difference = report.differences[task][model]?.[metric];
  if (!difference) return null;
  const [low, high] = difference.interval;
  if (low <= 0 && high >= 0) return low === high ? "same" : "unclear";
  return direction * low > 0 ? "better" : "worse";
}

/** The task's models, by the metric that leads. */
export function bestFirst(report, task) {
  const { metric, direction } = report.yardsticks[task];
  return Object.keys(report[task]).sort((a, b) => direction * (report[task][b][metric] - report[task][a][metric]));
}

function claim(report, task) {
  const { baseline } = report.yardsticks[task];
  const claims = {
    worse: `The hybrid is clearly better than ${baseline}`,
    better: `The hybrid is clearly worse than ${baseline}`,
    same: `The hybrid does the same as ${baseline}`,
    unclear: `The hybrid cannot be told apart from ${baseline}`,
  };
  return claims[verdictOn(report, task, baseline)] ?? "Too little was measured to judge the hybrid";
}

function evidence(report, task) {
  const { metric, direction, baseline } = report.yardsticks[task];
  const [own, plain] = [report[task].hybrid[metric], report[task][baseline]?.[metric]];
  const measured = `On ${plural(report.protocol[task].users, "user")}, its ${metricName(metric)} is ${fixed(own)}`;
  if (plain == null) return `${measured}.`;
  const compared = `${measured} against ${fixed(plain)} for ${baseline}, a simple rule that knows nothing of tastes`;
  const verdict = verdictOn(report, task, baseline);
  if (verdict === "unclear") return `${compared}. Chance could explain that gap.`;
  if (!plain || !["better", "worse"].includes(verdict)) return `${compared}.`;
  const change = `${percent(Math.abs(own / plain - 1))} ${own > plain ? "higher" : "lower"}`;
  return `${compared}. That is ${change}, and ${direction > 0 ? "higher" : "lower"} is better.`;
}

function Conclusion({ report, task }) {
  const { metric, baseline } = report.yardsticks[task];
  const ahead = Object.keys(report[task]).filter((name) => name !== baseline && verdictOn(report, task, name) === "better");
  const strongest = bestFirst(report, task).find((name) => report.baselines.includes(name)) ?? baseline;
  const isPinned = report.pinned.includes(task);
  return html`
    <${Card} title=${isPinned ? `${TASKS[task].title}, with the learned weights` : TASKS[task].title}>
      <p class="claim">${claim(report, task)}</p>
      <p>${evidence(report, task)}</p>
      ${strongest !== baseline && html`
        <p>The best simple rule here is ${strongest}, at ${fixed(report[task][strongest][metric])}.</p>`}
      ${ahead.length > 0 && html`<p>${listed(ahead)} alone did clearly better than the hybrid.</p>`}
      ${isPinned && html`<p class="notice">Other weights are pinned, so these figures are not those of what is served.</p>`}
      <${Hint}><b>${metricName(metric)}:</b> ${metricMeaning(metric)} <b>Hybrid:</b> the blend of models that Medley serves.<//>
    <//>`;
}

export function Conclusions({ report }) {
  const measured = Object.keys(TASKS).filter((task) => report[task].hybrid);
  return measured.length > 0 && html`
    <${Grid}>${measured.map((task) => html`<${Conclusion} key=${task} report=${report} task=${task} />`)}<//>`;
}
