import { get, send } from "../core/api.js";
import { usePolled } from "../core/server.js";
import { Action, Row, confirmed } from "../parts/controls.js";
import { ago, bytes, count, dotted, fixed, moment, optional, plural } from "../parts/format.js";
import { Jobs, TRIGGERS, unfinished } from "../parts/jobs.js";
import { Badge, Card, Grid, html } from "../parts/layout.js";
import { Alert, ImportFirst, Loaded } from "../parts/states.js";

const RETRAINING = {
  automatic: "Medley retrains by itself when enough has changed.",
  paused: "Automatic retraining is paused by the rollback. Training now resumes it.",
  disabled: "Automatic retraining is switched off in the configuration.",
};
const STATUSES = { ready: ["kept"], held_back: ["held back", "worse"], unreadable: ["unreadable", "worse"] };

/** A requested run is not compared with the live version, so ask first if the last one was held back. */
async function trainNow() {
  try {
    await send("POST", "train", { unless_held_back: true });
  } catch (error) {
    if (error.status !== 409) throw error;
    const detail = `${error.message} A run that you start goes live whatever its checks say.`;
    if (await confirmed("Train on this data anyway?", detail, "Train and go live")) await send("POST", "train", { force: true });
  }
}

async function activate({ version, status, reason }) {
  if (status === "held_back" && !(await confirmed("Put a held-back version live?", reason, "Put it live"))) return;
  await send("POST", `models/${version}/activate`);
}

function Version({ version, live }) {
  const [status, tone] = version.active ? ["live", "better"] : STATUSES[version.status];
  const figures = dotted(
    plural(version.rows, "row"),
    optional(version.ndcg, (ndcg) => `nDCG ${fixed(ndcg)}`),
    optional(version.rmse, (rmse) => `RMSE ${fixed(rmse)}`),
    bytes(version.bytes),
  );
  const verb = live && new Date(version.created_at) < new Date(live.created_at) ? "Roll back" : "Activate";
  return html`
    <li>
      <div class="main">
        <b>${version.version}</b>
        <${Badge} tone=${tone}>${status}<//>
        <span class="muted">${dotted(ago(version.created_at), TRIGGERS[version.trigger])}</span>
        <span class="muted">${figures}</span>
        ${version.reason && html`<span class="reason">${version.reason}</span>`}
        ${version.delete_by && html`
          <span class="reason">It holds an erased user's rows, and is deleted by ${moment(version.delete_by)}.</span>`}
      </div>
      ${!version.active && version.status !== "unreadable" && html`<${Action} work=${() => activate(version)}>${verb}<//>`}
    </li>`;
}

export function Versions() {
  const answers = [usePolled(get, "models"), usePolled(get, "jobs", { limit: 10 }), usePolled(get, "ratings", { limit: 1 })];
  const draw = ({ versions, retraining, changed_rows: changed, error }, { jobs }, { ratings }) => {
    if (!versions.length && !jobs.length && !ratings.length) return html`<${ImportFirst} title="No model yet" />`;
    const live = versions.find((version) => version.active);
    const [running, ended] = [jobs.filter(unfinished), jobs.filter((job) => !unfinished(job))];
    const none = html`<p class="muted">None yet.</p>`;
    return html`
      <div class="toolbar">
        <p>${RETRAINING[retraining]} Rows changed since the last training: ${count(changed)}.</p>
        <${Row}><${Action} class="primary" work=${trainNow}>Train now<//><//>
      </div>
      <${Alert}>${error}<//>
      ${running.length > 0 && html`<${Card} title="Running jobs"><${Jobs} jobs=${running} /><//>`}
      <${Grid}>
        <${Card} title="Versions" hint="The newest first.">
          <ul class="entries">
            ${versions.map((each) => html`<${Version} key=${each.version} version=${each} live=${live} />`)}
          </ul>
          ${!versions.length && none}
        <//>
        <${Card} title="Past jobs" hint="The latest first.">${ended.length ? html`<${Jobs} jobs=${ended} />` : none}<//>
      <//>`;
  };
  return html`<${Loaded} answers=${answers}>${draw}<//>`;
}
