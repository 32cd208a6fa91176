// How often each species was right, the thresholds that follow, and the reviewed clips as a training set.
import { address } from "./address.js";
import { h } from "./draw.js";
import { filters, percentage } from "./filters.js";
import { bird, card, count, download, percent, table } from "./parts.js";

const NO_OFFER = { "too few reviews": "Too few reviews", "precision not reached": "No threshold reaches it" };
const exactly = (share) => `${Number((share * 100).toFixed(2))}%`;

function inForce(row, setThreshold) {
  if (row.threshold === null) return "not reported";
  if (!row.is_own_threshold) return [exactly(row.threshold), h("small", {}, "the usual")];
  return [exactly(row.threshold), h("button.remove", { "aria-label": `Remove the threshold of ${row.common_name}`, click: () => setThreshold(row, null) }, "Remove")];
}

function offer(row, setThreshold) {
  if (row.offered === null) return h("span.soft", {}, NO_OFFER[row.no_offer]);
  const use = h("button.apply", { disabled: row.threshold === null, click: () => setThreshold(row, row.offered) }, `Use ${exactly(row.offered)}`);
  return [
    row.threshold === row.offered ? "In force" : use,
    h("small", {}, `95% interval: ${percent(row.offered_low)} to ${percent(row.offered_high)}`),
    h("small", {}, `Keeps ${row.confirmed_kept} of ${row.confirmed} confirmed`),
  ];
}

export const precisionCard = (query, { precision }, setThreshold) =>
  card("Precision and thresholds", download("precision", query, "precision"),
    filters([["precision", "Precision wanted (%)", { ...percentage("90", 1), keepsPage: true }]]),
    h("div.precision", {}, table(precision, {
      Species: (row) => bird(row),
      Right: (row) => (row.reviewed ? [percent(row.precision), h("small", {}, `${row.confirmed} of ${row.reviewed}`)] : "not reviewed"),
      Threshold: (row) => inForce(row, setThreshold),
      Offer: (row) => offer(row, setThreshold),
    }, "Review a few clips, and each species' precision appears here.")),
    precision.length > 0 && h("p.soft", {}, "These count your verdicts at every confidence, apart from Unsure. An offer needs at least 20."));

export const trainingSetCard = (query, { training_set: { kept, gone } }) =>
  card("Training set", kept > 0 && h("a", { href: address("training-set", query), download: "" }, "Download as a training set"),
    h("p.soft", {}, `${count(kept, "reviewed clip")}, with what was said of every name in them. `,
      gone > 0 && `It lacks ${count(gone, "clip")} that ${gone > 1 ? "are" : "is"} no longer kept. `,
      "A model learns only from those that are confirmed or relabelled, or have no bird."));
