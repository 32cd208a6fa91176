// Draws the view that the address names. The screen changes only once the server has answered.
import { link, route } from "./address.js";
import { detections } from "./detections.js";
import { Fragment, h, render } from "./draw.js";
import { askForFleet, firstStation, picker, placeOf, stationOf } from "./fleet.js";
import { day, season, species } from "./history.js";
import { now } from "./now.js";
import { empty, todayAt } from "./parts.js";
import { review } from "./review.js";
import { pause } from "./server.js";
import { similar } from "./similar.js";
import { sites } from "./sites.js";

const PAGES = { now, sites, day, season, species, detections, review, similar };
const FOR_ALL_SITES = ["sites", "detections", "review", "similar"];
const BETWEEN_KEYS_S = 0.25;
const RETRY_S = 2;
const FLEET_EVERY_S = 2;
const NO_STATION = "No station has been heard from yet. This page will fill as soon as one publishes to the broker, if this dashboard's user may read its topics.";
const [main, menus] = ["main", "#menus"].map((selector) => document.querySelector(selector));
const title = (name) => name[0].toUpperCase() + name.slice(1);

const fleet = { stations: [], surveys: [] }; // kept up to date; `unreachable` says why it is not
let shown = {}; // `place` is its page and station; `content` is what the page gave
let problem; // why the view that the address names is not the one shown
let wanted; // the `hash` of the latest view asked for, what ends it, and when it is `drawn`

const isSurvey = () => fleet.surveys.length > 0;
const spansAllSites = (page) => isSurvey() && FOR_ALL_SITES.includes(page);

/** The pages that there are for the station in the address, and the one of them that it names. */
function pagesOnOffer() {
  const { page, query } = route();
  const isOwn = fleet.own && (query.station ?? fleet.own) === fleet.own && !query.replay;
  const lacking = isSurvey() ? ["now"] : ["sites", !isOwn && "review"];
  const pages = Object.keys(PAGES).filter((name) => !lacking.includes(name));
  return { pages, page: pages.includes(page) ? page : pages[0], query };
}

function showMenus() {
  const { pages, page, query } = pagesOnOffer();
  render([
    h("nav", { "aria-label": "Pages" }, pages.filter((name) => name !== "similar").map((name) => h("a", { key: name, href: link(name), "aria-current": name === page ? "page" : null }, title(name)))),
    page !== "similar" && (page !== "sites" || fleet.surveys.length > 1) && picker(fleet, { page, query }, spansAllSites(page)),
  ], menus);
}

function warning() {
  const error = problem ?? fleet.unreachable;
  if (error && shown.content) return `${error.message} What is shown below is out of date.`;
  if (fleet.broker_problem && !fleet.unreachable) return `This dashboard gets no news of the stations: ${fleet.broker_problem}. They may well be listening.`;
  return null;
}

function redraw() {
  const { place, content } = shown;
  const words = warning();
  showMenus();
  render([
    words && h("p.trouble", { role: "alert" }, words),
    problem && !content && empty([problem.message, " ", problem.status === 400 && h("a", { href: link(route().page) }, "Clear the filters")]),
    h(Fragment, { key: place }, typeof content === "function" ? content() : content),
  ], main);
  main.classList.toggle("stale", Boolean(problem ?? fleet.unreachable));
}

async function updateFleet() {
  const news = await askForFleet().then((answer) => ({ ...answer, unreachable: null }), (error) => ({ unreachable: error }));
  Object.assign(fleet, news);
}

/** So that every page follows stations that join, and tells when its news stops. */
async function followFleet() {
  for (;;) {
    await pause(FLEET_EVERY_S);
    if (document.hidden) continue;
    await updateFleet();
    if (!main.ariaBusy) redraw();
  }
}

async function load(signal) {
  await updateFleet();
  signal.throwIfAborted();
  if (fleet.unreachable) throw fleet.unreachable;
  if (!fleet.stations.length) throw new Error(NO_STATION);
  const { page, query } = pagesOnOffer();
  const station = stationOf(fleet, query);
  if (query.station && !station) throw new Error(`There is no ${isSurvey() ? "site" : "station"} called “${query.station}” here. Choose one at the top of the page.`);
  if (page === "sites" && station) return moveTo(page, { ...query, station: null, model: station.model });
  if (!station && !spansAllSites(page)) return moveTo(page, { ...query, ...placeOf(firstStation(fleet, query)) });
  return PAGES[page]({ fleet, station, query, today: station && todayAt(fleet, station), signal, redraw, refresh });
}

/** Completes the address. That ends the present load, and starts another. */
function moveTo(page, query) {
  location.replace(link(page, query));
  refresh();
}

async function draw(signal, wait_s) {
  await pause(wait_s);
  if (signal.aborted) return;
  const { content, error } = await load(signal).then((content) => ({ content }), (error) => ({ error }));
  if (signal.aborted) return;
  const { page, query } = pagesOnOffer();
  const place = JSON.stringify([page, query.station, query.replay, query.model, page === "species" && query.species]);
  const hasMoved = place !== shown.place;
  const hasTurnedPage = query.before !== shown.before && !document.activeElement.closest(".controls");
  problem = error;
  if (!error || hasMoved) shown = { place, content, before: query.before };
  redraw();
  if (hasMoved || (hasTurnedPage && !error)) scrollTo(0, 0);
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
refresh();
followFleet();
