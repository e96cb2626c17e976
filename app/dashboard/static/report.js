// Draws a report from its JSON, for the Evaluation view and the HTML report.

import { barChart, heatMap, intervalChart, lineChart } from "./charts.js";
import { card, element, table, tiles } from "./dom.js";
import { brief, bytes, count, fixed, percent, seconds, signed } from "./format.js";

const TASKS = {
  ranking: {
    title: "Lists",
    lead: "ndcg",
    better: 1,
    baseline: "popular",
    byItem: "recall",
    metrics: ["ndcg", "precision", "recall", "map", "mrr", "coverage", "novelty"],
  },
  rating: {
    title: "Predicted ratings",
    lead: "rmse",
    better: -1,
    baseline: "bias",
    byItem: "rmse",
    metrics: ["rmse", "mse", "mae", "mape", "smape", "accuracy"],
  },
};
const METRIC_NAMES = {
  ndcg: "nDCG", precision: "Precision", recall: "Recall", map: "MAP", mrr: "MRR",
  coverage: "Coverage", novelty: "Novelty",
  rmse: "RMSE", mse: "MSE", mae: "MAE", mape: "MAPE %", smape: "SMAPE %", accuracy: "Accuracy",
};
const SHOP_LISTS = {
  together: "Bought together", similar: "Similar items", buy_again: "Buy again",
  include_seen: "New or bought before", recommend: "New to the user",
};
// More lines than this cannot be told apart.
const MOST_LINES = 6;

const grid = (...cards) => element("div", { className: "grid" }, cards);
const section = (title, ...content) => element("section", {}, element("h2", {}, title), ...content);
const span = (interval, format) => interval.map(format).join(" to ");

/** The task's models, best first. */
function ranked(report, task) {
  const { lead, better } = TASKS[task];
  const figures = report[task];
  return Object.keys(figures).sort((a, b) => better * (figures[b][lead] - figures[a][lead]));
}

function headline(report) {
  const entries = Object.entries(TASKS).flatMap(([task, { lead, better, baseline }]) => {
    const { hybrid, [baseline]: plain } = report[task];
    if (!hybrid) return [];
    const interval = report.intervals[task].hybrid?.[lead];
    const name = task === "ranking" ? `nDCG@${report.protocol.k}` : "RMSE";
    const own = [`${name} of the hybrid`, fixed(hybrid[lead]), interval && span(interval, fixed)];
    if (!plain?.[lead]) return [own];
    const gain = better * (hybrid[lead] / plain[lead] - 1);
    const change = `${percent(Math.abs(gain))} ${gain < 0 ? "worse" : "better"}`;
    return [own, [`Against ${baseline}`, change, `whose ${name} is ${fixed(plain[lead])}`]];
  });
  return entries.length ? tiles(entries) : null;
}

function difference(report, task, name) {
  const { lead, better } = TASKS[task];
  const found = report.differences[task][name]?.[lead];
  if (!found) return "";
  const [low, high] = found.interval;
  const even = low === high ? "same" : "unclear";
  const verdict = low <= 0 && high >= 0 ? even : better * found.value > 0 ? "better" : "worse";
  const badge = element("span", { className: `badge ${verdict}` }, verdict);
  return element("span", { title: span(found.interval, signed) }, `${signed(found.value)} `, badge);
}

function sliceCard(report, task, by, metric, title, xLabel) {
  const slices = report.slices[task][by];
  if (slices.length < 2) return null;
  // The hybrid and the baseline always, each model in the colour that it has in the task's other charts.
  const order = [...new Set(["hybrid", TASKS[task].baseline, ...ranked(report, task)])];
  const series = order
    .filter((name) => name in report[task])
    .slice(0, MOST_LINES)
    .map((name) => ({ label: name, points: slices.map((slice, x) => [x, slice.metrics[name][metric]]) }));
  const categories = slices.map((slice) => [slice.label, `(${count(slice.size)})`]);
  const chart = lineChart(series, { xLabel, yLabel: METRIC_NAMES[metric], categories });
  return card(title, "In brackets, how many cases each point rests on.", chart);
}

/** The weight curve as a card, or null if the report has none. */
export function weightCurveCard({ weight_curve: { between, points } }) {
  if (!points.length) return null;
  const series = [{ label: "RMSE", points: points.map(({ weight, rmse }) => [weight, rmse]) }];
  const chart = lineChart(series, { xLabel: `Weight of ${between[0]}`, yLabel: "RMSE" });
  return card("Weight curve", `A blend of ${between[0]} and ${between[1]} alone, on the test rows.`, chart);
}

function learningCards(report) {
  const curves = Object.entries(report.members).filter(
    ([, member]) => member.role === "member" && Object.keys(member.learning_curve).length,
  );
  return curves.map(([name, member]) => {
    const series = Object.entries(member.learning_curve).map(([label, values]) => ({
      label,
      points: values.map((value, epoch) => [epoch + 1, value]),
    }));
    const chart = lineChart(series, { xLabel: "Epoch", yLabel: "RMSE" });
    return card(`Learning curve of ${name}`, "RMSE after each epoch.", chart);
  });
}

