// Draws the view that the address names. The screen changes only once the server has answered.
import { link, route } from "./address.js";
import { Fragment, h, render } from "./draw.js";
import { day, detections, season, species } from "./history.js";
import { now } from "./now.js";
import { empty } from "./parts.js";
import { review } from "./review.js";
import { api, pause } from "./server.js";

const PAGES = { now, day, season, species, detections, review };
const BETWEEN_KEYS_S = 0.25;
const RETRY_S = 2;
const [main, menus] = ["main", "#menus"].map((selector) => document.querySelector(selector));
const title = (name) => name[0].toUpperCase() + name.slice(1);

let shown = {}; // `place` is its page and station; `content` is what the page gave
let problem; // why the view that the address names is not the one shown
let wanted; // the `hash` of the latest view asked for, what ends it, and when it is `drawn`

function showMenus(fleet, station, page) {
  const pages = Object.keys(PAGES).filter((name) => name !== "review" || station?.name === fleet.own);
  const change = (event) => {
    const { name, replay } = fleet.stations[event.target.selectedIndex];
    location.hash = link(page, { station: name, replay });
  };
  render([
    h("nav", { "aria-label": "Pages" }, pages.map((name) => h("a", { key: name, href: link(name), "aria-current": name === page ? "page" : null }, title(name)))),
    h("select", { id: "station", "aria-label": "Station", hidden: fleet.stations.length < 2, value: fleet.stations.indexOf(station), change },
      fleet.stations.map((each, value) => h("option", { value }, each.name, each.replay ? " (replays)" : ""))),
  ], menus);
}

function problemInWords() {
  if (shown.content) return h("p.trouble", { role: "alert" }, `${problem.message} What is shown below is out of date.`);
  return empty([problem.message, " ", problem.status === 400 && h("a", { href: link(route().page) }, "Clear the filters")]);
}

function redraw() {
  const { place, content } = shown;
  render([problem && problemInWords(), h(Fragment, { key: place }, typeof content === "function" ? content() : content)], main);
  main.classList.toggle("stale", Boolean(problem));
}

async function load(page, query, signal) {
  const fleet = await api("stations");
  signal.throwIfAborted();
  const named = fleet.stations.find((each) => each.name === (query.station ?? fleet.own) && each.replay === Boolean(query.replay));
  const station = named ?? fleet.stations[0];
  if (station && !named) return location.replace(link(page, { ...query, station: station.name, replay: station.replay }));
  showMenus(fleet, station, page);
  if (!station) throw new Error("No station has been heard from yet. This page will fill as soon as one publishes.");
  const today = new Date().toLocaleDateString("sv", { timeZone: station.zone });
  return PAGES[page]({ fleet, station, query, today, signal, redraw, refresh });
}

async function draw(signal, wait_s) {
  const { page: named, query } = route();
  const page = Object.hasOwn(PAGES, named) ? named : "now";
  const place = JSON.stringify([page, query.station, query.replay]);
  await pause(wait_s);
  if (signal.aborted) return;
  const { content, error } = await load(page, query, signal).then((content) => ({ content }), (error) => ({ error }));
  if (signal.aborted) return;
  const hasMoved = place !== shown.place;
  problem = error;
  if (!error || hasMoved) shown = { place, content };
  redraw();
  if (hasMoved) scrollTo(0, 0);
  main.ariaBusy = null;
  document.title = `${title(page)} · Songpost`;
  if (error) pause(RETRY_S).then(() => signal.aborted || refresh());
}

/** Asks the server for the view again, and resolves once it is drawn. */
function refresh(wait_s = 0) {
  wanted?.leaving.abort();
  const leaving = new AbortController();
  main.ariaBusy = "true";
  wanted = { hash: location.hash, leaving, drawn: draw(leaving.signal, wait_s) };
  return wanted.drawn;
}

/** A download that is asked for while a filter is on its way waits for it, and so matches the screen. */
async function holdDownload(event) {
  const anchor = event.target.closest("a[download]");
  if (!anchor || !main.ariaBusy) return;
  event.preventDefault();
  while (main.ariaBusy) await wanted.drawn;
  if (anchor.isConnected && !problem) anchor.click();
}

main.addEventListener("click", holdDownload);
addEventListener("go", (event) => refresh(event.detail.typing ? BETWEEN_KEYS_S : 0));
addEventListener("hashchange", () => location.hash === wanted.hash || refresh());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => refresh());
refresh();
