// Controls and states that the views share.

import { query } from "./api.js";
import { element } from "./dom.js";

const POLL_MILLISECONDS = 1000;

export const grid = (...cards) => element("div", { className: "grid" }, cards);
export const row = (...controls) => element("div", { className: "row" }, controls);
export const muted = (...content) => element("span", { className: "muted" }, content);
export const badge = (text, tone = "") => element("span", { className: `badge ${tone}` }, text);
export const problem = (message = "") => element("p", { className: "problem", role: "alert" }, message);
export const field = (label, control) => element("label", { className: "field" }, element("span", {}, label), control);
export const linkTo = (view, parameters) => `#/${view}${query(parameters)}`;
export const goTo = (text, view) => element("a", { className: "button primary", href: linkTo(view) }, text);

/** A drop-down of `[value, text]` choices. */
export function select(choices, value, properties) {
  const options = choices.map(([choice, text]) => element("option", { value: choice }, text));
  return Object.assign(element("select", properties, options), { value });
}

export function empty(title, explanation, ...next) {
  return element("div", { className: "state" }, element("h2", {}, title), element("p", {}, explanation), ...next);
}

export const noModel = () =>
  empty("No model yet", "Medley trains by itself once it has ratings.", goTo("Import ratings", "import"));

/** Run `work` for a control, one run at a time, and show a failure in `alert`. */
export async function attempt(control, alert, work) {
  if (control.ariaDisabled === "true") return;
  // Not `disabled`, which would drop the keyboard's focus.
  control.ariaDisabled = "true";
  alert.textContent = "";
  await work().catch((error) => (alert.textContent = error.message));
  control.ariaDisabled = null;
}

export function button(text, alert, work, properties) {
  const node = element("button", { type: "button", onclick: () => attempt(node, alert, work), ...properties }, text);
  return node;
}

/**
 * An element that shows `draw(await load())`, with a loading and an error state. `refresh()` loads again; only the
 * latest answer is drawn, and only if it differs. While `pollWhile(data)` holds, it refreshes by itself.
 */
export function region(load, draw, { pollWhile = () => false, fail = retry } = {}) {
  const node = element("div", {}, element("p", { className: "state", role: "status" }, "Loading…"));
  let latest = 0;
  let shown;
  let polling = false;
  const show = (content) => {
    const focused = node.contains(document.activeElement) && document.activeElement.id;
    node.replaceChildren(...element("div", {}, content).childNodes);
    if (focused) document.getElementById(focused)?.focus();
  };
  node.refresh = async (quietly = false) => {
    const turn = ++latest;
    node.ariaBusy = String(!quietly);
    try {
      const data = await load();
      if (turn !== latest) return;
      polling = pollWhile(data);
      // What polls shows ages, which change by the minute.
      const drawn = JSON.stringify([data, polling && new Date().getMinutes()]);
      if (drawn !== shown) show(draw(data));
      shown = drawn;
    } catch (error) {
      if (turn !== latest) return;
      if (shown !== error.message) show(fail(error, node.refresh));
      shown = error.message;
    }
    node.ariaBusy = "false";
    const again = () => node.isConnected && turn === latest && node.refresh(true);
    if (polling) setTimeout(again, POLL_MILLISECONDS);
  };
  node.refresh();
  return node;
}

export function retry(error, refresh) {
  const again = element("button", { type: "button", onclick: () => refresh() }, "Try again");
  return element("div", { className: "state" }, problem(error.message), row(again));
}

/** A search box that suggests `await suggest(text)`, as `[id, label]`, and hands the chosen text to `choose`. */
export function picker(label, value, suggest, choose) {
  const id = `suggestions-${label.replace(/\W/g, "")}`;
  const suggestions = element("datalist", { id });
  const input = element("input", { type: "search", value: value ?? "", required: true, autocomplete: "off" });
  input.setAttribute("list", id);
  let timer;
  input.oninput = input.onfocus = () => {
    clearTimeout(timer);
    timer = setTimeout(async () => {
      const found = await suggest(input.value).catch(() => []);
      suggestions.replaceChildren(...found.map(([choice, text]) => element("option", { value: choice }, text)));
    }, 200);
  };
  const onsubmit = (event) => {
    event.preventDefault();
    choose(input.value);
  };
  return element("form", { className: "row", onsubmit }, field(label, input), suggestions, element("button", {}, "Show"));
}

const AGES = [["day", 86_400], ["hour", 3600], ["minute", 60]];

export function ago(time) {
  const age = (Date.now() - new Date(time)) / 1000;
  const [unit, size] = AGES.find(([, least]) => age >= least) ?? [];
  return unit ? new Intl.RelativeTimeFormat("en").format(-Math.floor(age / size), unit) : "just now";
}
