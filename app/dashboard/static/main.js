// The frame of the page: the navigation, the key, and the view that the address names.

import { render } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { address, linkTo, restoreScroll } from "./core/address.js";
import { forgetKey, setKey, storedKey } from "./core/api.js";
import { connection, followServer, refresh } from "./core/server.js";
import { useStore } from "./core/state.js";
import { Button, Confirmation, Field, Form, Input } from "./parts/controls.js";
import { html } from "./parts/layout.js";
import { Alert, Empty } from "./parts/states.js";
import { Evaluation } from "./views/evaluation.js";
import { Explore } from "./views/explore/view.js";
import { Hybrid } from "./views/hybrid.js";
import { Import } from "./views/import/view.js";
import { Overview } from "./views/overview.js";
import { Experiments } from "./views/shop/experiments.js";
import { Results } from "./views/shop/results.js";
import { Scenarios } from "./views/shop/scenarios.js";
import { Versions } from "./views/versions.js";

// Each view's title, its purpose, and its component, which takes the address's parameters.
const GROUPS = {
  Data: [
    ["Overview", "What is stored, and what is serving it.", Overview],
    ["Import", "Nothing is stored until you have seen how the file is read.", Import],
    ["Explore", "What a user is shown and why, and which items go together.", Explore],
  ],
  Shop: [
    ["Scenarios", "The rules for each place in your shop. Nothing changes for users until you save.", Scenarios],
    ["Results", "The clicks and the money that came back with a list's attribution.", Results],
    ["Experiments", "Try other rules on some of a scenario's users, and see which do better.", Experiments],
  ],
  Model: [
    ["Hybrid", "Try other weights. Nothing changes for users until you pin them.", Hybrid],
    ["Evaluation", "The live version, measured on rows that it did not learn from.", Evaluation],
    ["Versions", "Every training run makes a version, and you can return to any that is kept.", Versions],
  ],
};
const VIEWS = Object.values(GROUPS).flat();

function signOut() {
  forgetKey();
  // This also drops everything that was read with the key.
  location.reload();
}

function Navigation({ current }) {
  const link = ([title]) => html`<a href=${linkTo(title.toLowerCase())} aria-current=${title === current && "page"}>${title}</a>`;
  return html`
    <header>
      <span class="brand"><img src="dashboard/icon.svg" alt="" width="26" height="26" />Medley</span>
      <nav aria-label="Views">
        ${Object.entries(GROUPS).map(([name, views]) => html`<div><span>${name}</span>${views.map(link)}</div>`)}
      </nav>
      <div class="aside">
        <a href="docs">API</a>
        ${storedKey() && html`<${Button} class="quiet" onClick=${signOut}>Sign out<//>`}
      </div>
    </header>`;
}

function whyRefused({ status, message }, key) {
  if (status !== 401) return message;
  const [odd] = key.match(/[^ -~]/u) ?? [];
  return `That key was not accepted.${odd ? ` It holds the character ${odd}, which may have come in with copying.` : ""}`;
}

function KeyForm({ error }) {
  const [text, setText] = useState("");
  const [tried, setTried] = useState(storedKey());
  const submit = async () => {
    setKey(text.trim());
    await refresh();
    setTried(storedKey());
  };
  return html`
    <${Empty} title="This Medley needs a key" hint="It is kept until you sign out or close this tab.">
      <${Form} class="search" submit=${submit}>
        <${Field} label="Admin key">
          <${Input} type="password" autocomplete="current-password" required value=${text} set=${setText} />
        <//>
        <button class="primary">Open</button>
      <//>
      <${Alert}>${tried && whyRefused(error, tried)}<//>
    <//>`;
}

function App() {
  const { view, parameters, entry } = useStore(address);
  const status = useStore(connection);
  const [title, lead, View] = VIEWS.find(([name]) => name.toLowerCase() === view) ?? VIEWS[0];
  const heading = useRef(null);
  useLayoutEffect(() => {
    document.title = `${title} | Medley`;
    if (status) heading.current.focus({ preventScroll: true });
    restoreScroll();
  }, [entry]);
  const error = status?.error;
  const needsKey = error?.status === 401 || error?.status === 403;
  return html`
    <${Navigation} current=${title} />
    <main class="stack" aria-busy=${!status}>
      <div><h1 ref=${heading} tabindex="-1">${title}</h1><p class="lead">${lead}</p></div>
      ${needsKey ? html`<${KeyForm} error=${error} />` : status && html`<${View} parameters=${parameters} />`}
      ${error && !needsKey && html`<div class="offline"><${Alert}>${error.message} What is shown may be out of date.<//></div>`}
      <${Confirmation} />
    </main>`;
}

render(html`<${App} />`, document.getElementById("app"));
followServer();
