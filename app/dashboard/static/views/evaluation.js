import { download, get, liveVersion } from "../api.js";
import { renderReport } from "../report.js";
import { button, noModel, problem, row } from "../widgets.js";

export async function evaluation() {
  if (!(await liveVersion())) return noModel();
  const alert = problem();
  const save = (text, format, ending) =>
    button(text, alert, () => download(`medley-report.${ending}`, "evaluate", { format }));
  return [
    renderReport(await get("evaluate")),
    row(save("Save as HTML", "html", "html"), save("Save as Markdown", "markdown", "md")),
    alert,
  ];
}
