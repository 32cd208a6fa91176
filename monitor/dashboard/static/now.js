// The Now page: what is being heard, and whether each station is well.
import { link } from "./address.js";
import { h } from "./draw.js";
import { stationOf } from "./fleet.js";
import { healthCard, troubles } from "./health.js";
import { hourByHour } from "./hours.js";
import { LivePanel, sourceFault } from "./live.js";
import { card, clipCard, count, detectedBird, detectionTable, effortInWords, heading, longDay, todayAt } from "./parts.js";
import { api, every } from "./server.js";

const LATEST = 10;
const CHARTED = 10;
const DAY_EVERY_S = 60;

function title(day, station) {
  const heard = day.species.length ? count(day.species.length, "species", "species") : "No birds named yet";
  return heading(`${heard} today at ${station.name}`, `${longDay(day.day)} · ${effortInWords(day.hours)}`);
}

function justHeard(rows, today) {
  const hasSeveralSources = rows.some((row) => row.source !== rows[0].source);
  const caption = (row) => [detectedBird(row), hasSeveralSources && h("small", {}, `${row.source} · `)];
  if (rows.some((row) => row.clip)) return h("div.clips", {}, rows.map((row) => clipCard(row, caption(row))));
  return detectionTable(rows, "Nothing yet. The next bird will appear here as it sings.", { today });
}

export async function now({ fleet, station, query, signal, redraw, refresh }) {
  let latest, day, dayKey;
  async function askForBirds() {
    ({ detections: latest } = await api("detections", { limit: LATEST }));
    const key = `${latest[0]?.id} ${Math.floor(fleet.time_s / DAY_EVERY_S)}`;
    if (key === dayKey) return;
    day = await api("day", { day: todayAt(fleet, station) });
    dayKey = key;
  }
  await askForBirds();
  every(1, signal, () => askForBirds().then(redraw, (error) => error.status === 503 && Promise.reject(error))); // the top of the page tells of the rest
  const sources = station.name === fleet.own && !station.replay ? fleet.live : [];
  return () => [
    troubles(fleet),
    title(day, station),
    sources.map((source) => h(LivePanel, { key: source, source, fault: sourceFault(fleet, stationOf(fleet, query), source) })),
    h("div.columns", {},
      card("Just heard", h("a", { href: link("detections") }, "All detections"), justHeard(latest, day.day)),
      h("div", {},
        healthCard(fleet, refresh),
        card("Today", h("a", { href: link("day", { day: day.day }) }, "The whole day"),
          hourByHour({ ...day, species: day.species.slice(0, CHARTED) }, station.zone, fleet.time_s),
          day.species.length > CHARTED && h("p.soft", {}, `The ${CHARTED} commonest of ${day.species.length} species.`)))),
  ];
}
