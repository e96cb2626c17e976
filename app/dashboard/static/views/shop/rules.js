// Turns a list's options into a draft that a form can hold, and back. Options that the form lacks are kept as they are.

export const OPERATORS = {
  is: "is",
  in: "is any of",
  ne: "is not",
  none: "is none of",
  gte: "is at least",
  lte: "is at most",
  gt: "is above",
  lt: "is below",
};
export const BOUNDS = ["gte", "lte", "gt", "lt"];

// The options that a draft holds, as they are when left out.
const DEFAULTS = {
  n: 10,
  include_seen: false,
  only_seen: false,
  model: null,
  weights: null,
  category: [],
  filter: null,
  boost: null,
  limit_per: null,
  pin: [],
  exclude: [],
  explore: 0,
  diversity: 0,
};

export const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const split = (text) => text.split(",").map((part) => part.trim()).filter(Boolean);
const orNull = (collection) => (Object.keys(collection).length ? collection : null);

/** Text that reads back the same as a number or a flag is one. So `007` stays text. */
function typed(text) {
  if (text === "true" || text === "false") return text === "true";
  return Number.isFinite(Number(text)) && String(Number(text)) === text ? Number(text) : text;
}

/** A row for each part of each condition. It keeps the stored `value` until it is edited. */
function rowsOf(filter) {
  return Object.entries(filter ?? {}).flatMap(([name, condition]) => {
    const parts = condition.constructor === Object ? Object.entries(condition) : [["is", condition]];
    return parts.map(([part, value]) => {
      const operator = Array.isArray(value) ? { is: "in", ne: "none" }[part] : part;
      return { name, operator, text: [value].flat().join(", "), value };
    });
  });
}

function valueOf({ operator, text, value }) {
  if (value !== undefined) return value;
  if (BOUNDS.includes(operator)) return Number(text);
  return operator === "in" || operator === "none" ? split(text).map(typed) : typed(text);
}

/** Rows that are not filled in yet are left out. */
function filterOf(rows) {
  const conditions = new Map();
  for (const row of rows.filter(({ name, text, value }) => name && (text || value !== undefined))) {
    const part = { in: "is", none: "ne" }[row.operator] ?? row.operator;
    const parts = conditions.get(row.name);
    if (parts && (part === "is" || "is" in parts || part in parts)) {
      throw new Error(
        `These conditions on ${row.name} cannot be combined. For several values, use “is any of” or “is none of”.`,
      );
    }
    conditions.set(row.name, { ...parts, [part]: valueOf(row) });
  }
  return Object.fromEntries([...conditions].map(([name, parts]) => [name, parts.is ?? parts]));
}

export function draftOf(options) {
  const whole = { ...DEFAULTS, ...options };
  return {
    ...whole,
    n: String(whole.n),
    category: whole.category.join(", "),
    filter: rowsOf(whole.filter),
    boost: (whole.boost ?? []).map(({ filter, by }) => ({ conditions: rowsOf(filter), by: String(by) })),
    limit_per: Object.entries(whole.limit_per ?? {}).map(([name, most]) => ({ name, most: String(most) })),
  };
}

function optionsOf(draft) {
  const boosts = draft.boost.map(({ conditions, by }) => ({ filter: filterOf(conditions), by: Number(by) }));
  const limits = draft.limit_per.filter(({ name, most }) => name && most).map(({ name, most }) => [name, Number(most)]);
  return {
    ...draft,
    n: Number(draft.n || DEFAULTS.n),
    category: split(draft.category),
    filter: orNull(filterOf(draft.filter)),
    boost: orNull(boosts.filter(({ filter }) => orNull(filter))),
    limit_per: orNull(Object.fromEntries(limits)),
  };
}

/** The options that the draft changes in `base`, which is what an arm holds. */
export function changesTo(base, draft) {
  const [before, after] = [optionsOf(draftOf(base)), optionsOf(draft)];
  return Object.fromEntries(Object.entries(after).filter(([name, value]) => !isSame(value, before[name])));
}

/** `base` with the draft's changes, and without the options that it puts back to their default. */
export function applied(base, draft) {
  const changes = changesTo(base, draft);
  const isReset = (name) => name in changes && isSame(changes[name], DEFAULTS[name]);
  return Object.fromEntries(Object.entries({ ...base, ...changes }).filter(([name]) => !isReset(name)));
}

const inWords = (filter) =>
  rowsOf(filter).map(({ name, operator, text }) => `${name} ${OPERATORS[operator]} ${text}`).join(" and ");

/** A phrase for each option. */
export function describe(options) {
  const phrases = {
    n: (n) => `${n} items`,
    filter: (filter) => `only where ${inWords(filter)}`,
    boost: (boosts) => boosts.map(({ filter, by }) => `boost by ${by} where ${inWords(filter)}`).join(", "),
    limit_per: (limits) => Object.entries(limits).map(([name, most]) => `at most ${most} per ${name}`).join(", "),
    only_seen: () => "buy again",
    include_seen: () => "also what the user has had",
  };
  return Object.entries(options).map(([name, value]) => {
    const words = name.replace("_", " ");
    if (name !== "n" && isSame(value, DEFAULTS[name])) return `no ${words}`;
    const plain = value?.constructor === Object ? JSON.stringify(value) : [value].flat().join(", ");
    return phrases[name]?.(value) ?? `${words} ${plain}`;
  });
}
