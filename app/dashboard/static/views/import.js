import { download, get, send } from "../api.js";
import { card, element, tiles } from "../dom.js";
import { bytes, count } from "../format.js";
import { progress, textTable, unfinished, wrapped } from "../jobs.js";
import { button, field, goTo, muted, problem, region, row, select } from "../widgets.js";

// Each kind's name, the fields that need a column, and those that may have one.
const KINDS = {
  ratings: ["Ratings or events", ["user", "item"], ["rating", "timestamp", "event", "order", "quantity", "value", "price"]],
  items: ["Items", ["item"], ["title", "description", "categories"]],
  users: ["Users", ["user"], []],
  trust: ["Trust between users", ["source", "target"], ["weight"]],
  links: ["Links between items", ["source", "target"], ["weight"]],
};
const AUTOMATIC = ["", "Automatic"];
// A list of choices, or an example of what to type.
const SETTINGS = {
  date_format: ["Dates", [AUTOMATIC, ["day-first", "Day first"], ["month-first", "Month first"], ["unix", "Unix"], ["excel", "Excel"]]],
  decimal: ["Decimal mark", [AUTOMATIC, ["point", "Point"], ["comma", "Comma"]]],
  header: ["Header", [AUTOMATIC, ["true", "Yes"], ["false", "No"]]],
  grid: ["Layout", [["", "A row each"], ["true", "Users by items"]]],
  skip_bad_rows: ["Bad rows", [["", "Stop the import"], ["true", "Skip them"]]],
  separator: ["Separator", "tab"],
  encoding: ["Encoding", "cp1252"],
  sheet: ["Sheet", "Sheet1"],
  event: ["Event name", "purchase"],
};
const SAMPLE_BYTES = 2 ** 20;

const clipped = (value) => element("span", { className: "clip" }, typeof value === "object" && value ? JSON.stringify(value) : value);

/** The first lines of a big text file, so that each preview need not upload all of it. */
async function sample(file) {
  if (file.size <= SAMPLE_BYTES || !/\.(csv|tsv|txt|dat|data|jsonl)$/i.test(file.name)) return file;
  const start = new Uint8Array(await file.slice(0, SAMPLE_BYTES).arrayBuffer());
  return start.includes(0) || !start.includes(10) ? file : file.slice(0, start.lastIndexOf(10) + 1);
}

/** A problem names the option that settles it as a parameter. Here that is a marked control. */
function inOwnWords({ problem: message, option }, file) {
  const named = message.replace(/^the upload/, () => file.name);
  return option ? named.replace(/ Pass \w+=.*$/, " Settle it in the marked field below.") : named;
}

function optionControls(kind, { reading, option }, options, changed) {
  const control = (name, label, choices) => {
    const properties = { id: name, ariaInvalid: String(name === option), onchange: (event) => changed(name, event.target.value) };
    const value = options[name] ?? "";
    return field(
      label,
      Array.isArray(choices)
        ? select(choices, value, properties)
        : element("input", { type: "text", size: 10, placeholder: choices, value, ...properties }),
    );
  };
  const [, required, optional] = KINDS[kind];
  const named = (column) => column.name || `Column ${column.number}`;
  const columns = [...required, ...optional].map((role) => {
    const found = reading.columns.find((column) => column.field === role);
    const choices = [
      ["", found ? `${named(found)} (found)` : "Not found"],
      ...reading.columns.map((column) => [column.number, named(column)]),
      ...(optional.includes(role) ? [["none", "None"]] : []),
    ];
    return control(role === "timestamp" ? "time_column" : `${role}_column`, role[0].toUpperCase() + role.slice(1), choices);
  });
  const settings = Object.entries(SETTINGS).map(([name, setting]) => control(name, ...setting));
  const open = option in SETTINGS || Object.keys(SETTINGS).some((name) => options[name]);
  return [row(...columns), element("details", { open }, element("summary", {}, "More options"), row(...settings))];
}

