import { get, liveVersion, send } from "../api.js";
import { card, element, table } from "../dom.js";
import { entryList, firstUser, userPicker } from "../entries.js";
import { fixed, percent, signed } from "../format.js";
import { weightCurveCard } from "../report.js";
import { badge, button, grid, linkTo, muted, noModel, problem, region, row } from "../widgets.js";

const BLENDS = {
  ranking: ["Lists", "The weights that order recommendations."],
  rating: ["Predicted ratings", "The weights behind a predicted rating."],
};
// Each metric's blend, its name, and the direction in which it is better.
const METRICS = [
  ["ranking", "ndcg", "nDCG@10", 1],
  ["ranking", "precision", "Precision@10", 1],
  ["ranking", "recall", "Recall@10", 1],
  ["rating", "rmse", "RMSE", -1],
  ["rating", "mae", "MAE", -1],
];

/** A slider for each member. `moved` is called with the weights, which need not sum to 1. */
function sliders(blend, weights, moved) {
  const current = { ...weights };
  const outputs = new Map();
  const showShares = () => {
    const total = Object.values(current).reduce((sum, weight) => sum + weight) || 1;
    for (const [name, output] of outputs) output.value = percent(current[name] / total);
  };
  const slider = ([name, weight]) => {
    const input = element("input", { type: "range", min: 0, max: 1, step: 0.01, value: weight });
    Object.assign(input, { id: `${blend}-${name}`, ariaLabel: `Weight of ${name} in ${BLENDS[blend][0].toLowerCase()}` });
    input.oninput = () => {
      current[name] = input.valueAsNumber;
      showShares();
      moved(current);
    };
    outputs.set(name, element("output"));
    return element("div", { className: "slider" }, name, input, outputs.get(name));
  };
  const rows = Object.entries(weights).map(slider);
  showShares();
  return rows;
}

function metricsCard({ live, proposed }) {
  const rows = METRICS.filter(([blend]) => live[blend]).map(([blend, metric, name, better]) => {
    const change = proposed[blend][metric] - live[blend][metric];
    const shown = element("span", { className: better * change > 0 ? "up" : "down" }, signed(change));
    return [name, fixed(live[blend][metric]), fixed(proposed[blend][metric]), Math.abs(change) >= 5e-5 && shown];
  });
  const content = rows.length ? table(["Metric", "Live", "Preview", "Change"], rows) : muted("Too few rows to measure.");
  return card("Metrics", "On the validation rows, which the learned weights were fitted to.", content);
}

function listCard({ live, proposed }, user) {
  const movement = ({ item }, place) => {
    const before = live.items.findIndex((entry) => entry.item === item);
    if (before === place) return null;
    if (before < 0) return badge("new", "better");
    return element("span", { className: before > place ? "up" : "down" }, `${before > place ? "▲" : "▼"} ${Math.abs(before - place)}`);
  };
  return card(`The list of user ${user}`, "Under the preview, against the live order.", entryList(proposed.items ?? [], { aside: movement }));
}

export async function hybrid({ user: chosen }) {
  if (!(await liveVersion())) return noModel();
  const [report, first] = await Promise.all([get("evaluate"), firstUser()]);
  const alert = problem();
  const proposed = {};
  let user = chosen ?? first;
  let timer;

  const preview = region(
    async () => ({ user, ...(await send("POST", "hybrid/preview", { ...proposed, user })) }),
    (reply) => [metricsCard(reply), listCard(reply, user)],
  );
  const blendCard = (blend, weights) => {
    const settle = (change) => async () => {
      await change();
      delete proposed[blend];
      changes += 1;
      await Promise.all([controls.refresh(), preview.refresh()]);
    };
    const moved = (current) => {
      proposed[blend] = current;
      clearTimeout(timer);
      timer = setTimeout(preview.refresh, 80);
    };
    const pin = () => send("PUT", "hybrid/weights", { [blend]: proposed[blend] ?? weights[blend] });
    const unpin = () => send("DELETE", "hybrid/weights", undefined, { blend });
    const [title, hint] = BLENDS[blend];
    return card(
      element("span", {}, title, weights.pinned.includes(blend) ? badge("pinned", "worse") : badge("learned")),
      weights.suspended[blend] ? "A pin is suspended, as it names a member that this version lacks." : hint,
      sliders(blend, { ...weights.learned[blend], ...weights[blend], ...proposed[blend] }, moved),
      row(
        button("Pin", alert, settle(pin), { id: `pin-${blend}`, className: "primary" }),
        button("Return to learned", alert, settle(unpin), { id: `unpin-${blend}` }),
      ),
    );
  };
  // Counted into the data, so that moved sliders are drawn again also when the live weights stay the same.
  let changes = 0;
  const controls = region(
    async () => ({ changes, ...(await get("hybrid/weights")) }),
    (weights) => Object.keys(BLENDS).filter((blend) => Object.keys(weights[blend]).length).map((blend) => blendCard(blend, weights)),
  );
  const choose = (other) => {
    user = other;
    history.replaceState(null, "", linkTo("hybrid", { user }));
    preview.refresh();
  };
  return [userPicker(user, choose), alert, grid(element("div", {}, controls, weightCurveCard(report)), preview)];
}
