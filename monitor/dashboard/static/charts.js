// Bar charts. Each shows when the station listened, so that an outage never reads as silence.
import { h } from "./draw.js";
import { IMPORTED, dayName, effortInWords, isImported, legend } from "./parts.js";

/**
 * A bar of detections for each row, in front of grey as high as its share of `unheard`.
 * `name` and `tick` give a row's words in its tooltip and, if any, on the axis.
 */
function bars(rows, { label, name, tick, unheard, gapInWords }) {
  const most = Math.max(1, ...rows.map((row) => row.detections));
  const column = (row) => h(isImported(row) ? "div.imported" : "div",
    { title: `${name(row)}: ${effortInWords([row])}`, style: `--unheard: ${isImported(row) ? 0 : Math.max(0, unheard(row))}` },
    row.detections > 0 && h("b", { style: `height: ${(100 * row.detections) / most}%` }));
  const ticks = rows.map((row, at) => tick(row) && h("small", { style: `left: ${(100 * at) / rows.length}%` }, tick(row)));
  return [
    h("div.chart", { role: "img", "aria-label": `${label}, up to ${most}` },
      h("div.counts", {}, h("small", {}, most.toLocaleString()), h("small", {}, "0")), h("div.bars", {}, rows.map(column)), h("div.ticks", {}, ticks)),
    legend(!rows.every(isImported) && [["gap"], gapInWords], rows.some(isImported) && [["imported"], IMPORTED]),
  ];
}

export const daysChart = (days, today, gapInWords) =>
  bars(days, {
    label: "Detections a day",
    name: (row) => dayName(row.day),
    tick: (row) => /-(01|03|05|07|09|11)-01$/.test(row.day) && dayName(row.day, { month: "short" }),
    unheard: (row) => (row.day > today ? 0 : 1 - row.listened_s / 86400),
    gapInWords,
  });

export function hoursChart(hours) {
  const longest_s = Math.max(1, ...hours.map((row) => row.listened_s));
  const name = (row) => `${String(row.hour).padStart(2, "0")}:00`;
  return bars(hours, {
    label: "Detections by hour of the day",
    name,
    tick: (row) => row.hour % 6 === 0 && name(row),
    unheard: (row) => 1 - row.listened_s / longest_s,
    gapInWords: "Less listening than at the best-covered hour",
  });
}
