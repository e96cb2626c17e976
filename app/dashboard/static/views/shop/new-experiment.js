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
const WHAT_TO_TRY =
  "Change the rules that the arm should differ in. The control, and any arm without a share, divide the other users equally.";
const METRICS = [["conversion", "Users who convert"], ["value", "Value per user"]];
// An arm has no `draft` until its rules are changed.
const blankArm = (others) => ({ name: ARM_NAMES.find((name) => !others.some((arm) => arm.name === name)), percent: "" });
const BLANK = { name: "", scenario: null, goal: null, metric: "conversion", arms: [blankArm([])], shown: 0 };

/** The arms as the server takes them, which is the control first. */
function armsOf(base, arms) {
  const named = { control: {} };
  for (const { name, percent, draft } of arms) {
    if (Object.hasOwn(named, name)) throw new Error(`Two arms are called ${name}.`);
    // An object lists such a name first, which would make it the control.
    if (/^\d*$/.test(name)) throw new Error("Give each arm a name with a letter in it.");
    named[name] = { ...(draft && changesTo(base, draft)), ...(percent && { share: percent / 100 }) };
  }
  return named;
}

function ArmTabs({ arms, shown, change }) {
  const tab = ({ name }, place) => html`
    <${Button} class="chip" aria-pressed=${place === shown} onClick=${() => change({ shown: place })}>
      Arm ${name}
    <//>`;
  const add = () => change({ arms: [...arms, blankArm(arms)], shown: arms.length });
  const remove = () => change({ arms: arms.toSpliced(shown, 1), shown: 0 });
  return html`
    <div class="chips">
      ${arms.map(tab)}
      ${arms.length < ARM_NAMES.length && html`<${Button} class="chip" onClick=${add}>+ Add an arm<//>`}
      ${arms.length > 1 && html`<${Button} class="chip down" onClick=${remove}>Remove arm ${arms[shown].name}<//>`}
    </div>`;
}

function Planner({ scenarios, goals, user }) {
  const [plan, setPlan] = useKept("new experiment", BLANK);
  const change = (changes) => setPlan({ ...plan, ...changes });
  const { name, metric, arms, shown } = plan;
  const goal = plan.goal ?? goals[0];
  const names = Object.keys(scenarios);
  const scenario = names.includes(plan.scenario) ? plan.scenario : names[0];
  const base = scenarios[scenario];
  const arm = arms[shown];
  const changeArm = (changes) => change({ arms: arms.with(shown, { ...arm, ...changes }) });
  const draft = arm.draft ?? draftOf(base);
  const { run, busy, error } = useWrite();
  const start = async () => {
    await send("POST", "experiments", { name, scenario, goal, metric, arms: armsOf(base, arms) });
    setPlan(BLANK);
    goTo("experiments");
  };
  return html`
    <${Grid}>
      <${Card} title="A new experiment" hint="The control keeps the scenario's own rules.">
        <${Form} class="stack" submit=${() => run(start)}>
          <div class="fields">
            <${NameField} label="Name" placeholder="such as margin" value=${name} set=${(text) => change({ name: text })} />
            <${Field} label="Scenario">
              <${Select} choices=${names.map((each) => [each])} value=${scenario}
                set=${(chosen) => change({ scenario: chosen, arms: BLANK.arms, shown: 0 })} />
            <//>
            <${Field} label="Goal event">
              <${Input} required list="goals" value=${goal} set=${(text) => change({ goal: text })} />
            <//>
            <${Field} label="Judge by">
              <${Select} choices=${METRICS} value=${metric} set=${(chosen) => change({ metric: chosen })} />
            <//>
          </div>
          <datalist id="goals">${goals.map((event) => html`<option value=${event} />`)}</datalist>
          <div><h3>What to try</h3><${Hint}>${WHAT_TO_TRY}<//></div>
          <${ArmTabs} arms=${arms} shown=${shown} change=${change} />
          <div class="fields">
            <${NameField} label="Arm's name" value=${arm.name} set=${(text) => changeArm({ name: text })} />
            <${Field} label="Share of users, %">
              <${Input} type="number" min="0.1" max="99" step="any" placeholder="Equal"
                value=${arm.percent} set=${(percent) => changeArm({ percent })} />
            <//>
          </div>
          <${RulesForm} draft=${draft} set=${(next) => changeArm({ draft: next })} />
          <${Row}>
            <button class="primary" aria-disabled=${busy}>Start</button>
            <a class="button" href=${linkTo("experiments")}>Back</a>
            <${Alert}>${error}<//>
          <//>
        <//>
      <//>
      <${RulesPreview} key=${scenario} user=${user} base=${base} draft=${draft}
        hint="Arm ${arm.name}. Arrows compare it with the control." />
    <//>`;
}

/** What could count as a conversion, the likeliest first. That is a purchase, unless there are only ratings. */
function goalsOf({ ratings, events, events_by_name: names }) {
  const rating = ratings ? ["rating"] : [];
  return [...new Set([...(events ? [] : rating), "purchase", ...Object.keys(names), ...rating])];
}

export function NewExperiment({ user }) {
  const draw = ({ scenarios }, stats) => {
    if (Object.keys(scenarios).length) return html`<${Planner} scenarios=${scenarios} goals=${goalsOf(stats)} user=${user} />`;
    return html`
      <${Empty} title="No scenarios yet" hint="An experiment runs on a scenario, so that your pages need not change for it.">
        <a class="button primary" href=${linkTo("scenarios")}>Make a scenario</a>
      <//>`;
  };
  return html`<${Loaded} answers=${[useRevised(get, "config"), useRevised(get, "stats")]}>${draw}<//>`;
}
