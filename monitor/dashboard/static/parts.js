// The pieces that every page is made of.
import { address, link } from "./address.js";
import { playButton, spectrogram } from "./clips.js";
import { h } from "./draw.js";

export const count = (number, one, many = `${one}s`) => `${number.toLocaleString()} ${number === 1 ? one : many}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const lasting = (seconds) => (seconds < 5400 ? count(Math.round(seconds / 60), "minute") : count(Math.round(seconds / 3600), "hour"));
export const total = (rows, key) => rows.reduce((sum, row) => sum + row[key], 0);
export const dayName = (day, options = { day: "numeric", month: "short" }) =>
  new Date(`${day.slice(0, 10)}T12:00Z`).toLocaleDateString(undefined, { ...options, timeZone: "UTC" });
export const clockTime = (instant, zone) => new Date(instant).toLocaleTimeString("en-GB", { hour: "2-digit", minute: "2-digit", timeZone: zone });

export const card = (title, aside, ...body) => h("section.card", {}, h("div.head", {}, h("h2", {}, title), aside), ...body);
export const download = (path, parameters, list) => h("a", { href: address(path, { ...parameters, csv: list }), download: "" }, "Download CSV");
export const empty = (text) => h("p.empty", {}, h("img", { src: "bird.svg", alt: "", width: 44 }), text);
export const heading = (title, lede) => [h("h1", {}, title), h("p.lede", {}, lede)];
export const sureness = (share) => h("span.sure", {}, h("span", { style: `--share: ${percent(share)}` }), percent(share));

export const bird = (row, badge) =>
  h("div.bird", {}, h("a", { href: link("species", { species: row.scientific_name }) }, row.common_name), badge ? h("span.badge", {}, badge) : null, h("i", {}, row.scientific_name));

/** What tells a detection or a species from the others in its list. */
export const keyOf = (row) => (row.id ? `${row.id} ${row.model_name}` : row.scientific_name);

/** `columns` maps each title to a function from a row to its cell. A title with "*" is left out on a phone. */
export function table(rows, columns, whenEmpty) {
  if (!rows.length) return empty(whenEmpty);
  const cells = (tag, content) => Object.entries(columns).map(([title, make]) => h(title.endsWith("*") ? `${tag}.wide` : tag, {}, content(title, make)));
  const body = rows.map((row) => h("tr", { key: keyOf(row) }, cells("td", (_, make) => make(row))));
  return h("div.scroll", {}, h("table", {}, h("thead", {}, h("tr", {}, cells("th", (title) => title.replace("*", "")))), h("tbody", {}, body)));
}

export const when = (row, withDay = true) => h("time", { datetime: row.time }, withDay ? `${dayName(row.time)}, ` : "", row.time.slice(11, 19));

export const clipCard = (row, title, ...more) =>
  h("figure.clip", { key: keyOf(row) },
    spectrogram(row),
    h("figcaption", {}, playButton(row), h("div", {}, title, h("small", {}, when(row), ` · ${percent(row.confidence)}`)), ...more));

export const detectionTable = (rows, whenEmpty, today) =>
  table(rows, {
    Species: (row) => bird(row, row.verdict), Time: (row) => when(row, !row.time.startsWith(today)), "Source*": (row) => row.source,
    Confidence: (row) => sureness(row.confidence), "": playButton,
  }, whenEmpty);
