import { useState } from "preact/hooks";
import { linkTo } from "../../core/address.js";
import { get } from "../../core/api.js";
import { usePolled } from "../../core/server.js";
import { useStore } from "../../core/state.js";
import { Button, Row } from "../../parts/controls.js";
import { bytes, dotted, moment, plural } from "../../parts/format.js";
import { Jobs, inOwnWords } from "../../parts/jobs.js";
import { Badge, Card, html } from "../../parts/layout.js";
import { Alert, Empty, Loaded, Notice } from "../../parts/states.js";
import { Outcome } from "./outcome.js";
import { Review } from "./review.js";
import { addUploads, uploads } from "./uploads.js";

function DropZone() {
  const [isOver, setOver] = useState(false);
  const onDrag = (event) => {
    event.preventDefault();
    setOver(event.type === "dragover");
    if (event.type !== "drop") return;
    const files = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    addUploads(files.map((item) => ({ file: item.getAsFile(), isFolder: item.webkitGetAsEntry()?.isDirectory })));
  };
  const onChange = ({ target }) => {
    addUploads([...target.files].map((file) => ({ file })));
    // So that a file which has been mended can be chosen again.
    target.value = "";
  };
  return html`
    <div class="state ${isOver ? "over" : ""}" onDragOver=${onDrag} onDragLeave=${onDrag} onDrop=${onDrag}>
      <h2>Drop files here</h2>
      <p>Ratings, orders, items or users, as CSV, Excel, Parquet, JSON or JSON Lines, plain or compressed.</p>
      <label class="button">Choose files<input class="unseen" type="file" multiple onChange=${onChange} /></label>
    </div>`;
}

/** The server names the option that settles a problem as a parameter. Here that is a marked field. */
function problemOf({ error, preview, stage }) {
  const message = error ?? (stage === "reviewing" && preview?.problem);
  if (!message) return null;
  const own = inOwnWords(message);
  if (error || !preview.option) return own;
  return own.replace(/ (Pass|Choose with|Name it with) \w+.*$/, " Settle it in the marked field below.");
}

function Decision({ upload }) {
  const { rows, skipped } = upload.job.result;
  const advice =
    2 * skipped > rows
      ? "That is most of them, so the columns may be misread, also in the rows that passed. Check the options."
      : "Mend the file, or import the rest.";
  return html`
    <${Notice}>
      Nothing has been stored yet, because ${plural(skipped, "row")} cannot be read. ${advice}
    <//>
    <${Outcome} job=${upload.job} />
    <${Row}>
      <${Button} class="primary" onClick=${() => upload.storeGoodRows()}>Import the ${plural(rows - skipped, "good row")}<//>
      <${Button} onClick=${() => upload.review()}>Change the options<//>
    <//>`;
}

const Sending = () => html`<div><progress aria-label="Progress" /><span class="muted">Uploading</span></div>`;

function UploadCard({ upload }) {
  const { file, stage, job, preview } = upload;
  const mayStart = stage === "reviewing" || stage === "working";
  // The buttons stand above all that changes, so that none moves from under a finger.
  const aside = html`
    <${Row}>
      ${stage === "ended" && job?.status === "succeeded" && html`<${Badge} tone="better">Imported<//>`}
      ${mayStart && html`
        <${Button} class="primary" aria-disabled=${stage === "working"} onClick=${() => upload.start()}>Import<//>`}
      <${Button} aria-label="Close ${file.name}" onClick=${() => upload.dismiss()}>×<//>
    <//>`;
  const content = {
    reviewing: () => html`<${Review} upload=${upload} />`,
    working: () => (job ? html`<${Outcome} job=${job} />` : html`<${Sending} />`),
    deciding: () => html`<${Decision} upload=${upload} />`,
    ended: () => job && html`<${Outcome} job=${job} />`,
  };
  return html`
    <${Card} title=${file.name}
      hint=${dotted(preview && bytes(file.size), preview?.reading.format, preview?.reading.encoding)}
      aside=${aside}>
      <${Alert}>${problemOf(upload)}<//>
      ${content[stage]()}
    <//>`;
}

function Files() {
  const chosen = useStore(uploads);
  const waiting = chosen.filter(({ stage }) => stage === "reviewing");
  const startAll = () => waiting.forEach((upload) => upload.start());
  const earlier = ({ jobs }) => jobs.length > 0 && html`<${Card} title="Latest imports"><${Jobs} jobs=${jobs} /><//>`;
  return html`
    <${DropZone} />
    ${chosen.length > 1 && html`<${Row}><${Button} aria-disabled=${!waiting.length} onClick=${startAll}>Import all<//><//>`}
    ${chosen.map((upload) => html`<${UploadCard} key=${upload} upload=${upload} />`)}
    <${Loaded} answers=${[usePolled(get, "jobs", { kind: "import", limit: 10 })]}>${earlier}<//>`;
}

function PastImport({ id }) {
  const draw = (job) => {
    if (job.kind !== "import") return html`<${Empty} title="No such import" hint="Job ${job.id} is of another kind." />`;
    const hint = dotted(moment(job.created_at), job.result?.kind, job.result?.dry_run && "only checked, and nothing stored");
    const back = html`<a class="button" href=${linkTo("import")}>All imports</a>`;
    return html`<${Card} title="Import ${job.id}" hint=${hint} aside=${back}><${Outcome} job=${job} /><//>`;
  };
  return html`<${Loaded} answers=${[usePolled(get, `jobs/${Number(id)}`)]}>${draw}<//>`;
}

export const Import = ({ parameters: { job } }) => (job ? html`<${PastImport} key=${job} id=${job} />` : html`<${Files} />`);