function readingTables({ columns, first_rows: rows, notes }) {
  const found = columns.map(({ number, name, field: role, examples }) => [
    clipped(name || `Column ${number}`),
    role ?? muted("not read"),
    clipped(examples.join("  ·  ")),
  ]);
  const names = [...new Set(rows.flatMap(Object.keys))];
  return [
    columns.length > 0 && card("Columns", notes.join(" "), textTable(["In the file", "Read as", "First cells"], found)),
    rows.length > 0 &&
      card("First rows", "As they will be stored.", textTable(names, rows.map((one) => names.map((name) => clipped(one[name]))))),
  ];
}

function outcome(job, alert, changed) {
  if (unfinished(job)) {
    const cancel = button("Cancel", alert, () => send("DELETE", `jobs/${job.id}`).then(changed), { id: "cancel" });
    return card("Importing", null, progress(job), row(cancel));
  }
  if (job.status !== "succeeded") return problem(job.error ?? "The import was cancelled. Nothing was stored.");
  const { added, replaced, unchanged, skipped, merged, conflicting, outdated, erased, reasons, rejects } = job.result;
  const rare = Object.entries({ Merged: merged, Conflicting: conflicting, Outdated: outdated, Erased: erased }).filter(([, rows]) => rows);
  const counts = [...Object.entries({ Added: added, Replaced: replaced, Unchanged: unchanged, Skipped: skipped }), ...rare];
  const events = (job.result.event_names ?? []).map(({ name, rows, counts_as: meaning }) => [clipped(name), count(rows), wrapped(meaning)]);
  const why = reasons.map(({ reason, rows, first }) => [wrapped(reason), count(rows), first]);
  return [
    element("h2", { role: "status" }, "Imported"),
    tiles(counts.map(([name, rows]) => [name, count(rows)])),
    events.length > 0 && card("Events", null, textTable(["Name", "Rows", "Each counts as"], events)),
    skipped > 0 && card("Skipped rows", null, textTable(["Reason", "Rows", "First at"], why)),
    row(
      goTo("See the overview", "overview"),
      rejects && button("Save the skipped rows", alert, () => download("rejects.csv", `.${rejects}`)),
    ),
  ];
}

function review(kind, file) {
  const options = {};
  const alert = problem();
  const result = element("div");
  const changed = (name, value) => {
    options[name] = value;
    preview.refresh();
  };
  const start = async () => {
    result.replaceChildren(card("Uploading", null, element("progress", { ariaLabel: "Progress" })));
    const { id } = await send("POST", `import/${kind}`, file, options).finally(() => result.replaceChildren());
    const job = region(() => get(`jobs/${id}`), (latest) => outcome(latest, alert, job.refresh), { pollWhile: unfinished });
    result.append(job);
  };
  const load = async () => {
    const refused = (error) => ({ problem: error.message, reading: { columns: [], first_rows: [], notes: [] } });
    return { ...(await send("POST", `import/${kind}/preview`, await sample(file), options).catch(refused)), options };
  };
  const preview = region(load, (reply) => [
    card(
      file.name,
      [bytes(file.size || 1), reply.reading.format, reply.reading.encoding].filter(Boolean).join(", "),
      reply.problem && problem(inOwnWords(reply, file)),
      optionControls(kind, reply, options, changed),
      row(button("Import", alert, start, { id: "import", className: "primary", disabled: Boolean(reply.problem) })),
      alert,
    ),
    result,
    ...readingTables(reply.reading),
  ]);
  return preview;
}

export async function importing() {
  await get("stats"); // so that a missing key or server shows before a file is chosen
  const shown = element("div");
  const read = () => input.files.length && shown.replaceChildren(review(kind.value, input.files[0]));
  const kind = select(Object.entries(KINDS).map(([name, [text]]) => [name, text]), "ratings", { onchange: read });
  const input = element("input", { type: "file", onchange: read });
  const zone = element(
    "div",
    { className: "state" },
    element("h2", {}, "Drop a file here"),
    element("p", {}, "CSV, Excel, Parquet, JSON or JSON Lines, plain or compressed."),
    row(field("It holds", kind), field("File", input)),
  );
  zone.ondragover = zone.ondragleave = zone.ondrop = (event) => {
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type !== "drop") return;
    input.files = event.dataTransfer.files;
    read();
  };
  return [zone, shown];
}
