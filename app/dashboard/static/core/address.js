// The view and its parameters live in the address, so that links, Back and Forward work.

import { query } from "./api.js";
import { createStore } from "./state.js";

// How far each entry of the browser's history was scrolled when it was left.
const scrolls = new Map();

function read() {
  if (!history.state) history.replaceState({ entry: performance.timeOrigin + performance.now() }, "");
  const [, view, search] = location.hash.match(/^#?\/?([^?]*)(.*)/);
  return { view, parameters: Object.fromEntries(new URLSearchParams(search)), entry: history.state.entry };
}

export const address = createStore(read());

history.scrollRestoration = "manual";
addEventListener("hashchange", () => {
  scrolls.set(address.get().entry, scrollY);
  address.set(read());
});

export const restoreScroll = () => scrollTo(0, scrolls.get(address.get().entry) ?? 0);
export const linkTo = (view, parameters) => `#/${view}${query(parameters)}`;
export const goTo = (view, parameters) => location.assign(linkTo(view, parameters));

/** Change parameters of the present view, and stay at the same place in it. */
export function amend(changes) {
  const { view, parameters } = address.get();
  history.replaceState(history.state, "", linkTo(view, { ...parameters, ...changes }));
  address.set(read());
}
