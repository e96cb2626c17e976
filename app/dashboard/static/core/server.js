// Keeps whatever is on screen equal to what the server has. Views read only through these hooks.

import { useLayoutEffect, useState } from "preact/hooks";
import { get } from "./api.js";
import { createStore } from "./state.js";

const POLL_MILLISECONDS = 1000;
const TIMEOUT_MILLISECONDS = 15_000;
// After a load, its reader rests this many times as long, so that an open tab cannot keep the server busy.
const REST = 4;
const ANSWERS_KEPT = 100;

/** Null until the server has first been asked. Then `error` says why it cannot be used, if it cannot. */
export const connection = createStore(null);

const readers = new Set();
// The latest answers, with which a view that the user returns to is whole at once.
const answers = new Map();
let revision;
let polls = 0;

async function poll(forced) {
  const turn = ++polls;
  const reply = await get("revision", {}, AbortSignal.timeout(TIMEOUT_MILLISECONDS)).catch((error) => ({ error }));
  if (turn === polls && (reply.error || !connection.get() || connection.get().error)) {
    connection.set({ error: reply.error });
  }
  if (reply.error) return;
  revision = reply.revision;
  const loads = [...readers].map((reader) => reader(forced));
  if (forced) await Promise.all(loads);
}

/** Load everything on screen again, after a write. */
export const refresh = () => poll(true);

export async function followServer() {
  if (!document.hidden || !connection.get()) await poll(false);
  setTimeout(followServer, POLL_MILLISECONDS);
}

function remember(name, answer) {
  answers.delete(name);
  if (!answer.error) answers.set(name, answer);
  if (answers.size > ANSWERS_KEPT) answers.delete(answers.keys().next().value);
}

const isPassing = (error) => !error.status || error.status >= 500;

/** `{data, error, busy}` of `load(...args)`. While other arguments load, the former data stays. */
function useAnswer(load, args, everyPoll) {
  const name = JSON.stringify([load.name, args]);
  const [latest, setLatest] = useState({});
  useLayoutEffect(() => {
    let turn = 0;
    let restUntil, loadedRevision;
    const read = async () => {
      const [mine, started] = [++turn, performance.now()];
      [restUntil, loadedRevision] = [Infinity, revision];
      const answer = await load(...args).then((data) => ({ name, data }), (error) => ({ name, error }));
      if (mine !== turn) return;
      restUntil = performance.now() + REST * (performance.now() - started);
      if (answer.error && isPassing(answer.error)) {
        loadedRevision = null;
        // What is shown stays, with its focus and scroll. That the server is away, the page says once for all.
        if (answers.has(name)) return setLatest({ ...answers.get(name), error: answer.error.status && answer.error });
      }
      remember(name, answer);
      setLatest(answer);
    };
    const isDue = () => performance.now() >= restUntil && (everyPoll || loadedRevision !== revision);
    const reader = (forced) => (forced || isDue()) && read();
    readers.add(reader);
    read();
    return () => {
      readers.delete(reader);
      turn = null;
    };
  }, [name]);
  return latest.name === name ? latest : { ...(answers.get(name) ?? latest), busy: true };
}

/** For what changes with any write or job. `load` is a named function, and its arguments are JSON. */
export const usePolled = (load, ...args) => useAnswer(load, args, true);

/** For what changes only with the live version, the pins, the configuration or the catalogue. */
export const useRevised = (load, ...args) => useAnswer(load, args, false);
