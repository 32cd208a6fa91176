// The Review page: verdicts from the keyboard, and the thresholds that follow from them.
import { address, api, bird, card, clipCard, confidenceFilter, download, empty, filters, h, heading, notice, percent, play, speciesFilter, table } from "./parts.js";

export async function review({ query, signal, refresh }) {
  const [{ queue }, { known }, { labels }] = await Promise.all([api("review", { ...query, limit: 12 }), api("species"), api("labels")]);
  const precision = h("div");
  const name = h("input", { name: "relabel", list: "labels", placeholder: "Relabel as…", "aria-label": "Relabel as" });
  const clips = queue.map((row) => {
    const [box, badge] = [h("input", { type: "checkbox", "aria-label": `Select ${row.common_name}` }), h("span.badge", { hidden: true })];
    const node = clipCard(row, bird(row), badge, box);
    node.tabIndex = 0;
    return { row, node, box, badge };
  });
  let at = 0;
  const go = (to) => clips[(at = Math.max(0, Math.min(clips.length - 1, to)))]?.node.focus();
  clips.forEach(({ node }, own) => node.addEventListener("focusin", () => (at = own)));

  async function showPrecision() {
    const apply = (row) => async () => {
      await api("thresholds", {}, { species: row.scientific_name, threshold: row.offered }).then(
        () => notice(`${row.common_name} is now reported from ${row.offered}.`), (error) => notice(error.message));
      showPrecision();
    };
    precision.replaceChildren(table((await api("precision", query)).precision, {
      Species: (row) => bird(row), "Reviewed*": (row) => row.reviewed, Right: (row) => percent(row.precision), Threshold: (row) => row.threshold ?? "not listed",
      "Confirmed that it would keep*": (row) => `${row.confirmed_kept} of ${row.confirmed}`,
      Offer: (row) => (row.threshold === row.offered ? "in force" : h("button.apply", { click: apply(row) }, `Use ${row.offered}`)),
    }, "Review a few clips, and each species' precision appears here."));
  }

  async function judge(verdict) {
    const ticked = clips.filter(({ box }) => box.checked);
    const chosen = ticked.length ? ticked : clips.slice(at, at + 1);
    if (!chosen.length) return;
    if (verdict === "relabelled" && !name.value) return name.focus();
    const relabel = verdict === "relabelled" ? name.value : null;
    const next = clips.indexOf(chosen.at(-1)) + 1;
    if (verdict) go(next); // at once, so that quick keys each reach their own clip
    try {
      await api("review", {}, { items: chosen.map(({ row }) => ({ id: row.id, model_name: row.model_name })), verdict, relabel });
    } catch (error) {
      return notice(error.message);
    }
    for (const { node, box, badge } of chosen) {
      box.checked = false;
      badge.textContent = relabel ?? verdict;
      badge.hidden = !verdict;
      verdict ? (node.dataset.verdict = verdict) : delete node.dataset.verdict;
    }
    name.value = "";
    await showPrecision();
  }

  const toggle = (boxes) => {
    const on = boxes.some((box) => !box.checked);
    boxes.forEach((box) => (box.checked = on));
  };
  const actions = [
    ["c", "Confirm", () => judge("confirmed")], ["x", "Reject", () => judge("rejected")], ["r", "Relabel", () => judge("relabelled")],
    ["u", "Undo", () => judge(null)], ["a", "Select all", () => toggle(clips.map(({ box }) => box))], ["n", "Next clips", refresh],
  ];
  const keys = {
    ...Object.fromEntries(actions.map(([key, , act]) => [key, act])),
    j: () => go(at + 1), ArrowRight: () => go(at + 1), k: () => go(at - 1), ArrowLeft: () => go(at - 1),
    p: () => play(clips[at].row.id), s: () => toggle([clips[at].box]),
  };
  document.addEventListener("keydown", (event) => {
    if (event.target === name && event.key === "Enter") return judge("relabelled");
    if (event.target === name && event.key === "Escape") return go(at);
    if (!clips.length || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select, input:not([type=checkbox])")) return;
    if (!Object.hasOwn(keys, event.key)) return;
    event.preventDefault();
    keys[event.key]();
  }, { signal });

  await showPrecision();
  setTimeout(() => document.activeElement === document.body && go(0));
  const hints = h("small.wide", {}, h("kbd", {}, "j"), " ", h("kbd", {}, "k"), " move · ", h("kbd", {}, "p"), " play · ", h("kbd", {}, "s"), " select");
  return [
    ...heading("Review", "Is it the bird that the model named? Clips are drawn from across the range of confidence."),
    filters([speciesFilter(known), confidenceFilter, ["precision", "Precision wanted", { type: "number", min: 0.05, max: 1, step: 0.05, placeholder: "0.9" }]]),
    card("Clips", download("review", query, "queue"), clips.length
      ? [h("div.controls", {}, actions.map(([key, title, click]) => h("button", { click }, title, " ", h("kbd", {}, key))), name, hints), h("div.clips", {}, clips.map(({ node }) => node))]
      : empty("Nothing to review. New detections bring new clips.")),
    h("datalist", { id: "labels" }, labels.map((label) => h("option", { value: label.common_name }, label.scientific_name))),
    card("Precision and thresholds", h("span", {}, h("a", { href: address("training-set") }, "Download as a training set"), " · ", download("precision", query, "precision")), precision),
  ];
}
