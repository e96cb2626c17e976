// The files that have been chosen, each on its way into Medley. They go on while the user looks at other views.

import { get, readStart, send } from "../../core/api.js";
import { createStore } from "../../core/state.js";
import { unfinished } from "../../parts/jobs.js";

const SAMPLE_BYTES = 2 ** 20;
const TYPING_MILLISECONDS = 300;
const POLL_MILLISECONDS = 400;
const FOLDER = "This is a folder. Drop the files that are in it.";

export const uploads = createStore([]);

/** The first lines of a big text file, so that each preview need not upload all of it. */
async function sample(file) {
  if (file.size <= SAMPLE_BYTES || !/\.(csv|tsv|txt|dat|data|jsonl|ndjson)$/i.test(file.name)) return file;
  const start = await readStart(file, SAMPLE_BYTES);
  return start.includes(0) || !start.includes(10) ? file : file.slice(0, start.lastIndexOf(10) + 1);
}

class Upload {
  /** `reviewing`, `working`, `deciding` (on bad rows) or `ended`. */
  stage = "reviewing";
  kind = "auto";
  options = {};
  /** The server's latest preview and job, and why the last request failed. */
  preview = null;
  job = null;
  error = null;
  #timer;
  #previews = 0;

  constructor(file, isFolder) {
    this.file = file;
    if (isFolder) Object.assign(this, { stage: "ended", error: FOLDER });
    else this.#read();
  }

  setKind(kind) {
    this.#update({ kind, options: {} });
    this.#read();
  }

  setOption(name, value) {
    this.#update({ options: { ...this.options, [name]: value } });
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#read(), TYPING_MILLISECONDS);
  }

  /**
   * Bad rows are counted, for the user to decide on. If the file's start shows none, the import is tried at once,
   * and a later one stops it with nothing stored.
   */
  start() {
    return this.#work("reviewing", async () => {
      await this.#read();
      if (this.error || this.preview.problem) return "reviewing";
      const tried = (await this.#preview({})).problem ? null : await this.#run({});
      if (tried && tried.status !== "failed") return this.#ending(tried);
      const checked = await this.#run({ skip_bad_rows: true, dry_run: true });
      if (checked.result?.skipped) return "deciding";
      if (!checked.result) return this.#ending(checked);
      // Untried, the fault was only the sample's, which can end inside a cell.
      return this.#ending(tried ?? (await this.#run({})));
    });
  }

  storeGoodRows() {
    return this.#work("deciding", () => this.#run({ skip_bad_rows: true }).then(() => "ended"));
  }

  review() {
    this.#update({ stage: "reviewing", error: null });
  }

  dismiss() {
    uploads.set(uploads.get().filter((upload) => upload !== this));
  }

  #update(changes) {
    Object.assign(this, changes);
    uploads.set([...uploads.get()]);
  }

  /** The stage that a job leads to. */
  #ending(job) {
    this.#update({ error: job.error });
    return job.status === "succeeded" ? "ended" : "reviewing";
  }

  async #preview(options) {
    return send("POST", `import/${this.kind}/preview`, await sample(this.file), { ...this.options, ...options });
  }

  /** Bad rows are passed over here. The sample may end inside a cell, and the import counts the real ones. */
  async #read() {
    clearTimeout(this.#timer);
    const turn = ++this.#previews;
    const outcome = await this.#preview({ skip_bad_rows: true })
      .then((preview) => ({ preview, error: null, kind: preview.option === "kind" ? "auto" : preview.kind }))
      .catch((error) => ({ error: error.message }));
    if (turn === this.#previews) this.#update(outcome);
  }

  /** Leave `stage` for the one that `steps` ends at. A second click finds another stage, and does nothing. */
  async #work(stage, steps) {
    if (this.stage !== stage) return;
    const former = this.job;
    this.#update({ stage: "working", job: null, error: null });
    this.#update(await steps().then((next) => ({ stage: next }), (error) => ({ stage, job: former, error: error.message })));
  }

  async #run(options) {
    this.#update({ job: null });
    this.#update({ job: await send("POST", `import/${this.kind}`, this.file, { ...this.options, ...options }) });
    while (unfinished(this.job)) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
      // The job goes on while the server is out of reach.
      const job = await get(`jobs/${this.job.id}`).catch((error) => (error.status === 404 ? Promise.reject(error) : this.job));
      this.#update({ job });
    }
    return this.job;
  }
}

/** `chosen` holds `{file, isFolder}`. The newest stand first, next to where they were dropped. */
export function addUploads(chosen) {
  uploads.set([...chosen.map(({ file, isFolder }) => new Upload(file, isFolder)), ...uploads.get()]);
}

addEventListener("beforeunload", (event) => {
  if (uploads.get().some(({ stage, job }) => stage === "working" && !job)) event.preventDefault();
});
