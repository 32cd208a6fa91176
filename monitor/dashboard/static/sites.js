// The Sites page: a survey's sites side by side.
import { linkWithFilters } from "./address.js";
import { h } from "./draw.js";
import { confidenceFilter, date, filters, speciesFilter } from "./filters.js";
import { analysisOf } from "./fleet.js";
import { card, count, countLink, dayName, download, effortInWords, empty, heading, lasting, noMatch, percent, table } from "./parts.js";
import { api } from "./server.js";

function matrix({ sites, counts }, dates) {
  const bySpecies = [...Map.groupBy(counts, (row) => row.scientific_name).values()];
  const cell = (row, at) => {
    if (row.detections === null) return h("td.gap", {}, "–");
    return h("td", {}, countLink(row.detections, { station: sites[at].station, species: row.scientific_name, ...dates }));
  };
  return [
    h("div.scroll", { tabindex: 0, role: "region", "aria-label": "Detections by species and site" }, h("table.matrix", {},
      h("thead", {}, h("tr", {}, h("th", {}, "Species"), sites.map((row) => h("th", {}, row.site)))),
      h("tbody", {}, bySpecies.map((rows) => h("tr", { key: rows[0].scientific_name }, h("th", { scope: "row" }, rows[0].common_name), rows.map(cell)))))),
    h("p.soft", {}, "0: the site listened, and did not have it. A dash: the site was not listening."),
  ];
}

export async function sites({ fleet, query }) {
  const [data, choices] = await Promise.all([api("sites", query), api("choices")]);
  const { model } = analysisOf(fleet, query);
  const own = data.own_thresholds;
  const dates = { since: query.since, until: query.until };
  const fields = [speciesFilter(choices.known), ["since", "From", date], ["until", "To", date], confidenceFilter];
  const nothing = fields.some(([name]) => query[name]) ? noMatch() : "No bird reaches its threshold at any site.";
  return [
    heading(count(data.sites.length, "site"),
      `${effortInWords(data.sites)} · ${model}, from ${percent(data.threshold)} confidence${own ? `; ${own} species from a threshold of its own` : ""}`),
    filters(fields),
    card("Effort and totals", download("sites", query, "sites"), table(data.sites, {
      Site: (row) => h("a", { href: linkWithFilters("season", { station: row.station, year: row.last?.slice(0, 4) }) }, row.site),
      Listened: (row) => (row.listened_s ? lasting(row.listened_s) : "not at all"),
      "First day": (row) => (row.first ? dayName(row.first) : "–"),
      "Last day": (row) => (row.last ? dayName(row.last) : "–"),
      Species: (row) => row.species ?? "–",
      Detections: (row) => (row.detections === null ? "–" : countLink(row.detections, { station: row.station, ...dates })),
    })),
    card("Detections by species and site", download("sites", query, "counts"), data.counts.length ? matrix(data, dates) : empty(nothing)),
  ];
}