function taskSection(report, task) {
  const names = ranked(report, task);
  if (!names.length) return null;
  const { title, lead, better, byItem, metrics } = TASKS[task];
  const { split, test, users, validation } = report.protocol[task];
  const dots = names.map((name) => ({
    label: name,
    value: report[task][name][lead],
    interval: report.intervals[task][name]?.[lead],
    colour: name === "hybrid" ? 0 : report.baselines.includes(name) ? 1 : 2,
  }));
  const rows = names.map((name) => [
    name,
    ...metrics.map((metric) => fixed(report[task][name][metric])),
    difference(report, task, name),
  ]);
  const columns = metrics.map((metric) => METRIC_NAMES[metric]);
  const protocol =
    `Split: ${split}. ${count(test)} test rows of ${count(users)} users; ` +
    `${count(validation)} other rows chose the weights and parameters.`;
  const level = percent(report.protocol.confidence);
  return section(
    title,
    element("p", { className: "hint" }, protocol),
    card(
      "Models compared",
      `${better > 0 ? "Higher" : "Lower"} is better. Lines are ${level} intervals over users. The last column ` +
        "pairs each model with the hybrid on the same users, which shows smaller differences than the lines can.",
      intervalChart(dots, { xLabel: METRIC_NAMES[lead] }),
      table(["Model", ...columns, `${columns[0]} against the hybrid`], rows),
    ),
    grid(
      sliceCard(report, task, "user_activity", lead, "By user activity", "Items that the user has"),
      sliceCard(report, task, "item_popularity", byItem, "By item popularity", "Users that the item has"),
      ...(task === "rating" ? [weightCurveCard(report), ...learningCards(report)] : []),
    ),
  );
}

function shopListsSection({ lists }) {
  const shown = Object.keys(SHOP_LISTS).filter((name) => name in lists);
  if (!shown.length) return null;
  const compared = [...new Set(shown.flatMap((name) => Object.keys(lists[name].ndcg).slice(1)))];
  const optional = (value, format) => (value == null ? "" : format(value));
  const rows = shown.map((name) => {
    const { cases, ndcg, spread } = lists[name];
    const figures = [Object.values(ndcg)[0], ...compared.map((other) => ndcg[other])];
    const measured = [...figures.map((value) => optional(value, fixed)), cases ? count(cases) : ""];
    return [SHOP_LISTS[name], ...(compared.length ? measured : []), optional(spread, percent)];
  });
  const columns = compared.length ? ["Medley", ...compared, "Cases"] : [];
  const hint =
    (compared.length ? "nDCG on the test orders and purchases, beside what a shop could show without a model. " : "") +
    "Spread is the share of the lists that hold the commonest item. On a product page, lower is better.";
  return section("Other lists", card("Lists compared", hint, table(["List", ...columns, "Spread"], rows)));
}

function membersSection(report) {
  const optional = (value, format) => (value == null ? "" : format(value));
  const microseconds = (value) => seconds(value / 1e6);
  const rows = Object.entries(report.members).map(([name, member]) => [
    element("span", { title: JSON.stringify(member.parameters, null, 1) }, name),
    member.role,
    optional(member.weights.ranking, percent),
    optional(member.weights.rating, percent),
    seconds(member.fit_seconds),
    bytes(member.memory_bytes),
    optional(member.microseconds_per_list, microseconds),
    optional(member.microseconds_per_rating, microseconds),
  ]);
  const columns = ["Model", "Role", "Weight in lists", "Weight in ratings", "Fit", "Memory", "Per list", "Per rating"];
  return section("Members", card("Weights and costs", "Scoring is timed in batches.", table(columns, rows)));
}

function itemMapCard({ model, items, similarities }) {
  const labels = items.map(({ item, title }) => title || item || "(deleted)");
  const hint = `The most popular items as ${model} sees them: blue for alike, orange for opposed.`;
  return card("Similar items", hint, heatMap(labels, similarities));
}

function dataSection({ data, item_map: itemMap, protocol }) {
  const steps = data.rating_counts.map(([step]) => brief(step));
  const counts = [{ label: "Ratings", values: data.rating_counts.map(([, size]) => size) }];
  return section(
    "Training data",
    tiles([
      ["Users", count(data.users), `a median of ${count(data.median_per_user)} items each`],
      ["Items", count(data.items), `top tenth: ${percent(data.top_tenth_share)} of the pairs`],
      ["Pairs", count(data.pairs), `${percent(data.density)} of all possible`],
      ["Hits", count(data.hits), `${data.feedback} feedback, seed ${protocol.seed}`],
    ]),
    steps.length > 0 &&
      card(
        "Ratings",
        `The mean is ${brief(data.mean_rating)}. A rating counts as a hit from ${brief(data.liked_from)}.`,
        barChart(steps, counts, { xLabel: "Rating", yLabel: "Ratings", height: 200 }),
      ),
    itemMap && itemMapCard(itemMap),
  );
}

/** The whole report as one element. */
export function renderReport(report) {
  const notes = report.notes.map((note) => element("li", {}, note));
  return element(
    "div",
    { className: "report" },
    headline(report),
    notes.length > 0 && element("ul", { className: "notes" }, notes),
    Object.keys(TASKS).map((task) => taskSection(report, task)),
    shopListsSection(report),
    membersSection(report),
    dataSection(report),
  );
}
