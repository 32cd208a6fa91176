// The verdicts: the words for giving each and for having it, and its key on the Review page.

export const VERDICTS = {
  confirmed: { action: "Confirm", state: "Confirmed", key: "c" },
  rejected: { action: "Not this species", state: "Not this species", key: "x" },
  no_bird: { action: "No bird", state: "No bird", key: "b" },
  relabelled: { action: "Relabel", state: "Relabelled", key: "r" },
  unsure: { action: "Unsure", state: "Unsure", key: "q" },
};

export const verdictInWords = (row) => VERDICTS[row.verdict]?.state.toLowerCase();
