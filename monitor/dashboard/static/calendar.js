// A year as twelve months. A day's colour is its detections an hour of listening.
import { h } from "./draw.js";
import { IMPORTED, dayName, effortInWords, isImported, legend } from "./parts.js";

const LEVELS = 4;
const rate = (row) => (isImported(row) ? 0 : row.detections / Math.max(row.listened_s / 3600, 1));

function shade(row, today, highest) {
  if (isImported(row)) return row.detections ? "imported.with-birds" : "imported";
  if (row.detections) return `level-${Math.ceil((LEVELS * rate(row)) / highest)}`;
  if (row.listened_s > 0) return "silent";
  return row.day > today ? "to-come" : "gap";
}

/** `linkTo` gives the address of a day. */
export function calendar(days, today, linkTo, gapInWords) {
  const highest = Math.max(...days.map(rate));
  const cell = (row, at) => {
    const title = `${dayName(row.day)}: ${row.species} species, ${effortInWords([row])}`;
    const style = at === 0 ? `grid-column: ${new Date(row.day).getUTCDay() || 7}` : null;
    const hasData = row.detections > 0 || row.listened_s > 0;
    const attributes = hasData ? { href: linkTo(row.day), title, "aria-label": title } : {};
    return h(`${hasData ? "a" : "span"}.${shade(row, today, highest)}`, { style, ...attributes }, at + 1);
  };
  const months = [...Map.groupBy(days, (row) => row.day.slice(0, 7)).values()];
  return [
    h("div.calendar", {}, months.map((month) => h("div", {}, h("h3", {}, dayName(month[0].day, { month: "long" })), h("div.month", {}, month.map(cell))))),
    legend([["gap"], gapInWords], [["silent"], "Listened, and none"], [["level-1", "level-2", "level-3", "level-4"], "Fewer to more detections an hour of listening"],
      days.some(isImported) && [["imported", "imported.with-birds"], `${IMPORTED}: without and with detections`]),
  ];
}
