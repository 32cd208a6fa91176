// A day as a strip of hours for each species, over grey where the station was not listening.
import { linkWithFilters } from "./address.js";
import { h } from "./draw.js";
import { IMPORTED, clockTime, effortInWords, isImported, legend } from "./parts.js";

const HOUR_S = 3600;
const FULL_SHADE = 10; // detections in an hour, unless an hour has more
const GREYEST_PART = 0.45; // of an hour with some listening
const seconds = (instant) => Date.parse(instant) / 1000;

/** The share of an hour that has passed unheard. A recorder's one minute in it must still show. */
function unheard(hour, now_s) {
  const share = Math.max(0, Math.min(HOUR_S, now_s - seconds(hour.start)) - hour.listened_s) / HOUR_S;
  return hour.listened_s ? Math.min(share, GREYEST_PART) : share;
}

/** Behind every strip: the outages, then sunrise and sunset. */
function backdrop({ hours }, sun, now_s) {
  const edge = (at) => `${(100 * at) / hours.length}%`;
  const shade = (hour) => (isImported(hour) ? "var(--imported)" : `color-mix(in srgb, var(--gap) ${Math.round(100 * unheard(hour, now_s))}%, transparent)`);
  const greys = hours.map((hour, at) => `${shade(hour)} ${edge(at)} ${edge(at + 1)}`);
  const lines = sun.map(({ left }) => `linear-gradient(var(--sun) 0 0) ${left} / 2px 100% no-repeat`);
  return [...lines, `linear-gradient(90deg, ${greys})`].join();
}

/** An hour's detections lead to their list, unless the clocks changed and two hours have its name. */
function cell(day, row, at, most) {
  const { label, listened_s } = day.hours[at];
  const number = row.by_hour[at];
  const title = `${row.common_name} from ${label}:00: ${effortInWords([{ detections: number, listened_s }])}`;
  const style = `grid-column: ${at + 1}; --depth: ${Math.round((100 * Math.log(number)) / Math.log(most))}%`;
  if (day.hours.filter((hour) => hour.label === label).length > 1) return h("span.heard", { style, title });
  const time_to = label === "23" ? null : `${String(Number(label) + 1).padStart(2, "0")}:00`;
  const href = linkWithFilters("detections", { species: row.scientific_name, since: day.day, until: day.day, time_from: `${label}:00`, time_to });
  return h("a.heard", { style, title, href, tabindex: -1 });
}

export function hourByHour(day, zone, now_s, gapInWords = "Not listening") {
  const { hours, species } = day;
  const most = Math.max(FULL_SHADE, ...species.map((row) => Math.max(...row.by_hour)));
  const sun = ["sunrise", "sunset"].filter((name) => day[name]).map((name) => ({
    words: `${name} ${clockTime(day[name], zone)}`,
    left: `${(100 * (seconds(day[name]) - seconds(hours[0].start))) / HOUR_S / hours.length}%`,
  }));
  const scale = hours.map((hour, at) => hour.label % 3 === 0 && h("small", { style: `grid-column: ${at + 1}` }, hour.label));
  const strip = (row) => h("div.row", { key: row.scientific_name },
    h("span.name", {}, row.common_name), h("div.strip", {}, row.by_hour.map((number, at) => number > 0 && cell(day, row, at, most))));
  return [
    h("div.hours", { style: `--hours: ${hours.length}; --backdrop: ${backdrop(day, sun, now_s)}` },
      h("div.row.scale", {}, h("span"), h("div", {}, scale)),
      species.length ? species.map(strip) : strip({ by_hour: [] })),
    legend([["gap"], `${gapInWords}; paler for part of an hour`], hours.some(isImported) && [["imported"], IMPORTED],
      [["fewest", "level-4"], `From 1 to ${most} detections an hour`], ...sun.map(({ words }) => [["sun"], words])),
  ];
}
