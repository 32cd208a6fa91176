// How the stations are. The server judges that; with no answer from it, nothing is known.
import { link } from "./address.js";
import { h } from "./draw.js";
import { placeOf } from "./fleet.js";
import { card, count, download } from "./parts.js";
import { api, inTurn } from "./server.js";

const WORST_FIRST = ["offline", "degraded", "unknown", "ok"];
const MOST_STATIONS = 30;
const MOST_AT_THE_TOP = 3;

const nameLink = (station) => h("a", { href: link("now", placeOf(station)) }, station.name);

function inService(fleet) {
  const unknown = fleet.unreachable && { state: "unknown", findings: ["Not known while this page gets no answer."] };
  const stations = fleet.stations.filter((each) => !each.replay && !each.retired).map((each) => ({ ...each, ...unknown }));
  return stations.sort((one, other) => WORST_FIRST.indexOf(one.state) - WORST_FIRST.indexOf(other.state));
}

/** For the top of the page, so that a phone shows it without scrolling. */
export function troubles(fleet) {
  const troubled = inService(fleet).filter((each) => ["offline", "degraded"].includes(each.state));
  const more = troubled.length - MOST_AT_THE_TOP;
  return troubled.length > 0 && h("div.trouble.stations", {},
    troubled.slice(0, MOST_AT_THE_TOP).map((each) => h("p", { key: each.name }, nameLink(each), `: ${each.findings[0]}`)),
    more > 0 && h("p", {}, `And ${count(more, "other station")}: see Health, below.`));
}

export function healthCard(fleet, refresh) {
  const retiring = (words, { name }, retired) => {
    const click = () => inTurn(() => api("retire", {}, { station: name, retired }).then(() => refresh()));
    return h("button", { click, "aria-label": `${words} ${name}` }, words);
  };
  const stations = inService(fleet);
  const more = stations.length - MOST_STATIONS;
  const retired = fleet.stations.filter((each) => each.retired);
  const mayRetire = (each) => each.name !== fleet.own && !fleet.unreachable && !fleet.broker_problem && ["offline", "unknown"].includes(each.state);
  return card("Health", download("stations", {}, "stations"),
    stations.slice(0, MOST_STATIONS).map((each) =>
      h(`div.station.${each.state}`, { key: each.name }, mayRetire(each) && retiring("Retire", each, true), nameLink(each),
        [...each.findings, ...(each.health?.notes ?? [])].map((line) => h("p", {}, line)))),
    more > 0 && h("p.soft", {}, `And ${more} more, none of them worse off.`),
    retired.length > 0 && h("details", {},
      h("summary", {}, count(retired.length, "retired station")),
      h("p.soft", {}, "Their records stay. One that publishes again comes back by itself."),
      retired.map((each) => h("div.station.unknown", { key: each.name }, retiring("Bring back", each, false), nameLink(each)))));
}
