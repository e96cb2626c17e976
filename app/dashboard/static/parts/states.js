// What a view shows in place of its content: loading, nothing yet, or a fault.

import { linkTo } from "../core/address.js";
import { get } from "../core/api.js";
import { useRevised } from "../core/server.js";
import { html } from "./layout.js";

export const Alert = ({ children }) => children && html`<p class="notice bad" role="alert">${children}</p>`;
export const Notice = ({ children }) => children && html`<p class="notice" role="status">${children}</p>`;

export const Empty = ({ title, hint, children }) => html`
  <div class="state"><h2>${title}</h2><p>${hint}</p>${children}</div>`;

export const ImportFirst = ({ title, hint = "Import ratings, events or orders, and Medley trains on them by itself." }) => html`
  <${Empty} title=${title} hint=${hint}><a class="button primary" href=${linkTo("import")}>Import a file</a><//>`;

/** Calls its child with the data of each of `answers`, once all are there. */
export function Loaded({ answers, children: draw }) {
  const failed = answers.find((answer) => answer.error);
  const isWhole = answers.every((answer) => "data" in answer);
  return html`
    <div class="stack" aria-busy=${answers.some((answer) => answer.busy)}>
      <${Alert}>${failed?.error.message}<//>
      ${isWhole ? draw(...answers.map((answer) => answer.data)) : !failed && html`<p class="loading">Loading…</p>`}
    </div>`;
}

/** Calls its child with the hybrid's weights, once a version is live. */
export function WithModel({ children: draw }) {
  const hint = "This view fills as soon as the first version is trained, which starts by itself after an import.";
  return html`
    <${Loaded} answers=${[useRevised(get, "hybrid/weights")]}>
      ${(weights) => (weights.model_version ? draw(weights) : html`<${ImportFirst} title="No model yet" hint=${hint} />`)}
    <//>`;
}
