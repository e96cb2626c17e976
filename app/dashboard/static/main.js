// Shows the view that the address names. A view takes the address's parameters and resolves to its content.

import { hasKey, setKey } from "./api.js";
import { element } from "./dom.js";
import { evaluation } from "./views/evaluation.js";
import { explore } from "./views/explore.js";
import { hybrid } from "./views/hybrid.js";
import { importing } from "./views/import.js";
import { overview } from "./views/overview.js";
import { versions } from "./views/versions.js";
import { empty, field, linkTo, problem, region, retry } from "./widgets.js";

const VIEWS = {
  overview: ["Overview", "What is stored, and what is serving it.", overview],
  import: ["Import", "Nothing is stored until you have seen how the file is read.", importing],
  explore: ["Explore", "What a user is shown and why, and which items go together.", explore],
  hybrid: ["Hybrid", "Try other weights. Nothing changes for users until you pin them.", hybrid],
  evaluation: ["Evaluation", "The live version, measured on rows that it did not learn from.", evaluation],
  versions: ["Versions", "Every training run makes a version, and you can return to any that is kept.", versions],
};

function askForKey(error, refresh) {
  if (error.status !== 401 && error.status !== 403) return retry(error, refresh);
  const input = element("input", { type: "password", required: true, autocomplete: "current-password" });
  const onsubmit = (event) => {
    event.preventDefault();
    setKey(input.value.trim());
    show();
  };
  const open = element("button", { className: "primary" }, "Open");
  const form = element("form", { className: "row", onsubmit }, field("Admin key", input), open);
  const refusal = error.status === 401 ? "That key was not accepted." : error.message;
  return empty("This Medley needs a key", "It is kept until you close this tab.", form, hasKey() && problem(refusal));
}

function show() {
  const address = new URL(location.hash.slice(1), location.origin);
  const name = Object.keys(VIEWS).find((known) => `/${known}` === address.pathname) ?? "overview";
  const [title, lead, view] = VIEWS[name];
  const links = Object.entries(VIEWS).map(([other, [text]]) =>
    element("a", { href: linkTo(other), ariaCurrent: other === name ? "page" : null }, text),
  );
  const heading = element("h1", { tabIndex: -1 }, title);
  const content = region(() => view(Object.fromEntries(address.searchParams)), (nodes) => nodes, { fail: askForKey });
  document.title = `${title} | Medley`;
  document.querySelector("nav").replaceChildren(...links);
  document.querySelector("main").replaceChildren(heading, element("p", { className: "lead" }, lead), content);
  return heading;
}

addEventListener("hashchange", () => show().focus());
show();
