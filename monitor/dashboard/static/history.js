// The pages that look back: a day, a season, a species, and the list of detections.
import { go, link } from "./address.js";
import { calendar, dayChart, daysChart, hoursChart } from "./charts.js";
import { h } from "./draw.js";
import { confidenceFilter, date, filters, speciesFilter, text, year } from "./filters.js";
import { bird, card, clipCard, count, dayName, detectionTable, download, empty, heading, lasting, sureness, table, total } from "./parts.js";
import { api } from "./server.js";

const PAGE = 100;
const effort = (rows) => `${count(total(rows, "detections"), "detection")} in ${lasting(total(rows, "listened_s"))} of listening`;
const yearFilter = (shown) => ["year", "Year", year, shown];
const longDay = (day) => dayName(day, { day: "numeric", month: "long", year: "numeric" });

export async function day({ query, station }) {
  const [data, { known }] = await Promise.all([api("day", query), api("species")]);
  const step = (days, name, arrow) => {
    const other = new Date(Date.parse(data.day) + days * 864e5).toISOString().slice(0, 10);
    return h("button", { name, "aria-label": name, click: () => go({ day: other }) }, arrow);
  };
  const listened = total(data.hours, "listened_s") > 0;
  return [
    ...heading(dayName(data.day, { weekday: "long", day: "numeric", month: "long", year: "numeric" }), `${count(data.species.length, "species", "species")} · ${effort(data.hours)}`),
    filters([["day", "Day", date, data.day], speciesFilter(known), ["source", "Source", [["", "All"], ...data.sources.map((name) => [name, name])]], confidenceFilter],
      step(-1, "Day before", "←"), step(1, "Day after", "→")),
    card("Hour by hour", download("day", query, "hours"), dayChart(data, station.zone)),
    card("Species", download("day", query, "species"), table(data.species, {
      Species: (row) => bird(row, row.is_new && "new here"), "Best confidence": (row) => sureness(row.best),
      Detections: (row) => h("a", { href: link("detections", { species: row.scientific_name, since: data.day, until: data.day }) }, row.detections.toLocaleString()),
    }, listened ? "The station listened, and named no bird." : "The station was not listening on this day.")),
  ];
}

export async function season({ query, today }) {
  const data = await api("season", query);
  const arrivals = data.species.filter((row) => row.is_new).length;
  const rows = data.species.filter((row) => (!query.species || row.scientific_name === query.species));
  return [
    ...heading(`The year ${data.year}`, `${count(data.species.length, "species", "species")}, ${arrivals} of them new here · ${effort(data.days)}`),
    filters([yearFilter(data.year), speciesFilter(data.species)]),
    card("Calendar", download("season", query, "days"), calendar(data.days, today, (day) => day && (location.hash = link("day", { day })))),
    card("First and last dates", download("season", query, "species"), table(rows, {
      Species: (row) => bird(row, row.is_new && "new here"), First: (row) => dayName(row.first), Last: (row) => dayName(row.last),
      "Days heard*": (row) => row.days, Detections: (row) => row.detections.toLocaleString(),
    }, "No bird has been named in this year.")),
  ];
}

export async function species({ query, today, fleet }) {
  const data = await api("species", query);
  const own = data.known.find((row) => row.scientific_name === query.species);
  if (!own) {
    return [
      ...heading("Species", `${count(data.known.length, "species", "species")} heard here`),
      filters([speciesFilter(data.known, "Choose…")]),
      card("All that were heard", download("species", {}, "known"),
        table(data.known, { Species: (row) => bird(row), Detections: (row) => row.detections.toLocaleString() }, "Each species gets a page here once it has been heard.")),
    ];
  }
  const noClips = fleet.own ? "No clip is kept. Clips with speech in them are withheld." : "Clips stay on the station. Open its own dashboard to hear them.";
  return [
    ...heading(own.common_name, [h("i", {}, own.scientific_name), ` · ${count(own.detections, "detection")}, from ${longDay(data.first)} to ${longDay(data.last)}`]),
    filters([speciesFilter(data.known, "Choose…"), yearFilter(data.year)], h("a", { href: link("detections", { species: query.species }) }, "Every detection")),
    h("div.columns", {}, card(`Through ${data.year}`, download("species", query, "days"), daysChart(data.days, today)), card("Through the day", download("species", query, "hours"), hoursChart(data.hours))),
    card("Best clips", download("species", query, "clips"), data.clips.length ? h("div.clips", {}, data.clips.map((row) => clipCard(row))) : empty(noClips)),
  ];
}

export async function detections({ query }) {
  const [{ detections: rows }, { known }] = await Promise.all([api("detections", { ...query, limit: PAGE }), api("species")]);
  return [
    ...heading("Detections", "The newest first, in the station's own time."),
    filters([speciesFilter(known), ["since", "From", date], ["until", "To", date], ["source", "Source", text({ size: 10 })], confidenceFilter]),
    card("Found", download("detections", { ...query, before: null }, "detections"), detectionTable(rows, "Nothing matches. Try wider filters."),
      rows.length === PAGE && h("a", { href: link("detections", { ...query, before: rows.at(-1).cursor }) }, "Older")),
  ];
}
