// Charts. Each shows when the station listened, so that an outage never reads as silence.
import { Component, h } from "./draw.js";
import { clockTime, dayName, lasting } from "./parts.js";

let library;
const loaded = () => (library ??= new Promise((onload, onerror) => document.head.append(Object.assign(document.createElement("script"), { src: "plotly.js", onload, onerror }))));
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// Plotly reads markup in labels, and names may come from anyone who can publish.
const inert = (text) => text.replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);
const shades = () => [[0, colour("wash")], [1, colour("moss")]];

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

function chart(label, height, traces, layout, key = "Grey: the station was not listening.") {
  const axis = { fixedrange: true, automargin: true, zeroline: false, showgrid: false, gridcolor: colour("line"), ticks: "", ticklabelstandoff: 5 };
  const axes = Object.fromEntries(["xaxis", "yaxis", "yaxis2"].map((name) => [name, { ...axis, ...layout[name] }]));
  const look = {
    height, margin: { l: 4, r: 4, t: 22, b: 4 }, showlegend: false, paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: "system-ui, sans-serif", size: 12, color: colour("soft") }, hoverlabel: { bgcolor: colour("ink"), font: { color: colour("paper") } },
  };
  return h("div", {}, h(Plot, { label, figure: { data: traces, layout: { ...look, ...layout, ...axes } } }), h("p.key", {}, key));
}

/** Grey behind each column, as high as the share of it that went unheard. */
const outages = (x, shares, text) => ({
  type: "bar", x, y: shares.map((share) => Math.max(0, 1 - share)), yaxis: "y", marker: { color: colour("gap"), line: { width: 0 } },
  opacity: 0.55, hovertext: text, hoverinfo: "text",
});
const behindAndInFront = (front) => ({ bargap: 0, yaxis: { range: [0, 1], visible: false }, yaxis2: { overlaying: "y", ...front } });

export function dayChart(day, zone, most = 40) {
  const rows = day.species.slice(0, most).reverse();
  const x = day.hours.map((_, hour) => hour + 0.5);
  const hoursIn = (instant) => (Date.parse(instant) - Date.parse(day.hours[0].start)) / 3.6e6;
  const passed = day.hours.map((hour) => Math.min(3600, Math.max(0, (Date.now() - Date.parse(hour.start)) / 1000)));
  const unheard = outages(x, day.hours.map((hour, at) => 1 - (passed[at] - hour.listened_s) / 3600), day.hours.map((hour) => `${hour.label}:00 · listened ${lasting(hour.listened_s)}`));
  const counts = {
    type: "heatmap", x, y: rows.map((_, at) => at), yaxis: "y2", xgap: 2, ygap: 2, showscale: false, zmin: -0.6, colorscale: shades(), hoverongaps: false,
    z: rows.map((row) => row.by_hour.map((count) => (count ? Math.log1p(count) : null))), hoverinfo: "text",
    text: rows.map((row) => row.by_hour.map((count, at) => `${inert(row.common_name)}: ${count} at ${day.hours[at].label}:00`)),
  };
  const sun = ["sunrise", "sunset"].filter((name) => day[name]);
  const narrow = most <= 10 || innerWidth < 700;
  const step = narrow ? 6 : 3;
  const shortened = (name) => (narrow && name.length > 19 ? name.replace(/^\S+ /, "") : name).slice(0, 28);
  return chart("Detections of each species by hour", 70 + 24 * Math.max(rows.length, 2), [unheard, counts], {
    ...behindAndInFront({ tickvals: counts.y, ticktext: rows.map((row) => inert(shortened(row.common_name))), tickfont: { color: colour("ink") }, range: [-0.5, Math.max(rows.length, 1) - 0.5] }),
    xaxis: { range: [0, x.length], tickvals: x.map((_, at) => at).filter((at) => at % step === 0), ticktext: day.hours.filter((_, at) => at % step === 0).map((hour) => `${hour.label}:00`), tickangle: 0 },
    shapes: sun.map((name) => ({ type: "line", x0: hoursIn(day[name]), x1: hoursIn(day[name]), y0: 0, y1: 1, yref: "paper", line: { color: colour("sun"), width: 2, dash: "dot" } })),
    annotations: sun.map((name) => ({ x: hoursIn(day[name]), y: 1, yref: "paper", yanchor: "bottom", showarrow: false, text: `${narrow ? "☀\uFE0E" : name} ${clockTime(day[name], zone)}`, font: { color: colour("sun") } })),
  });
}

