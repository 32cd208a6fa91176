// The address holds all that decides a view: its page, its station and its filters.

export function route() {
  const [page, query] = location.hash.slice(1).split("?");
  return { page: page || "now", query: Object.fromEntries(new URLSearchParams(query)) };
}

function withStation(parameters) {
  const { station, replay, model } = route().query;
  const all = Object.entries({ station, replay, model, ...parameters });
  return new URLSearchParams(all.filter(([, value]) => value));
}

export const link = (page, parameters) => `#${page}?${withStation(parameters)}`;

/** A link that carries the filters which the pages about the past have in common. */
export function linkWithFilters(page, parameters) {
  const { species, source, min_confidence } = route().query;
  return link(page, { species, source, min_confidence, ...parameters });
}

export const address = (path, parameters) => `api/${path}?${withStation(parameters)}`;

/**
 * Changes some parameters of the present view. `replace` adds no step for the Back button, and
 * with `typing` the view waits a moment for more keys.
 */
export function go(changes, { replace = false, typing = false } = {}) {
  const { page, query } = route();
  // Not `history.pushState`, which refuses an address that has a password in it.
  location[replace ? "replace" : "assign"](link(page, { ...query, ...changes }));
  dispatchEvent(new CustomEvent("go", { detail: { typing } }));
}
