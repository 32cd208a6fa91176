// Bar charts. Each shows when the station listened, so that an outage never reads as silence.
import { Component, h } from "./draw.js";
import { dayName, lasting, legend } from "./parts.js";

let library;
const loaded = () => (library ??= new Promise((onload, onerror) => document.head.append(Object.assign(document.createElement("script"), { src: "plotly.js", onload, onerror }))));
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** Plotly draws inside it, and only when the `figure` has changed. */
class Plot extends Component {
  keepNode = (node) => void (this.node = node);

  componentDidMount() {
    this.componentDidUpdate();
  }

  async componentDidUpdate() {
    await loaded();
    const figure = JSON.stringify(this.props.figure);
    if (!this.node || figure === this.figure) return;
    this.figure = figure;
    Plotly.react(this.node, { ...JSON.parse(figure), config: { displayModeBar: false, responsive: true } });
  }

  componentWillUnmount() {
    if (this.figure) Plotly.purge(this.node);
  }

  render({ label, figure }) {
    return h("div", { ref: this.keepNode, role: "img", "aria-label": label, style: `height: ${figure.layout.height}px` });
  }
}

function chart(label, height, traces, layout, gapInWords) {
  const axis = { fixedrange: true, automargin: true, zeroline: false, showgrid: false, gridcolor: colour("line"), ticks: "", ticklabelstandoff: 5 };
  const axes = Object.fromEntries(["xaxis", "yaxis", "yaxis2"].map((name) => [name, { ...axis, ...layout[name] }]));
  const look = {
    height, margin: { l: 4, r: 4, t: 22, b: 4 }, showlegend: false, paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: "system-ui, sans-serif", size: 12, color: colour("soft") }, hoverlabel: { bgcolor: colour("ink"), font: { color: colour("paper") } },
  };
  return h("div", {}, h(Plot, { label, figure: { data: traces, layout: { ...look, ...layout, ...axes } } }), legend([["gap"], gapInWords]));
}

/** Grey behind each column, as high as the share of it that went unheard. */
const outages = (x, shares, text) => ({
  type: "bar", x, y: shares.map((share) => Math.max(0, 1 - share)), yaxis: "y", marker: { color: colour("gap"), line: { width: 0 } },
  hovertext: text, hoverinfo: "text",
});
const behindAndInFront = (front) => ({ bargap: 0, yaxis: { range: [0, 1], visible: false }, yaxis2: { overlaying: "y", ...front } });

function bars(label, x, rows, shares, names, xaxis, gapInWords) {
  const text = rows.map((row, at) => `${names[at]}: ${row.detections} in ${lasting(row.listened_s)} of listening`);
  const heard = { type: "bar", x, y: rows.map((row) => row.detections), yaxis: "y2", marker: { color: colour("moss"), line: { width: 0 } }, hovertext: text, hoverinfo: "text" };
  return chart(label, 190, [outages(x, shares, text), heard], { ...behindAndInFront({ showgrid: true, rangemode: "tozero", tickmode: "auto", tickformat: "d", nticks: 4 }), xaxis }, gapInWords);
}

export const daysChart = (days, today, gapInWords) =>
  bars("Detections a day", days.map((row) => row.day), days, days.map((row) => (row.day > today ? 1 : row.listened_s / 86400)), days.map((row) => dayName(row.day)), { tickformat: "%b" }, gapInWords);

export function hoursChart(hours) {
  const most = Math.max(1, ...hours.map((row) => row.listened_s));
  return bars("Detections by hour of the day", hours.map((row) => row.hour), hours, hours.map((row) => row.listened_s / most), hours.map((row) => `${row.hour}:00`),
    { dtick: 6, ticksuffix: ":00" }, "Less listening than at the best-covered hour");
}
