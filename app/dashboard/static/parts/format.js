// Numbers and times as people read them.

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const decimals = (digits) => ({ minimumFractionDigits: digits, maximumFractionDigits: digits });

export const count = formatter({ maximumFractionDigits: 0 });
export const brief = formatter({ maximumSignificantDigits: 3 });
export const exact = formatter({ maximumFractionDigits: 6 });
export const percent = formatter({
  style: "percent",
  maximumSignificantDigits: 3,
  maximumFractionDigits: 3,
  roundingPriority: "lessPrecision",
});
export const share = formatter({ style: "percent", ...decimals(0) });
export const rate = formatter({ style: "percent", ...decimals(1) });
export const fixed = formatter(decimals(4));
export const signed = formatter({ ...decimals(4), signDisplay: "always" });
export const money = formatter(decimals(2));
export const signedMoney = formatter({ ...decimals(2), signDisplay: "always" });

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const optional = (value, format) => (value == null ? "" : format(value));
export const span = (interval, format) => interval.map((end) => format(end)).join(" to ");
export const listed = (names) => new Intl.ListFormat("en").format(names);
/** The parts that are there, on one line. */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

function inUnits(value, units) {
  const place = Math.min(units.length - 1, Math.max(0, Math.floor(Math.log10(value) / 3)));
  return `${brief(value / 1000 ** place)} ${units[place]}`;
}

export const bytes = (value) => inUnits(value, ["B", "kB", "MB", "GB"]);
export const seconds = (value) => inUnits(value * 1e9, ["ns", "µs", "ms", "s"]);

const AGES = [["day", 86_400], ["hour", 3600], ["minute", 60]];

export function ago(time) {
  const age = (Date.now() - new Date(time)) / 1000;
  const [unit, size] = AGES.find(([, least]) => age >= least) ?? [];
  return unit ? new Intl.RelativeTimeFormat("en").format(-Math.floor(age / size), unit) : "just now";
}

export const moment = (time) => new Date(time).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
