// Charts, in the colours of theme.css. Styles are set through the DOM only, as a strict content security policy demands.

import "../vendor/chart.umd.min.js";
import { brief, span } from "./format.js";
import { html } from "./layout.js";

const SERIES_COLOURS = 8;
const darkScheme = matchMedia("screen and (prefers-color-scheme: dark)");

/** Owns a Chart.js chart, and draws it again only when its data or the colour scheme has changed. */
class ChartFigure extends HTMLElement {
  #chart;
  #configure;
  #drawn;
  #draw = () => {
    const style = getComputedStyle(this);
    const colour = (name) => style.getPropertyValue(`--${name}`).trim();
    const config = this.#configure(colour);
    const drawn = JSON.stringify([config, darkScheme.matches]);
    if (drawn === this.#drawn) return;
    Object.assign(Chart.defaults, { color: colour("muted"), borderColor: colour("line") });
    Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false });
    Object.assign(Chart.defaults.font, { family: style.fontFamily });
    Object.assign(Chart.defaults.plugins.legend.labels, { boxWidth: 10, boxHeight: 10 });
    this.#chart?.destroy();
    [this.#chart, this.#drawn] = [new Chart(this.firstChild, config), drawn];
  };

  set configure(configure) {
    this.#configure = configure;
    if (this.isConnected) this.#draw();
  }

  connectedCallback() {
    this.#draw();
    darkScheme.addEventListener("change", this.#draw);
  }

  disconnectedCallback() {
    darkScheme.removeEventListener("change", this.#draw);
    this.#chart?.destroy();
    this.#chart = this.#drawn = null;
  }
}
customElements.define("chart-figure", ChartFigure);

const figure = (description, configure) => html`
  <chart-figure configure=${configure}><canvas role="img" aria-label=${description} /></chart-figure>`;
const axis = (text, options) => ({ title: { display: true, text }, ...options });
const seriesColour = (colour, series, place) => colour(`series-${(series.colour ?? place) % SERIES_COLOURS}`);
const legend = (series) => ({ display: series.length > 1, position: "bottom" });

/**
 * Lines through `series`: `{label, points: [[x, y], ...], colour?}`. A series of one point is a marker.
 * `categories` names the places 0, 1, ... of x; a name may be an array of lines.
 */
export function LineChart({ series, xLabel, yLabel, categories }) {
  return figure(`${yLabel} by ${xLabel}`, (colour) => ({
    type: "line",
    data: {
      labels: categories,
      datasets: series.map((line, place) => ({
        label: line.label,
        data: line.points.map(([x, y]) => ({ x, y })),
        borderColor: seriesColour(colour, line, place),
        backgroundColor: seriesColour(colour, line, place),
        borderWidth: 2,
        pointRadius: line.points.length === 1 ? 5 : line.points.length < 20 ? 2.5 : 0,
      })),
    },
    options: {
      interaction: { mode: "nearest", axis: "x", intersect: false },
      scales: {
        x: axis(xLabel, { type: categories ? "category" : "linear", bounds: "data", grid: { display: false } }),
        y: axis(yLabel, { ticks: { maxTicksLimit: 7 } }),
      },
      plugins: { legend: legend(series) },
    },
  }));
}

/** Stacked bars over `categories` for each of `series`: `{label, values, colour?}`. */
export function BarChart({ categories, series, xLabel, yLabel }) {
  return figure(`${yLabel} by ${xLabel}`, (colour) => ({
    type: "bar",
    data: {
      labels: categories,
      datasets: series.map((bars, place) => ({
        label: bars.label,
        data: bars.values,
        backgroundColor: seriesColour(colour, bars, place),
        borderRadius: 2,
        maxBarThickness: 56,
      })),
    },
    options: {
      interaction: { mode: "index", intersect: false },
      scales: {
        x: axis(xLabel, { stacked: true, grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 24 } }),
        y: axis(yLabel, { stacked: true, ticks: { maxTicksLimit: 7, precision: 0 } }),
      },
      plugins: { legend: legend(series) },
    },
  }));
}

/**
 * A dot with its interval for each of `rows`: `{label, value, interval?, colour?, aside?}`, on one scale.
 * With `zero`, a line marks 0.
 */
export function Intervals({ rows, format, zero }) {
  const ends = rows.flatMap(({ value, interval }) => [value, ...(interval ?? []), ...(zero ? [0] : [])]);
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const along = (value) => (high > low ? (100 * (value - low)) / (high - low) : 50);
  const line = ({ label, value, interval, aside, ...series }) => html`
    <li key=${label}>
      <span class="name">${label}</span>
      <span class="track" style=${{ color: `var(--series-${(series.colour ?? 0) % SERIES_COLOURS})` }}>
        ${zero && html`<i class="zero" style=${{ left: `${along(0)}%` }} />`}
        ${interval && html`<i class="bar" style=${{ left: `${along(interval[0])}%`, right: `${100 - along(interval[1])}%` }} />`}
        <i class="dot" style=${{ left: `${along(value)}%` }} />
      </span>
      <span class="value">${format(value)} <small>${interval && span(interval, format)}</small></span>
      <span class="verdict">${aside}</span>
    </li>`;
  return html`<ul class="intervals">${rows.map(line)}</ul>`;
}

/** A square matrix as a table of shaded cells. The diagonal is left out, so that it does not set the scale. */
export function HeatMap({ labels, matrix }) {
  const largest = Math.max(...matrix.flatMap((row, i) => row.filter((_, j) => i !== j).map(Math.abs))) || 1;
  const cell = (value, i, j) => {
    if (i === j) return html`<td class="diagonal" />`;
    const shade = `var(${value < 0 ? "--negative" : "--accent"}) ${(100 * Math.abs(value)) / largest}%`;
    const style = { background: `color-mix(in oklab, ${shade}, var(--panel))` };
    return html`<td title=${[labels[i], labels[j], brief(value)].join("\n")} aria-label=${brief(value)} style=${style} />`;
  };
  const row = (values, i) => html`
    <tr><th scope="row" title=${labels[i]}>${i + 1}. ${labels[i]}</th>${values.map((value, j) => cell(value, i, j))}</tr>`;
  return html`
    <div class="scroll" tabindex="0">
      <table class="heat">
        <tr><td />${labels.map((label, j) => html`<th scope="col" title=${label}>${j + 1}</th>`)}</tr>
        ${matrix.map(row)}
      </table>
    </div>`;
}
