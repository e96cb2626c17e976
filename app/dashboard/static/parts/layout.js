// Templates, and the blocks that every page is made of. A string in a template is always text, never markup.

import { h } from "preact";
import "../vendor/htm.js";

export const html = htm.bind(h);

export const Grid = ({ children }) => html`<div class="grid">${children}</div>`;
export const Hint = ({ children }) => html`<p class="hint">${children}</p>`;
export const Badge = ({ tone = "", children }) => html`<span class="badge ${tone}">${children}</span>`;

/** A titled panel. `aside` stands to the right of the title. */
export function Card({ title, hint, aside, level = 2, children }) {
  return html`
    <div class="card">
      <div class="card-head">
        <div>${h(`h${level}`, null, title)}${hint && html`<${Hint}>${hint}<//>`}</div>
        ${aside}
      </div>
      ${children}
    </div>`;
}

/** Large figures in a row, from `[label, value, detail]`. Entries that are false are left out. */
export function Tiles({ entries }) {
  const tile = ([label, value, detail]) => html`
    <div class="card" key=${label}>
      <dt>${label}</dt>
      <dd class="figure">${value}</dd>
      ${detail && html`<dd class="hint">${detail}</dd>`}
    </div>`;
  return html`<dl class="tiles">${entries.filter(Boolean).map(tile)}</dl>`;
}

/** A table of figures, or of `text`, whose first column heads its rows. When narrow it scrolls, also by keyboard. */
export function Table({ columns, rows, text }) {
  const row = ([name, ...cells]) => html`
    <tr><th scope="row">${name}</th>${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`;
  return html`
    <div class="scroll" tabindex="0">
      <table class=${text ? "text" : "figures"}>
        <thead><tr>${columns.map((name) => html`<th scope="col">${name}</th>`)}</tr></thead>
        <tbody>${rows.map(row)}</tbody>
      </table>
    </div>`;
}
