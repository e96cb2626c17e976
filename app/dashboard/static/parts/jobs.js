// Jobs, for the overview, the import and the versions.

import { linkTo } from "../core/address.js";
import { send } from "../core/api.js";
import { Action } from "./controls.js";
import { ago, capital, dotted, plural } from "./format.js";
import { Badge, html } from "./layout.js";

export const TRIGGERS = {
  request: "on request",
  no_model: "first model",
  configuration: "new configuration",
  repair: "repair",
  erasure: "after an erasure",
  changes: "new data",
};
const KINDS = { train: "Training", evaluate: "Study", import: "Import" };
const TONES = { running: "accent", succeeded: "better", failed: "worse" };

export const unfinished = (job) => job.status === "queued" || job.status === "running";

/** A message about an upload, without its advice for those who call the API. */
export const inOwnWords = (message) =>
  capital(message.replace(/^the upload: /, "").replace(/ Mend it, or pass skip_bad_rows.*/, ""));

export const Progress = ({ job }) => html`
  <progress value=${job.progress} aria-label="Progress" />
  <span class="muted">${job.stage ?? (job.status === "queued" ? "Waiting for the trainer" : "starting")}</span>`;

export const Cancel = ({ job }) => html`<${Action} work=${() => send("DELETE", `jobs/${job.id}`)}>Cancel<//>`;

function outcome({ kind, result }) {
  if (kind !== "import" || !result) return result?.version;
  const rows = `${plural(result.rows, "row")} of ${result.kind}`;
  return dotted(rows, result.skipped && `${plural(result.skipped, "row")} skipped`, result.dry_run && "only checked");
}

function Job({ job }) {
  const name = `${KINDS[job.kind]} ${job.id}`;
  return html`
    <li>
      <div class="main">
        ${job.kind === "import" ? html`<a href=${linkTo("import", { job: job.id })}>${name}</a>` : html`<b>${name}</b>`}
        <${Badge} tone=${TONES[job.status]}>${job.status}<//>
        <span class="muted">${dotted(ago(job.created_at), TRIGGERS[job.trigger], outcome(job))}</span>
        ${unfinished(job) && html`<${Progress} job=${job} />`}
        ${(job.error ?? job.warning) && html`<span class="reason">${inOwnWords(job.error ?? job.warning)}</span>`}
      </div>
      ${unfinished(job) && html`<${Cancel} job=${job} />`}
    </li>`;
}

export const Jobs = ({ jobs }) => html`
  <ul class="entries">${jobs.map((job) => html`<${Job} key=${job.id} job=${job} />`)}</ul>`;
