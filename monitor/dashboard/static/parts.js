// The pieces that every page is made of. Text only ever enters the page as a text node.

export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(key, value);
    else if (value != null && value !== false) node.setAttribute(key, value);
  }
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

export function route() {
  const [page, query] = location.hash.slice(1).split("?");
  return { page: page || "now", query: Object.fromEntries(new URLSearchParams(query)) };
}

function withStation(parameters) {
  const { station, replay } = route().query;
  const all = Object.entries({ station, replay, ...parameters });
  return new URLSearchParams(all.filter(([, value]) => value));
}

export const link = (page, parameters) => `#${page}?${withStation(parameters)}`;
export const address = (path, parameters) => `api/${path}?${withStation(parameters)}`;

export async function api(path, parameters, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const url = new URL(address(path, parameters), location.origin + location.pathname);
  const response = await fetch(url, body ? post : {});
  const content = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(content.error);
  return content;
}

let noticeTimer;
export function notice(text) {
  const bar = document.querySelector("#notice");
  bar.textContent = text;
  bar.hidden = false;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (bar.hidden = true), 5000);
}

/** Calls `work` again and again, never two at once, until the page is left. */
export async function every(seconds, signal, work) {
  while (!signal.aborted) {
    if (!document.hidden) await work().catch(() => signal.aborted || notice("Songpost does not answer, so this page may be out of date."));
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  }
}

export const count = (number, one, many = `${one}s`) => `${number.toLocaleString()} ${number === 1 ? one : many}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const lasting = (seconds) => (seconds < 5400 ? count(Math.round(seconds / 60), "minute") : count(Math.round(seconds / 3600), "hour"));
export const total = (rows, key) => rows.reduce((sum, row) => sum + row[key], 0);
export const dayName = (day, options = { day: "numeric", month: "short" }) =>
  new Date(`${day.slice(0, 10)}T12:00Z`).toLocaleDateString(undefined, { ...options, timeZone: "UTC" });
export const clockTime = (instant, zone) => new Date(instant).toLocaleTimeString("en-GB", { hour: "2-digit", minute: "2-digit", timeZone: zone });

export const card = (title, aside, ...body) => h("section.card", {}, h("div.head", {}, h("h2", {}, title), aside), ...body);
export const download = (path, parameters, list) => h("a", { href: address(path, { ...parameters, csv: list }), download: "" }, "Download CSV");
export const empty = (text) => h("p.empty", {}, h("img", { src: "bird.svg", alt: "", width: 44 }), text);
export const heading = (title, lede) => [h("h1", {}, title), h("p.lede", {}, lede)];
export const sureness = (share) => h("span.sure", {}, h("span", { style: `--share: ${percent(share)}` }), percent(share));

export const bird = (row, badge) =>
  h("div.bird", {}, h("a", { href: link("species", { species: row.scientific_name }) }, row.common_name), badge ? h("span.badge", {}, badge) : null, h("i", {}, row.scientific_name));

/** `columns` maps each title to a function from a row to its cell. A title with "*" is left out on a phone. */
export function table(rows, columns, whenEmpty) {
  if (!rows.length) return empty(whenEmpty);
  const cells = (tag, content) => Object.entries(columns).map(([title, make]) => h(title.endsWith("*") ? `${tag}.wide` : tag, {}, content(title, make)));
  const body = rows.map((row) => h("tr", {}, cells("td", (_, make) => make(row))));
  return h("div.scroll", {}, h("table", {}, h("thead", {}, h("tr", {}, cells("th", (title) => title.replace("*", "")))), h("tbody", {}, body)));
}

/** Filters that live in the page's address. Each is [parameter, title, attributes or choices, present value]. */
export function filters(fields, ...more) {
  const { page, query } = route();
  const controls = fields.map(([name, title, kind, value = query[name] ?? ""]) => {
    const change = (event) => (location.hash = link(page, { ...query, before: null, [name]: event.target.value }));
    const control = Array.isArray(kind)
      ? h("select", { name, change }, kind.map(([key, text]) => h("option", { value: key, selected: key === value }, text)))
      : h("input", { name, change, value, ...kind });
    return h("label", {}, title, control);
  });
  return h("div.controls", {}, controls, ...more);
}
export const speciesFilter = (known, any = "All") => ["species", "Species", [["", any], ...known.map((row) => [row.scientific_name, row.common_name])]];
export const confidenceFilter = ["min_confidence", "Confidence from", { type: "number", min: 0, max: 1, step: 0.05, placeholder: "0" }];

const player = h("audio");
document.body.append(player);
const showPlaying = () => document.querySelectorAll("button.play").forEach((button) => button.setAttribute("aria-pressed", !player.paused && player.dataset.id === button.dataset.id));
for (const event of ["play", "pause", "ended"]) player.addEventListener(event, showPlaying);

export function play(id) {
  if (player.dataset.id === id && !player.paused) return player.pause();
  player.dataset.id = id;
  player.src = `api/clips/${encodeURIComponent(id)}.flac`;
  player.play().catch((error) => error.name === "AbortError" || notice("This clip has made room for newer ones."));
}
export const playButton = (row) => row.clip && h("button.play", { "data-id": row.id, "aria-label": `Play ${row.common_name}`, click: () => play(row.id) }, "▶\uFE0E");

export const when = (row, withDay = true) => h("time", { datetime: row.time }, withDay ? `${dayName(row.time)}, ` : "", row.time.slice(11, 19));

export const clipCard = (row, title, ...more) =>
  h("figure.clip", {},
    h("img", { src: `api/clips/${encodeURIComponent(row.id)}.png`, alt: `Spectrogram of ${row.common_name}`, loading: "lazy" }),
    h("figcaption", {}, playButton(row), h("div", {}, title, h("small", {}, when(row), ` · ${percent(row.confidence)}`)), ...more));

export const detectionTable = (rows, whenEmpty, today) =>
  table(rows, {
    Species: (row) => bird(row, row.verdict), Time: (row) => when(row, !row.time.startsWith(today)), "Source*": (row) => row.source,
    Confidence: (row) => sureness(row.confidence), "": playButton,
  }, whenEmpty);
