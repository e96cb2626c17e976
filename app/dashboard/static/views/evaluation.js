import { download, get } from "../core/api.js";
import { useRevised } from "../core/server.js";
import { Action, Row } from "../parts/controls.js";
import { html } from "../parts/layout.js";
import { Loaded, WithModel } from "../parts/states.js";
import { Report } from "../report/report.js";

function LiveReport() {
  const draw = (report) => html`
    <div class="toolbar">
      <p>Version <b>${report.model_version}</b></p>
      <${Row}>
        <${Action} work=${() => download("evaluate", { format: "html" })}>Save as HTML<//>
        <${Action} work=${() => download("evaluate", { format: "markdown" })}>Save as Markdown<//>
      <//>
    </div>
    <${Report} report=${report} />`;
  return html`<${Loaded} answers=${[useRevised(get, "evaluate")]}>${draw}<//>`;
}

export const Evaluation = () => html`<${WithModel}>${() => html`<${LiveReport} />`}<//>`;
