// Draws a report from its JSON, for the Evaluation view and the HTML report.

import { BarChart, HeatMap } from "../parts/charts.js";
import { brief, bytes, capital, count, fixed, optional, percent, rate, seconds, share } from "../parts/format.js";
import { Card, Table, Tiles, html } from "../parts/layout.js";
import { Conclusions } from "./conclusions.js";
import { Section, TaskSection } from "./tasks.js";
import { SHOP_LISTS, TASKS } from "./terms.js";

function ShopLists({ lists }) {
  const shown = Object.keys(SHOP_LISTS).filter((name) => name in lists);
  if (!shown.length) return null;
  const compared = [...new Set(shown.flatMap((name) => Object.keys(lists[name].ndcg).slice(1)))];
  const rows = shown.map((name) => {
    const { cases, ndcg, spread } = lists[name];
    const figures = [Object.values(ndcg)[0], ...compared.map((other) => ndcg[other])];
    const measured = [...figures.map((value) => optional(value, fixed)), cases ? count(cases) : ""];
    return [SHOP_LISTS[name], ...(compared.length ? measured : []), optional(spread, rate)];
  });
  const columns = compared.length ? ["Medley", ...compared.map(capital), "Cases"] : [];
  const hint =
    (compared.length ? "nDCG on the test orders and purchases, beside what a shop could show without a model. " : "") +
    "Spread is the share of the lists that hold the commonest item. On a product page, lower is better.";
  return html`
    <${Section} title="Other lists">
      <${Card} level="3" title="Lists compared" hint=${hint}>
        <${Table} columns=${["List", ...columns, "Spread"]} rows=${rows} />
      <//>
    <//>`;
}

function Members({ members }) {
  const microseconds = (value) => seconds(value / 1e6);
  const rows = Object.entries(members).map(([name, member]) => [
    html`<span title=${JSON.stringify(member.parameters, null, 1)}>${name}</span>`,
    member.role,
    optional(member.weights.ranking, share),
    optional(member.weights.rating, share),
    seconds(member.fit_seconds),
    bytes(member.memory_bytes),
    optional(member.microseconds_per_list, microseconds),
    optional(member.microseconds_per_rating, microseconds),
  ]);
  const columns = ["Model", "Role", "Weight in lists", "Weight in ratings", "Fit", "Memory", "Per list", "Per rating"];
  return html`
    <${Section} title="Members">
      <${Card} level="3" title="Learned weights and costs" hint="Scoring is timed in batches.">
        <${Table} columns=${columns} rows=${rows} />
      <//>
    <//>`;
}

function ItemMap({ model, items, similarities }) {
  const labels = items.map(({ item, title }) => title || item || "(deleted)");
  const hint = `The most popular items as ${model} sees them: blue for alike, orange for opposed.`;
  return html`<${Card} level="3" title="Similar items" hint=${hint}><${HeatMap} labels=${labels} matrix=${similarities} /><//>`;
}

function RatingCounts({ rating_counts: counts, mean_rating: mean, liked_from: liked }) {
  const series = [{ label: "Ratings", values: counts.map(([, size]) => size) }];
  return counts.length > 0 && html`
    <${Card} level="3" title="Ratings" hint="The mean is ${brief(mean)}. A rating counts as a hit from ${brief(liked)}.">
      <${BarChart} categories=${counts.map(([step]) => brief(step))} series=${series} xLabel="Rating" yLabel="Ratings" />
    <//>`;
}

function TrainingData({ report: { data, item_map: itemMap, protocol } }) {
  const entries = [
    ["Users", count(data.users), `a median of ${count(data.median_per_user)} items each`],
    ["Items", count(data.items), `top tenth: ${share(data.top_tenth_share)} of the pairs`],
    ["Pairs", count(data.pairs), `${percent(data.density)} of all possible`],
    ["Hits", count(data.hits), `${data.feedback} feedback, seed ${protocol.seed}`],
  ];
  return html`
    <${Section} title="Training data" hint="A pair is a user with an item. It is a hit if they chose or liked the item.">
      <${Tiles} entries=${entries} />
      <${RatingCounts} ...${data} />
      ${itemMap && html`<${ItemMap} ...${itemMap} />`}
    <//>`;
}

export const Report = ({ report }) => html`
  <div class="report stack">
    <${Conclusions} report=${report} />
    ${report.notes.length > 0 && html`<ul class="notice notes">${report.notes.map((note) => html`<li>${note}</li>`)}</ul>`}
    ${Object.keys(TASKS).map((task) => html`<${TaskSection} key=${task} report=${report} task=${task} />`)}
    <${ShopLists} lists=${report.lists} />
    <${Members} members=${report.members} />
    <${TrainingData} report=${report} />
  </div>`;
