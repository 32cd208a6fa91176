// The stations, or a survey's sites: what is known of them, which one the address names, and the picker.
import { link } from "./address.js";
import { h } from "./draw.js";
import { ServerError, request } from "./server.js";

const PATIENCE_S = 8; // a station that is frozen never answers

export async function askForFleet() {
  const response = await request("api/stations", { signal: AbortSignal.timeout(PATIENCE_S * 1000) });
  return response.json().catch(() => Promise.reject(new ServerError("Songpost's answer broke off.", 0)));
}

/** The survey's analysis that the address names, if this is a survey. */
export function analysisOf(fleet, { station, model }) {
  const named = fleet.surveys.find((each) => (station ? each.stations.includes(station) : each.model === model));
  return named ?? fleet.surveys[0];
}

export function stationOf(fleet, query) {
  const replay = query.replay === "true";
  return fleet.stations.find((each) => each.name === (query.station ?? fleet.own) && each.replay === replay);
}

/** The one to show when the address names none. */
export function firstStation(fleet, query) {
  const analysis = analysisOf(fleet, query);
  const offered = fleet.stations.filter((each) => !analysis || analysis.stations.includes(each.name));
  return offered.find((each) => !each.retired) ?? offered[0];
}

export const placeOf = ({ name, replay }) => ({ station: name, replay, model: null });

/** Groups of [words, parameters of the address], by their title. */
function choices(fleet, offersAll) {
  const choice = (each) => [each.replay ? `${each.name} (replays)` : (each.site ?? each.name), placeOf(each)];
  if (!fleet.surveys.length) {
    const which = (retired) => fleet.stations.filter((each) => each.retired === retired).map(choice);
    return [["Stations", which(false)], ["Retired", which(true)]];
  }
  return fleet.surveys.map(({ model, stations }) => [model, [
    ...(offersAll ? [["All sites", { station: null, model }]] : []),
    ...fleet.stations.filter((each) => stations.includes(each.name)).map(choice),
  ]]);
}

/** Another station keeps the page and its filters, but for those that only the present one has. */
export function picker(fleet, { page, query }, offersAll) {
  const groups = choices(fleet, offersAll).filter(([, options]) => options.length);
  const values = groups.flatMap(([, options]) => options.map(([, place]) => JSON.stringify(place)));
  const station = stationOf(fleet, query);
  const value = JSON.stringify(station ? placeOf(station) : { station: query.station ?? null, model: analysisOf(fleet, query)?.model });
  const isKnown = values.includes(value);
  if (values.length < (isKnown ? 2 : 1)) return null;
  const change = (event) => (location.hash = link(page, { ...query, source: null, before: null, clip: null, ...JSON.parse(event.target.value) }));
  const option = ([words, place]) => h("option", { key: JSON.stringify(place), value: JSON.stringify(place) }, words);
  return h("select", { id: "station", "aria-label": fleet.surveys.length ? "Site" : "Station", value, change },
    !isKnown && h("option", { value, disabled: true }, "Choose…"),
    groups.map(([label, options]) => (groups.length > 1 ? h("optgroup", { key: label, label }, options.map(option)) : options.map(option))));
}