function bars(label, x, rows, shares, names, xaxis, key) {
  const text = rows.map((row, at) => `${names[at]}: ${row.detections} in ${lasting(row.listened_s)} of listening`);
  const heard = { type: "bar", x, y: rows.map((row) => row.detections), yaxis: "y2", marker: { color: colour("moss"), line: { width: 0 } }, hovertext: text, hoverinfo: "text" };
  return chart(label, 190, [outages(x, shares, text), heard], { ...behindAndInFront({ showgrid: true, rangemode: "tozero", tickmode: "auto", tickformat: "d", nticks: 4 }), xaxis }, key);
}

export const daysChart = (days, today) =>
  bars("Detections a day", days.map((row) => row.day), days, days.map((row) => (row.day > today ? 1 : row.listened_s / 86400)), days.map((row) => dayName(row.day)), { tickformat: "%b" });

export function hoursChart(hours) {
  const most = Math.max(1, ...hours.map((row) => row.listened_s));
  return bars("Detections by hour of the day", hours.map((row) => row.hour), hours, hours.map((row) => row.listened_s / most), hours.map((row) => `${row.hour}:00`),
    { dtick: 6, ticksuffix: ":00" }, "Grey: less listening than at the best-covered hour.");
}

/** A year of weeks. A day's colour is its detections an hour of listening. */
export function calendar(days, today, open) {
  const lead = (new Date(days[0].day).getUTCDay() + 6) % 7;
  const grid = (value) => [0, 1, 2, 3, 4, 5, 6].map((weekday) => Array.from({ length: 54 }, (_, week) => {
    const row = days[week * 7 + weekday - lead];
    return row ? value(row) : null;
  }));
  const layer = (colorscale, value) => ({
    type: "heatmap", z: grid(value), xgap: 2, ygap: 2, zmin: 0, showscale: false, hoverongaps: false, colorscale, hoverinfo: "text", customdata: grid((row) => row.day),
    text: grid((row) => `${dayName(row.day)}: ${row.detections} detections of ${row.species} species in ${lasting(row.listened_s)}`),
  });
  const flat = (name) => [[0, colour(name)], [1, colour(name)]];
  const listened = (row) => row.listened_s > 0 || row.detections > 0;
  const months = days.map((row, at) => [row.day, (at + lead) / 7]).filter(([day]) => day.endsWith("-01"));
  const figure = chart("A calendar of detections", 180, [
    layer(flat("paper"), (row) => (row.day > today ? 1 : null)),
    layer(flat("gap"), (row) => (row.day <= today && !listened(row) ? 1 : null)),
    layer(shades(), (row) => (listened(row) ? row.detections / Math.max(row.listened_s / 3600, 1) : null)),
  ], {
    xaxis: { tickvals: months.map(([, week]) => week + 1), ticktext: months.map(([day]) => dayName(day, { month: innerWidth < 700 ? "narrow" : "short" })), tickangle: 0 },
    yaxis: { autorange: "reversed", tickvals: [0, 2, 4, 6], ticktext: ["Mon", "Wed", "Fri", "Sun"] },
  }, "Grey: the station was not listening. Deeper green: more detections an hour of listening.");
  const click = (event) => open(event.currentTarget.querySelector(".js-plotly-plot")?._hoverdata?.[0]?.customdata);
  return h("div", { click }, figure);
}
