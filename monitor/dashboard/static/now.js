// The Now page: what is being heard, and whether each station is well.
import { link } from "./address.js";
import { dayChart } from "./charts.js";
import { Component, h } from "./draw.js";
import { card, count, dayName, detectionTable, download, heading, lasting, total } from "./parts.js";
import { api, every, request } from "./server.js";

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

class LivePanel extends Component {
  keepNode = (node) => void (this.node = node);

  componentDidMount() {
    this.gone = new AbortController();
    every(0.5, this.gone.signal, () => this.look());
  }

  componentWillUnmount() {
    this.gone.abort();
  }

  async look() {
    const { top, bottom } = this.node.getBoundingClientRect();
    if (top > innerHeight || bottom < 0) return;
    const response = await request(`api/live/${encodeURIComponent(this.props.source)}`);
    const image = response.status === 200 && URL.createObjectURL(await response.blob());
    const old = this.state.image;
    this.setState({ image, level: response.headers.get("Level-Dbfs"), share: response.headers.get("Share") }, () => URL.revokeObjectURL(old));
  }

  render({ source }, { image, level, share }) {
    const meter = h("meter", { min: -80, max: 0, high: -6, optimum: -40, value: level ?? -80, "aria-label": "Level" });
    return card(`Listening on ${source}`, h("span", {}, h("small", {}, image ? `${Math.round(level)} dBFS` : "no audio"), " ", meter),
      h("div.live", { ref: this.keepNode },
        image && h("img", { src: image, alt: `Live spectrogram of ${source}`, style: `width: ${share * 100}%` }),
        h("small", { style: "top: .3rem" }, "11 kHz"), h("small", { style: "bottom: .3rem" }, "0")));
  }
}

function title(day, station) {
  const heard = day.species.length ? `${count(day.species.length, "species", "species")} today at ${station.name}` : `No birds named yet today at ${station.name}`;
  return heading(heard, `${dayName(day.day, { weekday: "long", day: "numeric", month: "long" })} · ${count(total(day.hours, "detections"), "detection")} in ${lasting(total(day.hours, "listened_s"))} of listening`);
}

export async function now({ fleet, station, today, signal, redraw }) {
  let { stations } = fleet;
  let latest, day, newest, dayAt = 0;
  async function askForBirds() {
    ({ detections: latest } = await api("detections", { limit: 10 }));
    if (latest[0]?.id === newest && Date.now() - dayAt < 60e3) return;
    day = await api("day");
    newest = latest[0]?.id;
    dayAt = Date.now();
  }
  await askForBirds();
  every(1, signal, () => askForBirds().then(redraw));
  every(3, signal, async () => {
    ({ stations } = await api("stations"));
    redraw();
  });
  return () => [
    title(day, station),
    station.name === fleet.own && fleet.live.map((source) => h(LivePanel, { key: source, source })),
    h("div.columns", {},
      card("Just heard", h("a", { href: link("detections") }, "All detections"),
        h("div", { "aria-live": "polite" }, detectionTable(latest, "Nothing yet. The next bird will appear here as it sings.", today))),
      h("div", {},
        card("Health", download("stations", {}, "stations"), healthList(stations)),
        card("Today", h("a", { href: link("day") }, "The whole day"), dayChart(day, station.zone, 10)))),
  ];
}
