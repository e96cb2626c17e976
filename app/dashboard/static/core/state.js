// State that outlives a component.

import { useEffect, useLayoutEffect, useReducer, useState } from "preact/hooks";

const SETTLING_MILLISECONDS = 200;
const kept = new Map();

/** A value that components can watch. */
export function createStore(value) {
  const listeners = new Set();
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const listener of listeners) listener();
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

export function useStore(store) {
  const [, redraw] = useReducer((draws) => draws + 1, 0);
  useLayoutEffect(() => store.subscribe(redraw), [store]);
  return store.get();
}

/** Like `useState`, but the value is still there when the user comes back from another view. */
export function useKept(name, initial) {
  if (!kept.has(name)) kept.set(name, createStore(initial));
  return [useStore(kept.get(name)), kept.get(name).set];
}

/** The value once it has stopped changing for a moment, so that typing does not send a request for each key. */
export function useSettled(value) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), SETTLING_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [JSON.stringify(value)]);
  return settled;
}
