// The form that starts an experiment. The control keeps the scenario's rules, and each other arm starts from them.

import { goTo, linkTo } from "../../core/address.js";
import { get, send } from "../../core/api.js";
import { useRevised } from "../../core/server.js";
import { useKept } from "../../core/state.js";
import { Button, Field, Form, Input, Row, Select, useWrite } from "../../parts/controls.js";
import { Card, Grid, Hint, html } from "../../parts/layout.js";
import { Alert, Empty, Loaded } from "../../parts/states.js";
import { NameField, RulesForm, RulesPreview } from "./editor.js";
import { changesTo, draftOf } from "./rules.js";

const ARM_NAMES = [..."bcdefghij"];
const METRICS = [["conversion", "Users who convert"], ["value", "Value per user"]];
// An arm is null until its rules are changed.
const BLANK = { name: "", scenario: null, goal: "purchase", metric: "conversion", arms: [null], shown: 0 };

function ArmTabs({ arms, shown, change }) {
  const tab = (_, place) => html`
    <${Button} class="chip" aria-pressed=${place === shown} onClick=${() => change({ shown: place })}>
      Arm ${ARM_NAMES[place]}
    <//>`;
  const add = () => change({ arms: [...arms, null], shown: arms.length });
  const remove = () => change({ arms: arms.toSpliced(shown, 1), shown: 0 });
  return html`
    <div class="chips">
      ${arms.map(tab)}
      ${arms.length < ARM_NAMES.length && html`<${Button} class="chip" onClick=${add}>+ Add an arm<//>`}
      ${arms.length > 1 && html`<${Button} class="chip down" onClick=${remove}>Remove arm ${ARM_NAMES[shown]}<//>`}
    </div>`;
}

function Planner({ scenarios, events, user }) {
  const [plan, setPlan] = useKept("new experiment", BLANK);
  const change = (changes) => setPlan({ ...plan, ...changes });
  const { name, goal, metric, arms, shown } = plan;
  const names = Object.keys(scenarios);
  const scenario = names.includes(plan.scenario) ? plan.scenario : names[0];
  const base = scenarios[scenario];
  const draft = arms[shown] ?? draftOf(base);
  const { run, busy, error } = useWrite();
  const start = async () => {
    const others = arms.map((arm, place) => [ARM_NAMES[place], arm ? changesTo(base, arm) : {}]);
    await send("POST", "experiments", { name, scenario, goal, metric, arms: { control: {}, ...Object.fromEntries(others) } });
    setPlan(BLANK);
    goTo("experiments");
  };
  return html`
    <${Grid}>
      <${Card} title="A new experiment" hint="The users are divided equally. The control keeps the scenario's own rules.">
        <${Form} class="stack" submit=${() => run(start)}>
          <div class="fields">
            <${NameField} label="Name" placeholder="such as margin" value=${name} set=${(text) => change({ name: text })} />
            <${Field} label="Scenario">
              <${Select} choices=${names.map((each) => [each])} value=${scenario}
                set=${(chosen) => change({ scenario: chosen, arms: [null], shown: 0 })} />
            <//>
            <${Field} label="Goal event">
              <${Input} required list="goals" value=${goal} set=${(text) => change({ goal: text })} />
            <//>
            <${Field} label="Judge by">
              <${Select} choices=${METRICS} value=${metric} set=${(chosen) => change({ metric: chosen })} />
            <//>
          </div>
          <datalist id="goals">${events.map((event) => html`<option value=${event} />`)}</datalist>
          <div><h3>What to try</h3><${Hint}>Change the rules that the arm should differ in.<//></div>
          <${ArmTabs} arms=${arms} shown=${shown} change=${change} />
          <${RulesForm} draft=${draft} set=${(next) => change({ arms: arms.with(shown, next) })} />
          <${Row}>
            <button class="primary" aria-disabled=${busy}>Start</button>
            <a class="button" href=${linkTo("experiments")}>Back</a>
            <${Alert}>${error}<//>
          <//>
        <//>
      <//>
      <${RulesPreview} key=${scenario} user=${user} base=${base} draft=${draft}
        hint="Arm ${ARM_NAMES[shown]}. Arrows compare it with the control." />
    <//>`;
}

export function NewExperiment({ user }) {
  const draw = ({ scenarios }, stats) => {
    const events = Object.keys(stats.events_by_name);
    if (Object.keys(scenarios).length) return html`<${Planner} scenarios=${scenarios} events=${events} user=${user} />`;
    return html`
      <${Empty} title="No scenarios yet" hint="An experiment runs on a scenario, so that your pages need not change for it.">
        <a class="button primary" href=${linkTo("scenarios")}>Make a scenario</a>
      <//>`;
  };
  return html`<${Loaded} answers=${[useRevised(get, "config"), useRevised(get, "stats")]}>${draw}<//>`;
}
