// Builds elements from data. Strings become text nodes, so that an id or a title is never read as markup.

/** An element with these properties and children. Children that are null or false are left out. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

/** A table whose first column heads its rows. It scrolls sideways when narrow, also by keyboard. */
export function table(columns, rows) {
  const head = element("tr", {}, columns.map((name) => element("th", { scope: "col" }, name)));
  const body = rows.map(([name, ...cells]) =>
    element("tr", {}, element("th", { scope: "row" }, name), cells.map((cell) => element("td", {}, cell))),
  );
  const whole = element("table", {}, element("thead", {}, head), element("tbody", {}, body));
  return element("div", { className: "scroll", tabIndex: 0 }, whole);
}

/** A titled panel. */
export function card(title, hint, ...content) {
  const heading = [element("h3", {}, title), hint ? element("p", { className: "hint" }, hint) : null];
  return element("div", { className: "card" }, heading, ...content);
}

/** Large figures in a row, from `[label, value, detail]`. */
export function tiles(entries) {
  const tile = ([label, value, detail]) =>
    element(
      "div",
      { className: "card" },
      element("dt", {}, label),
      element("dd", { className: "figure" }, value),
      detail ? element("dd", { className: "hint" }, detail) : null,
    );
  return element("dl", { className: "tiles" }, entries.map(tile));
}
