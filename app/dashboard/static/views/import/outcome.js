// What an import's job did, or is doing.

import { download } from "../../core/api.js";
import { Action, Row } from "../../parts/controls.js";
import { capital, count } from "../../parts/format.js";
import { Cancel, Progress, inOwnWords, unfinished } from "../../parts/jobs.js";
import { Table, html } from "../../parts/layout.js";
import { Alert } from "../../parts/states.js";
import { Clipped } from "./review.js";

const CANCELLED = "The import was cancelled. Nothing was stored.";
const ALWAYS_SHOWN = ["added", "replaced", "unchanged", "skipped"];
const SHOWN_IF_ANY = {
  merged: "Merged",
  conflicting: "Conflicting",
  outdated: "Outdated",
  erased: "Of erased users",
  orders: "Orders",
  guests: "Guests' lines",
  returns: "Returns",
  zero_quantity: "With a quantity of 0",
};

function Counts({ result }) {
  const usual = result.dry_run
    ? [["Good rows", result.rows - result.skipped], ["Bad rows", result.skipped]]
    : ALWAYS_SHOWN.map((name) => [capital(name), result[name]]);
  const rare = Object.entries(SHOWN_IF_ANY).filter(([name]) => result[name]).map(([name, label]) => [label, result[name]]);
  const fact = ([label, rows]) => html`<div><dt>${label}</dt><dd class="figure">${count(rows)}</dd></div>`;
  return html`<dl class="facts">${[...usual, ...rare].map(fact)}</dl>`;
}

export function Outcome({ job }) {
  if (unfinished(job)) return html`<div><${Progress} job=${job} /></div><${Row}><${Cancel} job=${job} /><//>`;
  if (job.status !== "succeeded") return html`<${Alert}>${inOwnWords(job.error ?? CANCELLED)}<//>`;
  const { event_names: names = [], reasons, rejects } = job.result;
  const events = names.map(({ name, rows, counts_as: meaning }) => [html`<${Clipped} value=${name} />`, count(rows), meaning]);
  const skipped = reasons.map(({ reason, rows, first }) => [capital(reason), count(rows), first.replace(/^the upload, /, "")]);
  return html`
    <${Counts} result=${job.result} />
    ${skipped.length > 0 && html`<${Table} text columns=${["Why rows are skipped", "Rows", "First at"]} rows=${skipped} />`}
    ${rejects && html`<${Row}><${Action} work=${() => download(`.${rejects}`)}>Save the skipped rows<//><//>`}
    ${events.length > 0 && html`<${Table} text columns=${["Event", "Rows", "Each counts as"]} rows=${events} />`}`;
}
