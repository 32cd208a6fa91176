// The Detections page: the whole list, a page at a time.
import { link } from "./address.js";
import { h } from "./draw.js";
import { checked, confidenceFilter, date, filters, sourceFilter, speciesFilter } from "./filters.js";
import { card, count, detectionTable, download, heading, noMatch } from "./parts.js";
import { api } from "./server.js";

const PAGE = 100;
const clock = checked({ type: "time" }, "Give a whole time of day.");
const minutes = checked({ type: "number", min: -720, max: 720 }, "Give minutes from -720 to 720. Before sunrise is negative.");
const TIME_FILTERS = [
  ["time_from", "Time from", clock], ["time_to", "Time to", clock],
  ["sunrise_from", "Minutes after sunrise, from", minutes], ["sunrise_to", "Minutes after sunrise, to", minutes],
];
const SUNRISE = "Minutes before sunrise are negative. Sunrise is to the nearest quarter of an hour. Days on which it is not known are left out: it needs the latitude and longitude.";

function pager({ detections: rows, total, newer, newer_before }, query) {
  const to = (before, words) => h("a", { key: words, href: link("detections", { ...query, before }) }, words);
  return (total > rows.length) && h("p.pager", {},
    newer > 0 && to(newer_before, "← Newer"),
    rows.length > 0 && h("span", {}, `${(newer + 1).toLocaleString()} to ${(newer + rows.length).toLocaleString()} of ${total.toLocaleString()}`),
    newer + rows.length < total && to(rows.at(-1).cursor, "Older →"));
}

function whyNone(data, query, fields) {
  if (data.total) return "There are no older ones.";
  if (query.since > query.until) return "From is later than To. Change one of them.";
  if (Number(query.sunrise_from) >= Number(query.sunrise_to)) return "The minutes after sunrise must end later than they begin.";
  return fields.some(([name]) => query[name]) ? noMatch() : "No bird has been named yet. Each will be listed here.";
}

export async function detections({ fleet, station, query }) {
  const [data, choices] = await Promise.all([api("detections", { ...query, limit: PAGE, totals: true }), api("choices")]);
  const fields = [speciesFilter(choices.known), ["since", "From", date], ["until", "To", date], ...sourceFilter(choices, query), confidenceFilter];
  const isSurvey = fleet.surveys.length > 0;
  const found = count(data.total - data.left_out, "detection") + (data.left_out ? `, and ${data.left_out.toLocaleString()} that review has left out` : "");
  const mayReview = isSurvey || (station.name === fleet.own && !station.replay);
  return [
    heading("Detections", `The newest first, in the ${isSurvey ? "site" : "station"}'s own time.`),
    filters(fields),
    filters(TIME_FILTERS),
    Boolean(query.sunrise_from || query.sunrise_to) && h("p.soft", {}, SUNRISE),
    card(found, download("detections", { ...query, before: null }, "detections"),
      pager(data, query), detectionTable(data.detections, whyNone(data, query, [...fields, ...TIME_FILTERS]), { isSurvey, mayReview }), data.detections.length > 0 && pager(data, query)),
  ];
}
