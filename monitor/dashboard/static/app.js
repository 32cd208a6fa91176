// Chooses the page and the station from the address, and draws it.
import { day, detections, season, species } from "./history.js";
import { now } from "./now.js";
import { api, empty, h, link, route } from "./parts.js";
import { review } from "./review.js";

const PAGES = { now, day, season, species, detections, review };
const [main, nav, chooser] = ["main", "nav", "#station"].map((selector) => document.querySelector(selector));
const title = (name) => name[0].toUpperCase() + name.slice(1);
let leaving;

function showMenus(fleet, station, page) {
  const pages = Object.keys(PAGES).filter((name) => name !== "review" || station?.name === fleet.own);
  if (nav.children.length !== pages.length) nav.replaceChildren(...pages.map((name) => h("a", {}, title(name))));
  pages.forEach((name, at) => Object.assign(nav.children[at], { href: link(name), ariaCurrent: name === page ? "page" : null }));
  chooser.hidden = fleet.stations.length < 2;
  chooser.replaceChildren(...fleet.stations.map((each) => h("option", { selected: each === station }, each.name, each.replay ? " (replays)" : "")));
  chooser.onchange = () => {
    const { name, replay } = fleet.stations[chooser.selectedIndex];
    location.hash = link(page, { station: name, replay });
  };
}

async function refresh() {
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  const { page: wanted, query } = route();
  const page = Object.hasOwn(PAGES, wanted) ? wanted : "now";
  let content;
  try {
    const fleet = await api("stations");
    const named = fleet.stations.find((each) => each.name === (query.station ?? fleet.own) && each.replay === Boolean(query.replay));
    const station = named ?? fleet.stations[0];
    if (station && !named) return location.replace(link(page, { ...query, station: station.name, replay: station.replay }));
    showMenus(fleet, station, page);
    if (!station) throw new Error("No station has been heard from yet. This page will fill as soon as one publishes.");
    const today = new Date().toLocaleDateString("sv", { timeZone: station.zone });
    content = await PAGES[page]({ fleet, station, query, today, signal, refresh });
  } catch (error) {
    content = [empty(error instanceof TypeError ? "Songpost does not answer. Is it running?" : error.message)];
    setTimeout(() => signal.aborted || refresh(), 2000);
  }
  if (signal.aborted) return;
  const focused = document.activeElement.name;
  main.querySelectorAll(".js-plotly-plot").forEach((node) => Plotly.purge(node));
  main.replaceChildren(...content);
  if (focused) document.getElementsByName(focused)[0]?.focus();
  document.title = `${title(page)} · Songpost`;
}

addEventListener("hashchange", refresh);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh);
refresh();
