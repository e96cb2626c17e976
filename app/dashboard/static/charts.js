// Charts for the dashboard and the HTML report. Each function returns an element to put anywhere: it draws
// itself when attached, follows the colour scheme of theme.css, and frees its chart when removed.
// Styles are set through the DOM only, which a strict content security policy allows.

import "./vendor/chart.umd.min.js";
import { element } from "./dom.js";
import { brief, fixed } from "./format.js";

const SERIES_COLOURS = 8;
const darkScheme = matchMedia("(prefers-color-scheme: dark)");

class ChartFigure extends HTMLElement {
  #chart;
  #draw = () => {
    const style = getComputedStyle(this);
    const colour = (name) => style.getPropertyValue(`--${name}`).trim();
    Object.assign(Chart.defaults, { color: colour("muted"), borderColor: colour("line"), animation: false });
    Object.assign(Chart.defaults.font, { family: style.fontFamily });
    Object.assign(Chart.defaults.plugins.legend.labels, { boxWidth: 10, boxHeight: 10 });
    const config = this.configure(colour);
    config.options.maintainAspectRatio = false;
    this.#chart?.destroy();
    this.#chart = new Chart(this.firstChild, config);
  };

  connectedCallback() {
    this.#draw();
    darkScheme.addEventListener("change", this.#draw);
  }

  disconnectedCallback() {
    darkScheme.removeEventListener("change", this.#draw);
    this.#chart?.destroy();
  }
}
customElements.define("chart-figure", ChartFigure);

function figure(description, height, configure) {
  const canvas = element("canvas", { role: "img", ariaLabel: description });
  const node = element("chart-figure", { configure }, canvas);
  node.style.height = `${height}px`;
  return node;
}

const axis = (text, options = {}) => ({ title: { display: Boolean(text), text }, ...options });
const seriesColour = (colour, series, place) => colour(`series-${(series.colour ?? place) % SERIES_COLOURS}`);
const legend = (series) => ({ display: series.length > 1, position: "bottom" });

/** A dot with its interval for each of `rows`: `{label, value, interval?, colour?}`. */
export function intervalChart(rows, { xLabel }) {
  return figure(`${xLabel} by model, with intervals`, 70 + 28 * rows.length, (colour) => {
    const colours = rows.map((row) => seriesColour(colour, row, 0));
    const spans = rows.map((row) => row.interval ?? [row.value, row.value]);
    const describe = ({ dataIndex: k }) => `${fixed(rows[k].value)} (${spans[k].map(fixed).join(" to ")})`;
    const dots = { type: "line", indexAxis: "y", showLine: false, pointRadius: 5, pointHoverRadius: 6 };
    return {
      type: "bar",
      data: {
        labels: rows.map((row) => row.label),
        datasets: [
          { ...dots, data: rows.map((row) => row.value), backgroundColor: colours, borderColor: colours },
          { data: spans, backgroundColor: colours, barThickness: 3 },
        ],
      },
      options: {
        indexAxis: "y",
        interaction: { mode: "index", axis: "y", intersect: false },
        scales: {
          x: axis(xLabel, { beginAtZero: false, ticks: { maxTicksLimit: 7 } }),
          y: { grid: { display: false }, ticks: { autoSkip: false } },
        },
        plugins: {
          legend: { display: false },
          tooltip: { filter: (item) => item.datasetIndex === 0, callbacks: { label: describe } },
        },
      },
    };
  });
}

/**
 * Lines through `series`: `{label, points: [[x, y], ...], colour?}`. A series of one point is a marker.
 * `categories` names the places 0, 1, ... of x, for slices and dates; a name may be an array of lines.
 */
export function lineChart(series, { xLabel, yLabel, categories, height = 280 }) {
  return figure(`${yLabel} by ${xLabel}`, height, (colour) => ({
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

/** Bars over `categories` for each of `series`: `{label, values, colour?}`. */
export function barChart(categories, series, { xLabel, yLabel, height = 280 }) {
  return figure(`${yLabel} by ${xLabel}`, height, (colour) => ({
    type: "bar",
    data: {
      labels: categories,
      datasets: series.map((bars, place) => ({
        label: bars.label,
        data: bars.values,
        backgroundColor: seriesColour(colour, bars, place),
        borderRadius: 3,
      })),
    },
    options: {
      scales: {
        x: axis(xLabel, { grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 24 } }),
        y: axis(yLabel, { ticks: { maxTicksLimit: 7 } }),
      },
      plugins: { legend: legend(series) },
    },
  }));
}

/** A square matrix as a table of shaded cells. The diagonal is left out, so that it does not set the scale. */
export function heatMap(labels, matrix) {
  const largest = Math.max(...matrix.flatMap((row, i) => row.filter((_, j) => i !== j).map(Math.abs))) || 1;
  const cell = (value, i, j) => {
    if (i === j) return element("td", { className: "diagonal" });
    const node = element("td", { title: `${labels[i]}\n${labels[j]}\n${brief(value)}`, ariaLabel: brief(value) });
    const shade = `var(${value < 0 ? "--negative" : "--positive"}) ${(100 * Math.abs(value)) / largest}%`;
    node.style.background = `color-mix(in oklab, ${shade}, var(--panel))`;
    return node;
  };
  const numbers = labels.map((label, j) => element("th", { scope: "col", title: label }, j + 1));
  const rows = matrix.map((row, i) =>
    element(
      "tr",
      {},
      element("th", { scope: "row", title: labels[i] }, `${i + 1}. ${labels[i]}`),
      row.map((value, j) => cell(value, i, j)),
    ),
  );
  const head = element("tr", {}, element("td"), numbers);
  return element("div", { className: "scroll", tabIndex: 0 }, element("table", { className: "heat" }, head, rows));
}
