// Fields, and buttons that write.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { refresh } from "../core/server.js";
import { createStore, useStore } from "../core/state.js";
import { share } from "./format.js";
import { html } from "./layout.js";
import { Alert } from "./states.js";

export const Row = ({ children }) => html`<div class="row">${children}</div>`;
export const Field = ({ label, children }) => html`<label class="field"><span>${label}</span>${children}</label>`;

export const Button = ({ children, ...attributes }) => html`<button type="button" ...${attributes}>${children}</button>`;

export const Input = ({ set, type = "text", ...attributes }) => html`
  <input type=${type} autocomplete="off" onInput=${(event) => set(event.target.value)} ...${attributes} />`;

/** A drop-down of `[value, text]` choices. */
export const Select = ({ choices, set, ...attributes }) => html`
  <select onInput=${(event) => set(event.target.value)} ...${attributes}>
    ${choices.map(([value, text = value]) => html`<option key=${value} value=${value}>${text}</option>`)}
  </select>`;

/** From 0 to 1. `shown` is the share to display, if that is not the value itself. */
export const Slider = ({ label, name = label, value, shown = value, set }) => html`
  <div class="slider">
    <span>${label}</span>
    <${Input} type="range" min="0" max="1" step="0.01" aria-label=${name} value=${value} set=${(text) => set(Number(text))} />
    <span>${share(shown)}</span>
  </div>`;

export const Form = ({ submit, children, ...attributes }) => {
  const onSubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return html`<form onSubmit=${onSubmit} ...${attributes}>${children}</form>`;
};

/** `run(work)` does one write at a time, and then brings the page up to date. `error` is why it last failed. */
export function useWrite() {
  const [status, setStatus] = useState({ busy: false });
  // A second click can come before the first has been drawn.
  const running = useRef(false);
  const run = async (work) => {
    if (running.current) return;
    running.current = true;
    setStatus({ busy: true });
    const error = await work().then(refresh).then(() => null, (failure) => failure.message);
    running.current = false;
    setStatus({ busy: false, error });
  };
  return { ...status, run };
}

/** A button that writes, with its failure beside it. It is never `disabled`, which would drop the focus. */
export function Action({ work, children, ...attributes }) {
  const { run, busy, error } = useWrite();
  return html`
    <${Button} aria-disabled=${busy} onClick=${() => run(work)} ...${attributes}>${children}<//>
    <${Alert}>${error}<//>`;
}

const question = createStore(null);

/** Whether the user agrees. `verb` is on the button that says yes. */
export const confirmed = (title, detail, verb) => new Promise((answer) => question.set({ title, detail, verb, answer }));

/** Shows the question of `confirmed`. The page has one. */
export function Confirmation() {
  const asked = useStore(question);
  const dialog = useRef(null);
  useLayoutEffect(() => dialog.current?.showModal(), [asked]);
  const onClose = () => {
    asked.answer(dialog.current.returnValue === "yes");
    question.set(null);
  };
  return asked && html`
    <dialog ref=${dialog} aria-labelledby="question" onClose=${onClose}>
      <h2 id="question">${asked.title}</h2>
      <p>${asked.detail}</p>
      <${Row}>
        <${Button} onClick=${() => dialog.current.close()}>Go back<//>
        <${Button} class="primary" onClick=${() => dialog.current.close("yes")}>${asked.verb}<//>
      <//>
    </dialog>`;
}
