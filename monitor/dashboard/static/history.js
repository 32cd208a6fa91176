// The pages that look back at one station: a day, a season and a species.
import { go, link, linkWithFilters, route } from "./address.js";
import { calendar } from "./calendar.js";
import { daysChart, hoursChart } from "./charts.js";
import { h } from "./draw.js";
import { confidenceFilter, date, filters, sourceFilter, speciesFilter, year } from "./filters.js";
import { hourByHour } from "./hours.js";
import {
  bird, card, clipCard, count, countLink, dayName, download, effortInWords, empty, heading, isImported, longDay, noMatch, sureness, table, total,
} from "./parts.js";
import { api } from "./server.js";

const NOTHING_YET = "Birds will appear here once the station has named some. Now shows whether it is listening.";
const yearFilter = (shown) => ["year", "Year", year, shown];
const wholeYear = (shown) => ({ since: `${shown}-01-01`, until: `${shown}-12-31` });
const isFiltered = (query) => Boolean(query.species || query.source || query.min_confidence);
const gapInWords = ({ source }) => (source ? `${source} was not listening` : "Not listening");
const dayLink = (day, species) => h("a", { href: linkWithFilters("day", { day, species }) }, dayName(day));

function whyNoneThatDay(data, query, today) {
  if (isFiltered(query)) return noMatch({ day: data.day });
  if (data.hours.some(isImported)) return "The imported records have no bird on this day. They do not say whether anything listened.";
  if (total(data.hours, "listened_s") > 0) return "The station listened, and named no bird.";
  const why = data.day > today ? "This day is still to come." : "The station was not listening on this day.";
  if (data.last_day === data.day) return `${why} ${NOTHING_YET}`;
  return [why, " ", h("a", { href: link("day", { day: data.last_day }) }, `Go to ${dayName(data.last_day)}, the last day with data`)];
}

export async function day({ fleet, query, station, today }) {
  const [data, choices] = await Promise.all([api("day", query), api("choices")]);
  const shown = { ...query, day: data.day };
  const step = (days, name, arrow) => {
    const click = () => go({ day: new Date(Date.parse(route().query.day ?? data.day) + days * 864e5).toISOString().slice(0, 10) });
    return h("button", { name, "aria-label": name, click }, arrow);
  };
  const thatDay = { since: data.day, until: data.day };
  return [
    heading(longDay(data.day), `${count(data.species.length, "species", "species")} · ${effortInWords(data.hours)}`),
    filters([["day", "Day", date, data.day], speciesFilter(choices.known), ...sourceFilter(choices, query), confidenceFilter],
      h("div.steps", {}, step(-1, "Day before", "←"), step(1, "Day after", "→"))),
    card("Hour by hour", download("day", shown, "hours"), hourByHour(data, station.zone, fleet.time_s, gapInWords(query))),
    card("Species", download("day", shown, "species"), table(data.species, {
      Species: (row) => bird(row, row.is_new && "new here", { year: data.day.slice(0, 4) }),
      "Best confidence": (row) => sureness(row.best),
      Detections: (row) => countLink(row.detections, { species: row.scientific_name, ...thatDay }),
    }, whyNoneThatDay(data, query, today))),
  ];
}

function whyNoneThatYear(data, query) {
  const lastYear = data.last_day.slice(0, 4);
  if (isFiltered(query)) return noMatch({ year: data.year });
  if (Number(lastYear) === data.year) return `No bird has been named in this year. ${NOTHING_YET}`;
  return ["No bird was named in this year. ", h("a", { href: link("season", { year: lastYear }) }, `Go to ${lastYear}, the last year with data`)];
}

export async function season({ query, today }) {
  const [data, choices] = await Promise.all([api("season", query), api("choices")]);
  const shown = { ...query, year: data.year };
  const arrivals = data.species.filter((row) => row.is_new).length;
  return [
    heading(`The year ${data.year}`, `${count(data.species.length, "species", "species")}, ${arrivals} of them new here · ${effortInWords(data.days)}`),
    filters([yearFilter(data.year), speciesFilter(choices.known), ...sourceFilter(choices, query), confidenceFilter]),
    card("Calendar", download("season", shown, "days"), calendar(data.days, today, (day) => linkWithFilters("day", { day }), gapInWords(query))),
    card("First and last dates", download("season", shown, "species"), table(data.species, {
      Species: (row) => bird(row, row.is_new && "new here", { year: data.year }),
      First: (row) => dayLink(row.first, row.scientific_name),
      Last: (row) => dayLink(row.last, row.scientific_name),
      "Days heard": (row) => row.days,
      Detections: (row) => countLink(row.detections, { species: row.scientific_name, ...wholeYear(data.year) }),
    }, whyNoneThatYear(data, query))),
  ];
}

function oneSpecies(own, data, { fleet, query, today }, controls) {
  const shown = { ...query, year: data.year };
  const inYear = total(data.days, "detections");
  const noClips = fleet.own ? "No clip is kept. Clips with speech in them are withheld." : "Clips stay on the station. Open its own dashboard to hear them.";
  return [
    heading(own.common_name, [
      h("i", {}, own.scientific_name), " · ", h("a", { href: linkWithFilters("detections") }, count(own.detections, "detection")),
      `, from ${dayName(data.first)} to ${dayName(data.last)}`,
    ]),
    controls,
    h("div.columns", {},
      card(`Through ${data.year}`, download("species", shown, "days"), daysChart(data.days, today, gapInWords(query)),
        h("p.soft", {}, inYear ? h("a", { href: linkWithFilters("detections", wholeYear(data.year)) }, count(inYear, "detection")) : "No detections", ` in ${data.year}.`)),
      card("Through the day, in all years", download("species", shown, "hours"), hoursChart(data.hours))),
    card("Best clips", download("species", shown, "clips"), data.clips.length ? h("div.clips", {}, data.clips.map((row) => clipCard(row))) : empty(noClips)),
  ];
}

export async function species(view) {
  const { query } = view;
  const [data, choices] = await Promise.all([api("species", query), api("choices")]);
  const own = data.known.find((row) => row.scientific_name === query.species);
  const controls = filters([speciesFilter(choices.known), ...(query.species ? [yearFilter(data.year)] : []), ...sourceFilter(choices, query), confidenceFilter]);
  if (own) return oneSpecies(own, data, view, controls);
  const rows = query.species ? [] : data.known;
  return [
    heading("Species", `${count(rows.length, "species", "species")}, in all years`),
    controls,
    card("All that were heard", rows.length > 0 && download("species", query, "known"), table(rows, {
      Species: (row) => bird(row),
      Detections: (row) => countLink(row.detections, { species: row.scientific_name }),
    }, isFiltered(query) ? noMatch() : NOTHING_YET)),
  ];
}
