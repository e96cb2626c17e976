import { amend, linkTo } from "../../core/address.js";
import { get, send } from "../../core/api.js";
import { refresh, useRevised } from "../../core/server.js";
import { useKept } from "../../core/state.js";
import { Action, Button, Form, Row, confirmed, useWrite } from "../../parts/controls.js";
import { Badge, Card, Grid, html } from "../../parts/layout.js";
import { Alert, Loaded, Notice } from "../../parts/states.js";
import { NameField, RulesForm, RulesPreview } from "./editor.js";
import { applied, draftOf, isSame } from "./rules.js";

/** A change replaces all the scenarios, so they are read just before it, to keep what others have saved. */
async function changeScenarios(change) {
  const scenarios = new Map(Object.entries((await get("config")).scenarios));
  change(scenarios);
  await send("PATCH", "config", { scenarios: Object.fromEntries(scenarios) });
}

/** `name` and `stored` are undefined for a new scenario. */
function Editor({ name, stored, user, experiment }) {
  // Null until something is changed, so that an untouched form follows the server.
  const [edit, setEdit] = useKept(`scenario ${name ?? ""}`, null);
  const current = edit ?? { name: name ?? "", base: stored ?? {}, draft: draftOf(stored) };
  const { base, draft } = current;
  const { run, busy, error } = useWrite();
  const save = async () => {
    await changeScenarios((scenarios) => {
      if (!name && scenarios.has(current.name)) throw new Error(`There is already a scenario ${current.name}.`);
      scenarios.set(current.name, applied(base, draft));
    });
    await refresh();
    setEdit(null);
    amend({ name: current.name, new: null });
  };
  const remove = async () => {
    if (!(await confirmed(`Delete ${name}?`, "Requests that name this scenario will be refused.", "Delete"))) return;
    await changeScenarios((scenarios) => scenarios.delete(name));
    setEdit(null);
    amend({ name: null });
  };
  const status = name && html`<${Badge} tone=${edit ? "accent" : "better"}>${edit ? "not saved" : "saved"}<//>`;
  return html`
    <${Grid}>
      <${Card} title=${name ? `Rules of ${name}` : "A new scenario"}
        hint="Your shop asks for it with scenario=${current.name || "NAME"}." aside=${status}>
        <${Form} class="stack" submit=${() => run(save)}>
          <${Notice}>
            ${experiment && `The experiment ${experiment.name} is running here. What you save changes all of its arms.`}
          <//>
          ${!name && html`
            <${NameField} label="Name" placeholder="such as home"
              value=${current.name} set=${(text) => setEdit({ ...current, name: text })} />`}
          <${RulesForm} draft=${draft} set=${(next) => setEdit({ ...current, draft: next })} />
          <${Notice}>${name && !isSame(base, stored) &&
            "This scenario has been changed elsewhere since you began. Saving replaces that change."}<//>
          <${Row}>
            <button class="primary" aria-disabled=${busy}>Save</button>
            ${edit && html`<${Button} onClick=${() => setEdit(null)}>Discard changes<//>`}
            ${name && html`<${Action} work=${remove}>Delete<//>`}
            <${Alert}>${error}<//>
          <//>
        <//>
      <//>
      <${RulesPreview} user=${user} base=${stored ?? {}} draft=${draft}
        hint="Arrows compare it with the list under the saved rules." />
    <//>`;
}

export function Scenarios({ parameters }) {
  const { user } = parameters;
  // Judging experiments can take a while, and the editor need not wait for it.
  const { data: { experiments } = { experiments: [] } } = useRevised(get, "experiments");
  const draw = ({ scenarios }) => {
    const names = Object.keys(scenarios);
    const name = parameters.new ? undefined : names.find((known) => known === (parameters.name ?? known));
    const experiment = experiments.find(({ scenario, status }) => scenario === name && status === "running");
    const tab = (text, target, isCurrent) => html`
      <a key=${text} class="chip" href=${linkTo("scenarios", { ...target, user })} aria-current=${isCurrent}>${text}</a>`;
    return html`
      <div class="chips">
        ${names.map((each) => tab(each, { name: each }, each === name))}
        ${tab("+ New scenario", { new: 1 }, !name)}
      </div>
      <${Notice}>${parameters.name && !name && `There is no scenario ${parameters.name}.`}<//>
      <${Editor} key=${name ?? ""} name=${name} stored=${name && scenarios[name]} user=${user} experiment=${experiment} />`;
  };
  return html`<${Loaded} answers=${[useRevised(get, "config")]}>${draw}<//>`;
}
