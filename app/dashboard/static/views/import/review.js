// How a file is read, and the options that change it.

import { useEffect, useState } from "preact/hooks";
import { Field, Input, Row, Select } from "../../parts/controls.js";
import { capital } from "../../parts/format.js";
import { Hint, Table, html } from "../../parts/layout.js";

// Each kind's name, the fields that need a column, and those that may have one.
const KINDS = {
  ratings: [
    "Ratings, events or orders",
    ["item"],
    ["user", "rating", "timestamp", "event", "order", "quantity", "value", "price", "status", "attribution"],
  ],
  items: ["Items", ["item"], ["title", "description", "categories"]],
  users: ["Users", ["user"], []],
  trust: ["Trust between users", ["source", "target"], ["weight"]],
  links: ["Links between items", ["source", "target"], ["weight"]],
};
const AUTOMATIC = ["", "Automatic"];
// A list of choices, or an example of what to type.
const SETTINGS = {
  date_format: [
    "Dates",
    [AUTOMATIC, ["day-first", "Day first"], ["month-first", "Month first"], ["unix", "Unix"], ["excel", "Excel"]],
  ],
  decimal: ["Decimal mark", [AUTOMATIC, ["point", "Point"], ["comma", "Comma"]]],
  header: ["Header", [AUTOMATIC, ["true", "Yes"], ["false", "No"]]],
  grid: ["Layout", [["", "A row each"], ["true", "Users by items"]]],
  separator: ["Separator", "such as tab"],
  encoding: ["Encoding", "such as cp1252"],
  sheet: ["Sheet", "such as Sheet1"],
  event: ["Event name", "such as view"],
};

const nameOf = (column) => column.name || `Column ${column.number}`;

export const Clipped = ({ value }) => html`
  <span class="clip">${typeof value === "object" && value ? JSON.stringify(value) : String(value ?? "")}</span>`;

function Option({ upload, name, label, choices }) {
  const attributes = {
    value: upload.options[name] ?? "",
    set: (value) => upload.setOption(name, value),
    "aria-invalid": name === upload.preview?.option,
  };
  return html`
    <${Field} label=${label}>
      ${Array.isArray(choices)
        ? html`<${Select} choices=${choices} ...${attributes} />`
        : html`<${Input} placeholder=${choices} ...${attributes} />`}
    <//>`;
}

function ColumnOptions({ upload }) {
  const [, required, optional] = KINDS[upload.kind];
  const columns = upload.preview?.reading.columns ?? [];
  return [...required, ...optional].map((role) => {
    const found = columns.find((column) => column.field === role);
    const choices = [
      ["", found ? `${nameOf(found)} (found)` : "Not found"],
      ...columns.map((column) => [String(column.number), nameOf(column)]),
      ...(optional.includes(role) ? [["none", "None"]] : []),
    ];
    const name = role === "timestamp" ? "time_column" : `${role}_column`;
    return html`<${Option} key=${role} upload=${upload} name=${name} label=${capital(role)} choices=${choices} />`;
  });
}

function Settings({ upload }) {
  const [isOpen, setOpen] = useState(false);
  const isAtFault = upload.preview?.option in SETTINGS;
  useEffect(() => setOpen((open) => open || isAtFault), [isAtFault]);
  const option = ([name, [label, choices]]) => html`
    <${Option} key=${name} upload=${upload} name=${name} label=${label} choices=${choices} />`;
  return html`
    <details open=${isOpen} onToggle=${(event) => setOpen(event.target.open)}>
      <summary>More options</summary>
      <div class="fields">${Object.entries(SETTINGS).map(option)}</div>
    </details>`;
}

function Reading({ columns, first_rows: rows, notes }) {
  const found = columns.map((column) => [
    html`<${Clipped} value=${nameOf(column)} />`,
    column.field ?? html`<span class="muted">not read</span>`,
    html`<${Clipped} value=${column.examples.join("  ·  ")} />`,
  ]);
  const names = [...new Set(rows.flatMap(Object.keys))];
  const stored = rows.map((row) => names.map((name) => html`<${Clipped} value=${row[name]} />`));
  return html`
    ${columns.length > 0 && html`
      <div><h3>Columns</h3><${Hint}>${notes.join(" ")}<//></div>
      <${Table} text columns=${["In the file", "Read as", "First cells"]} rows=${found} />`}
    ${rows.length > 0 && html`<h3>First rows, as they will be stored</h3><${Table} text columns=${names} rows=${stored} />`}`;
}

export function Review({ upload }) {
  const { kind, preview } = upload;
  const kinds = [
    ...(kind === "auto" ? [["auto", "Not known yet"]] : []),
    ...Object.entries(KINDS).map(([name, [text]]) => [name, text]),
  ];
  return html`
    <${Row}>
      <${Field} label="It holds">
        <${Select} choices=${kinds} value=${kind} set=${(chosen) => upload.setKind(chosen)}
          aria-invalid=${preview?.option === "kind"} />
      <//>
    <//>
    ${kind !== "auto" && html`<div class="fields"><${ColumnOptions} upload=${upload} /></div>`}
    <${Settings} upload=${upload} />
    ${preview && html`<${Reading} ...${preview.reading} />`}`;
}
