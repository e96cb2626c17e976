// Numbers as people read them.

const formatter = (options) => new Intl.NumberFormat("en", options).format;

export const count = formatter({ maximumFractionDigits: 0 });
export const brief = formatter({ maximumSignificantDigits: 3 });
export const percent = formatter({ style: "percent", maximumSignificantDigits: 2 });
export const fixed = formatter({ minimumFractionDigits: 4, maximumFractionDigits: 4 });
export const signed = formatter({ minimumFractionDigits: 4, maximumFractionDigits: 4, signDisplay: "always" });

function inUnits(value, units) {
  const place = Math.min(units.length - 1, Math.max(0, Math.floor(Math.log10(value) / 3)));
  return `${brief(value / 1000 ** place)} ${units[place]}`;
}

export const bytes = (value) => inUnits(value, ["B", "kB", "MB", "GB"]);
export const seconds = (value) => inUnits(value * 1e9, ["ns", "µs", "ms", "s"]);
