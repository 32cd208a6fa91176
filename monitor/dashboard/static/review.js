// The Review page: verdicts from the keyboard, and the thresholds that follow from them.
import { address } from "./address.js";
import { play, playButton, spectrogram } from "./clips.js";
import { h } from "./draw.js";
import { confidenceFilter, filters, percentage, speciesFilter } from "./filters.js";
import { bird, card, download, empty, heading, percent, table } from "./parts.js";
import { api, inTurn, isSaving } from "./server.js";

export async function review({ query, signal, redraw, refresh }) {
  const [{ queue }, { known }] = await Promise.all([api("review", { ...query, limit: 12 }), api("species")]);
  let { precision } = await api("precision", query);
  let at = 0;
  const ticked = new Set();
  const nameField = () => document.querySelector("[name=relabel]");
  const go = (to) => document.querySelectorAll(".clip")[Math.max(0, Math.min(queue.length - 1, to))]?.focus();
  const save = (path, body, then) => inTurn(async () => {
    await api(path, {}, body);
    then?.();
    ({ precision } = await api("precision", query));
    redraw();
  });

  function judge(verdict) {
    const chosen = ticked.size ? [...ticked] : queue.slice(at, at + 1);
    if (isSaving()) return;
    if (verdict === "relabelled" && !nameField().value) return nameField().focus();
    const relabel = verdict === "relabelled" ? nameField().value : null;
    save("review", { items: chosen.map(({ id, model_name }) => ({ id, model_name })), verdict, relabel }, () => {
      chosen.forEach((row) => (row.verdict = verdict));
      ticked.clear();
      nameField().value = "";
      if (verdict) go(at + 1);
    });
  }

  const toggle = (rows) => {
    const on = rows.some((row) => !ticked.has(row));
    rows.forEach((row) => (on ? ticked.add(row) : ticked.delete(row)));
    redraw();
  };
  const actions = [
    ["c", "Confirm", () => judge("confirmed")], ["x", "Reject", () => judge("rejected")], ["r", "Relabel", () => judge("relabelled")],
    ["u", "Undo", () => judge(null)], ["a", "Select all", () => toggle(queue)], ["n", "Next clips", () => refresh()],
  ];
  const keys = { ...Object.fromEntries(actions.map(([key, , act]) => [key, act])), j: () => go(at + 1), k: () => go(at - 1), p: () => play(queue[at].id), s: () => toggle([queue[at]]) };
  document.addEventListener("keydown", (event) => {
    if (event.target === nameField() && event.key === "Enter") return judge("relabelled");
    if (!queue.length || event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select, input:not([type=checkbox])")) return;
    if (!Object.hasOwn(keys, event.key)) return;
    event.preventDefault();
    keys[event.key]();
  }, { signal });

  const clip = (row, own) => h("figure.clip", { tabindex: 0, "data-verdict": row.verdict, focusin: () => (at = own) }, spectrogram(row),
    h("figcaption", {}, playButton(row), bird(row, row.verdict), h("input", { type: "checkbox", checked: ticked.has(row), change: () => toggle([row]), "aria-label": `Select ${row.common_name}` })));
  const offer = (row) => h("button.apply", { click: () => save("thresholds", { species: row.scientific_name, threshold: row.offered }) }, `Use ${row.offered}`);
  return () => [
    heading("Review", "Is it the bird that the model named? Clips are drawn from across the range of confidence."),
    filters([speciesFilter(known), confidenceFilter, ["precision", "Precision wanted (%)", percentage("90", 1)]]),
    card("Clips", download("review", query, "queue"), queue.length
      ? [h("div.controls", {}, actions.map(([key, title, click]) => h("button", { click }, title, " ", h("kbd", {}, key))), h("input", { name: "relabel", "aria-label": "Relabel as" })), h("div.clips", {}, queue.map(clip))]
      : empty("Nothing to review. New detections bring new clips.")),
    card("Precision and thresholds", h("span", {}, h("a", { href: address("training-set"), download: "" }, "Download as a training set"), " · ", download("precision", query, "precision")),
      table(precision, {
        Species: (row) => bird(row), "Reviewed*": (row) => row.reviewed, Right: (row) => percent(row.precision), Threshold: (row) => row.threshold ?? "not listed",
        Offer: (row) => row.no_offer ?? (row.threshold === row.offered ? "in force" : offer(row)),
      }, "Review a few clips, and each species' precision appears here.")),
  ];
}
