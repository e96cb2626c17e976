import { get, send } from "../api.js";
import { card, element } from "../dom.js";
import { bytes, count, fixed } from "../format.js";
import { TRIGGERS, jobTable, textTable, wrapped } from "../jobs.js";
import { ago, badge, button, muted, noModel, problem, region, row } from "../widgets.js";

const RETRAINING = {
  automatic: "Medley retrains by itself when enough has changed.",
  paused: "Automatic retraining is paused by the rollback. Training now resumes it.",
  disabled: "Automatic retraining is switched off in the configuration.",
};
const STATUSES = { ready: ["kept"], held_back: ["held back", "worse"], unreadable: ["unreadable", "worse"] };

function versionTable({ versions }, alert, changed) {
  const live = versions.find((version) => version.active);
  const activate = ({ version, created_at: created }) =>
    button(
      live && created < live.created_at ? "Roll back" : "Activate",
      alert,
      () => send("POST", `models/${version}/activate`).then(changed),
      { id: `activate-${version}` },
    );
  const rows = versions.map((version) => [
    version.version,
    element(
      "div",
      {},
      version.active ? badge("live", "better") : badge(...STATUSES[version.status]),
      version.reason && wrapped(muted(version.reason)),
    ),
    `${ago(version.created_at)}, ${TRIGGERS[version.trigger]}`,
    count(version.rows),
    ...[version.ndcg, version.rmse].map((value) => (value == null ? "" : fixed(value))),
    bytes(version.bytes),
    !version.active && version.status !== "unreadable" && activate(version),
  ]);
  return textTable(["Version", "Status", "Trained", "Rows", "nDCG@10", "RMSE", "Size", ""], rows);
}

/** A requested run is not compared with the live version, so ask first if the last one was held back. */
async function trainNow() {
  try {
    await send("POST", "train", { unless_held_back: true });
  } catch (error) {
    if (error.status !== 409) throw error;
    if (confirm(`${error.message}\n\nTrain on this data anyway, and put the result live?`)) {
      await send("POST", "train", { force: true });
    }
  }
}

export async function versions() {
  const load = () => Promise.all([get("models"), get("jobs", { limit: 15 })]);
  const [, first] = await load();
  if (!first.jobs.length && !(await get("stats")).users) return noModel();
  const alert = problem();
  const changed = () => lists.refresh();
  const draw = ([models, { jobs }]) => [
    card(
      "Versions",
      `${RETRAINING[models.retraining]} Rows changed since the last training: ${count(models.changed_rows)}.`,
      models.error && problem(models.error),
      models.versions.length ? versionTable(models, alert, changed) : muted("None yet."),
    ),
    card("Jobs", "The latest first.", jobs.length ? jobTable(jobs, alert, changed) : muted("None yet.")),
  ];
  const lists = region(load, draw, { pollWhile: () => true });
  const train = button("Train now", alert, () => trainNow().then(changed), { className: "primary" });
  return [row(train), alert, lists];
}
