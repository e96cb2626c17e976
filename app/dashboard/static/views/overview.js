import { get, liveVersion } from "../api.js";
import { barChart } from "../charts.js";
import { card, tiles } from "../dom.js";
import { brief, count, fixed, seconds } from "../format.js";
import { TRIGGERS, jobTable, unfinished } from "../jobs.js";
import { ago, empty, goTo, grid, muted, problem, region } from "../widgets.js";

function counts(stats) {
  const names = Object.entries(stats.events_by_name).sort((a, b) => b[1] - a[1]).map(([name]) => name);
  return tiles([
    ["Users", count(stats.users), stats.trust > 0 && `${count(stats.trust)} trust rows`],
    ["Items", count(stats.items), stats.links > 0 && `${count(stats.links)} links`],
    ["Ratings", count(stats.ratings)],
    ["Events", count(stats.events), names.slice(0, 3).join(", ")],
  ]);
}

function spreadCard({ spread }) {
  if (!spread.length) return null;
  const labels = spread.map(({ low, high }) => (low === high ? brief(low) : `${brief(low)} to ${brief(high)}`));
  const series = [{ label: "Ratings", values: spread.map((bar) => bar.count) }];
  const chart = barChart(labels, series, { xLabel: "Rating", yLabel: "Ratings", height: 240 });
  return card("Spread of ratings", "How often each value was given.", chart);
}

function activityCard({ activity, period, undated }) {
  if (!activity.length) return null;
  const labels = activity.map(({ start }) => start.slice(0, { year: 4, month: 7, day: 10 }[period]));
  const series = [
    { label: "Ratings", values: activity.map((bar) => bar.ratings), colour: 2 },
    { label: "Events", values: activity.map((bar) => bar.events), colour: 3 },
  ].filter(({ values }) => values.some(Boolean));
  const chart = barChart(labels, series, { xLabel: period[0].toUpperCase() + period.slice(1), yLabel: "Rows", height: 240 });
  return card("Activity", undated ? `${count(undated)} rows have no time.` : "When the rows were given.", chart);
}

function versionTiles(version) {
  if (!version) return tiles([["Live version", "None yet", "Lists are by popularity until one is trained."]]);
  return tiles(
    [
      ["Live version", ago(version.created_at), version.version],
      ["Training took", seconds(version.seconds), `${count(version.rows)} rows, ${TRIGGERS[version.trigger]}`],
      version.ndcg != null && ["nDCG@10", fixed(version.ndcg), "Lists: higher is better"],
      version.rmse != null && ["RMSE", fixed(version.rmse), "Ratings: lower is better"],
    ].filter(Boolean),
  );
}

export async function overview() {
  const stats = await get("stats");
  if (!stats.ratings && !stats.events) {
    const explanation = "Import a file of ratings or events, and Medley trains on it by itself.";
    return empty("No ratings yet", explanation, goTo("Import a file", "import"));
  }
  const alert = problem();
  const always = { pollWhile: () => true };
  const running = region(
    async () => (await get("jobs", { limit: 20 })).jobs.filter(unfinished),
    (jobs) => (jobs.length ? jobTable(jobs, alert, running.refresh) : muted("None.")),
    always,
  );
  return [
    counts(stats),
    region(async () => (await liveVersion()) ?? null, versionTiles, always),
    grid(spreadCard(stats), activityCard(stats)),
    card("Running jobs", null, running, alert),
  ];
}
