// The Now page: what is being heard, and whether each station is well.
import { dayChart } from "./charts.js";
import { api, card, count, dayName, detectionTable, download, every, h, heading, lasting, link, total } from "./parts.js";

const SILENT_AFTER_S = 120;
const MOST_STATIONS = 30;

function healthInWords({ status, health }) {
  if (!health) return ["offline", "It has not told of its health yet."];
  const silent_s = (Date.now() - Date.parse(health.time)) / 1000;
  if (status === "offline") return ["offline", `Offline. Its last word was ${lasting(Math.max(silent_s, 0))} ago.`];
  if (silent_s > SILENT_AFTER_S && !health.time_doubtful) return ["offline", `Nothing has come from it for ${lasting(silent_s)}.`];
  if (health.problems.length) return ["degraded", ...health.problems];
  const listening = health.sources.filter((source) => source.state === "listening").length;
  return ["ok", `All is well. Listening to ${count(listening, "source")}, with ${Math.round(health.disk_free_mb / 1000)} GB free.`];
}

function healthList(stations) {
  const order = ["offline", "degraded", "ok"];
  const all = stations.filter((station) => !station.replay).map((station) => [station.name, ...healthInWords(station)]);
  all.sort((a, b) => order.indexOf(a[1]) - order.indexOf(b[1]));
  const shown = all.slice(0, MOST_STATIONS).map(([name, state, ...lines]) =>
    h(`div.station.${state}`, {}, h("a", { href: link("now", { station: name, replay: null }) }, name), lines.map((line) => h("p", {}, line))));
  return [...shown, all.length > shown.length ? h("p.soft", {}, `And ${all.length - shown.length} more, none of them worse off.`) : ""];
}

function livePanel(source, signal) {
  const image = h("img", { alt: `Live spectrogram of ${source}`, hidden: true });
  const meter = h("meter", { min: -80, max: 0, high: -6, optimum: -40, value: -80, "aria-label": "Level" });
  const level = h("small");
  const scale = [h("small", { style: "top: .3rem" }, "11 kHz"), h("small", { style: "bottom: .3rem" }, "0")];
  const panel = card(`Listening on ${source}`, h("span", {}, level, " ", meter), h("div.live", {}, image, scale));
  every(0.5, signal, async () => {
    const { top, bottom } = panel.getBoundingClientRect();
    if (top > innerHeight || bottom < 0) return;
    const response = await fetch(new URL(`api/live/${encodeURIComponent(source)}`, location.origin + location.pathname));
    image.hidden = response.status !== 200;
    meter.value = response.headers.get("Level-Dbfs") ?? -80;
    level.textContent = image.hidden ? "no audio" : `${Math.round(response.headers.get("Level-Dbfs"))} dBFS`;
    if (image.hidden) return;
    const old = image.src;
    image.src = URL.createObjectURL(await response.blob());
    image.style.width = `${response.headers.get("Share") * 100}%`;
    URL.revokeObjectURL(old);
  });
  return panel;
}

/** Replaces a node's content only when its data has changed, so that focus and selection stay. */
function updater(node, render) {
  let shown;
  return (data) => {
    const text = JSON.stringify(data);
    if (text === shown) return;
    node.querySelectorAll(".js-plotly-plot").forEach((old) => Plotly.purge(old));
    node.replaceChildren(...[render(data)].flat());
    shown = text;
  };
}

export function now({ fleet, station, today, signal }) {
  const [title, latest, health, hours] = [h("div"), h("div", { "aria-live": "polite" }), h("div"), h("div")];
  const showLatest = updater(latest, (rows) => detectionTable(rows, "Nothing yet. The next bird will appear here as it sings.", today));
  const showHours = updater(hours, (day) => dayChart(day, station.zone, 10));
  let newest, dayAt = 0;
  every(1, signal, async () => {
    const { detections } = await api("detections", { limit: 10 });
    showLatest(detections);
    if (detections[0]?.id === newest && Date.now() - dayAt < 60e3) return;
    [newest, dayAt] = [detections[0]?.id, Date.now()];
    const day = await api("day");
    const heard = day.species.length ? `${count(day.species.length, "species", "species")} today at ${station.name}` : `No birds named yet today at ${station.name}`;
    title.replaceChildren(...heading(heard, `${dayName(day.day, { weekday: "long", day: "numeric", month: "long" })} · ${count(total(day.hours, "detections"), "detection")} in ${lasting(total(day.hours, "listened_s"))} of listening`));
    showHours(day);
  });
  const showHealth = updater(health, ([stations]) => healthList(stations));
  every(3, signal, async () => showHealth([(await api("stations")).stations]));
  return [
    title,
    ...(station.name === fleet.own ? fleet.live.map((source) => livePanel(source, signal)) : []),
    h("div.columns", {},
      card("Just heard", h("a", { href: link("detections") }, "All detections"), latest),
      h("div", {}, card("Health", download("stations", {}, "stations"), health), card("Today", h("a", { href: link("day") }, "The whole day"), hours))),
  ];
}
