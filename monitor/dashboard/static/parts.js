// The pieces that every page is made of.
import { address, link, linkWithFilters, route } from "./address.js";
import { playButton, similarLink, spectrogram } from "./clips.js";
import { h } from "./draw.js";
import { verdictInWords } from "./verdicts.js";

export const count = (number, one, many = `${one}s`) => `${number.toLocaleString()} ${number === 1 ? one : many}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export function lasting(seconds) {
  if (seconds > 0 && seconds < 60) return count(Math.ceil(seconds), "second");
  return seconds < 5400 ? count(Math.round(seconds / 60), "minute") : count(Math.round(seconds / 3600), "hour");
}
export const total = (rows, key) => rows.reduce((sum, row) => sum + row[key], 0);
export const dayName = (day, options = { day: "numeric", month: "short", year: "numeric" }) =>
  new Date(`${day.slice(0, 10)}T12:00Z`).toLocaleDateString(undefined, { ...options, timeZone: "UTC" });
export const longDay = (day) => dayName(day, { weekday: "long", day: "numeric", month: "long", year: "numeric" });
/** For imported records, nobody knows how long the other program listened. */
export const isImported = (row) => row.listened_s === null;
export const IMPORTED = "Effort unknown (imported)";

export function effortInWords(rows) {
  const { own = [], imported } = Object.groupBy(rows, (row) => (isImported(row) ? "imported" : "own"));
  const measured = `${count(total(own, "detections"), "detection")} in ${lasting(total(own, "listened_s"))} of listening`;
  if (!imported) return measured;
  const unknown = `${count(total(imported, "detections"), "detection")} with effort unknown (imported)`;
  return total(own, "listened_s") || total(own, "detections") ? `${measured}, and ${unknown}` : unknown;
}

/** By the server's clock, since the browser's may be wrong. */
export const todayAt = (fleet, station) => new Date(fleet.time_s * 1000).toLocaleDateString("sv", { timeZone: station.zone });
export const clockTime = (instant, zone) => new Date(instant).toLocaleTimeString("en-GB", { hour: "2-digit", minute: "2-digit", timeZone: zone });

export const card = (title, aside, ...body) => h("section.card", {}, h("div.head", {}, h("h2", {}, title), aside), ...body);
export const download = (path, parameters, list) => h("a", { href: address(path, { ...parameters, csv: list }), download: "" }, "Download CSV");
export const empty = (text) => h("p.empty", {}, h("img", { src: "bird.svg", alt: "", width: 44 }), text);
export const heading = (title, lede) => [h("h1", {}, title), h("p.lede", {}, lede)];
export const sureness = (share) => h("span.sure", {}, h("span", { style: `--share: ${percent(share)}` }), percent(share));

/** Each is [the classes of its swatches, their meaning]. */
export const legend = (...entries) => h("p.legend", {}, entries.filter(Boolean).map(([shades, words]) => h("span", {}, shades.map((shade) => h(`b.${shade}`)), words)));
/** `kept` are the parameters that are no filters. */
export const noMatch = (kept) => ["Nothing matches these filters. ", h("a", { href: link(route().page, kept) }, "Clear the filters")];
/** A number of detections, which leads to their list. */
export const countLink = (number, parameters) => (number ? h("a", { href: linkWithFilters("detections", parameters) }, number.toLocaleString()) : "0");

export const bird = (row, badge, parameters) =>
  h("div.bird", {},
    h("a", { href: linkWithFilters("species", { species: row.scientific_name, ...parameters }) }, row.common_name),
    badge ? [" ", h("span.badge", {}, badge)] : null, h("i", {}, row.scientific_name));
export const detectedBird = (row, parameters) => bird(row, verdictInWords(row), { year: row.time.slice(0, 4), ...parameters });

/** What tells a detection or a species from the others in its list. */
export const keyOf = (row) => (row.id ? `${row.id} ${row.model_name}` : (row.scientific_name ?? row.station));

/** `columns` maps each title to a function from a row to its cell. A title with "*" is left out on a phone,
 * where a table of many columns gives each row several lines. */
export function table(rows, columns, whenEmpty) {
  if (!rows.length) return empty(whenEmpty);
  const cells = (tag, content) => Object.entries(columns).map(([title, make]) => h(title.endsWith("*") ? `${tag}.wide` : tag, { "data-title": title }, content(title, make)));
  const body = rows.map((row) => h("tr", { key: keyOf(row) }, cells("td", (_, make) => make(row))));
  return h("div.scroll", {}, h(Object.keys(columns).length > 3 ? "table.stacks" : "table", {}, h("thead", {}, h("tr", {}, cells("th", (title) => title.replace("*", "")))), h("tbody", {}, body)));
}

export const when = (row, withDay = true) => h("time", { datetime: row.time }, withDay ? `${dayName(row.time)}, ` : "", row.time.slice(11, 19));

export const clipCard = (row, title, ...more) =>
  h("figure.clip", { key: keyOf(row) },
    row.clip ? spectrogram(row) : h("p.no-clip", {}, "No clip"),
    h("figcaption", {}, playButton(row), h("div", {}, title, h("small", {}, when(row), ` · ${percent(row.confidence)}`)), ...more));

/** Rows of `today` show only their time. */
export function detectionTable(rows, whenEmpty, { today, isSurvey, mayReview }) {
  const reviewLink = (row) => h("a", { href: link("review", { clip: row.id }), "aria-label": `Review ${row.common_name} at ${row.time.slice(11, 19)}` }, "Review");
  return table(rows, {
    Species: (row) => detectedBird(row, isSurvey && { station: row.station }),
    Time: (row) => when(row, !row.time.startsWith(today)),
    ...(isSurvey ? { Site: (row) => row.site } : { Source: (row) => row.source }),
    Confidence: (row) => sureness(row.confidence),
    "": (row) => row.clip && h("div.actions", {}, mayReview && reviewLink(row), similarLink(row), playButton(row)),
  }, whenEmpty);
}
