// Jobs, for the overview, the import and the versions.

import { send } from "./api.js";
import { element, table } from "./dom.js";
import { count } from "./format.js";
import { ago, badge, button, muted } from "./widgets.js";

export const TRIGGERS = {
  request: "on request",
  no_model: "first model",
  configuration: "new configuration",
  repair: "repair",
  erasure: "after an erasure",
  changes: "new data",
};
const KINDS = { train: "Training", evaluate: "Study", import: "Import" };
const TONES = { succeeded: "better", failed: "worse" };

export const unfinished = (job) => job.status === "queued" || job.status === "running";
export const textTable = (columns, rows) => element("div", { className: "text" }, table(columns, rows));
export const wrapped = (...content) => element("span", { className: "wrap" }, content);

export const progress = (job) => [
  element("progress", { value: job.progress, ariaLabel: "Progress" }),
  muted(job.stage ?? "Waiting for the trainer"),
];

/** `changed` is called after a job has been cancelled. */
export function jobTable(jobs, alert, changed) {
  const outcome = (job) => job.error ?? (job.result?.rows == null ? "" : `${count(job.result.rows)} rows`);
  const cancel = (job) =>
    button("Cancel", alert, () => send("DELETE", `jobs/${job.id}`).then(changed), { id: `cancel-${job.id}` });
  const rows = jobs.map((job) => [
    `${KINDS[job.kind]} ${job.id}`,
    badge(job.status, TONES[job.status]),
    [ago(job.created_at), TRIGGERS[job.trigger]].filter(Boolean).join(", "),
    wrapped(...(unfinished(job) ? progress(job) : [outcome(job)])),
    unfinished(job) && cancel(job),
  ]);
  return textTable(["Job", "Status", "Started", "Progress", ""], rows);
}
