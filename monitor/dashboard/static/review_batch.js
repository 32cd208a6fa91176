// The detections that Review shows at once, and what a reviewer does to them. Nothing here changes
// until the server has stored it, and then it is shown as the server has it.
import { count, keyOf } from "./parts.js";
import { api, inTurn, isSaving } from "./server.js";
import { VERDICTS } from "./verdicts.js";

// The actions that can be taken back, the latest last. They outlast a batch. Each has its `words`,
// the `keys` of its detections, and `undo`, which gives the server's answer.
const actions = [];

export class Batch {
  ticked = new Set();
  message = actions.length ? `Last: ${actions.at(-1).words}` : "";
  hasFailed = false;

  /** `page` is told when it has `changed`, when the current clip has `moved`, and what was `saved`. */
  constructor({ queue, detections, total, later }, page) {
    Object.assign(this, { total, later, page });
    this.detections = new Map(detections.map((row) => [keyOf(row), row]));
    this.keys = queue.map(keyOf);
    this.current = this.keys[0];
    this.next = later ? queue.at(-1).next : null;
  }

  get rows() {
    return this.keys.map((key) => this.detections.get(key));
  }

  /** What a key acts on: those that are ticked, or else the current one. */
  get chosen() {
    return this.rows.filter((row) => (this.ticked.size ? this.ticked.has(keyOf(row)) : keyOf(row) === this.current));
  }

  get canUndo() {
    return actions.length > 0;
  }

  othersInClip(row) {
    return [...this.detections.values()].filter((other) => other.id === row.id && other.model_name !== row.model_name);
  }

  point(key) {
    this.current = key;
    this.page.changed();
  }

  move(steps, from = this.current) {
    this.current = this.keys[this.keys.indexOf(from) + steps] ?? from;
    this.page.moved();
  }

  /** Ticks them all, unless all are ticked. */
  toggle(keys) {
    const wereAll = keys.every((key) => this.ticked.has(key));
    for (const key of keys) this.ticked[wereAll ? "delete" : "add"](key);
    this.page.changed();
  }

  say(message, hasFailed = false) {
    Object.assign(this, { message, hasFailed });
    this.page.changed();
  }

  #inTurn(change, whenFailed = (error) => this.say(`Not saved: ${error.message}`, true)) {
    inTurn(() => change().then(() => this.page.saved()), whenFailed);
  }

  #show({ detections = [] }) {
    for (const row of detections) this.detections.set(keyOf(row), row);
  }

  async #store(rows, verdict, relabel) {
    const keys = rows.map(keyOf);
    const answer = await api("review", {}, { items: rows.map(({ id, model_name }) => ({ id, model_name })), verdict, relabel });
    this.#show(answer);
    const what = rows.length > 1 ? count(rows.length, "clip") : rows[0].model_common_name;
    const words = `${what}: ${VERDICTS[verdict]?.state.toLowerCase() ?? "verdict cleared"}.`;
    const isRepeat = !answer.undo.length && String(keys) === String(actions.at(-1)?.keys);
    if (!isRepeat) actions.push({ words, keys, undo: async () => (answer.undo.length ? api("review/undo", {}, { items: answer.undo }) : {}) });
    this.say(words);
  }

  /**
   * Judges one `row`, or else what is chosen, and then moves on. A verdict that comes while another is
   * being saved cannot be meant for a clip that has yet to be heard, so it is dropped.
   * `outcome` is called with nothing once it is saved, or with the error.
   */
  judge(verdict, row, relabel, outcome) {
    const rows = row ? [row] : this.chosen;
    if (isSaving() || !rows.length) return outcome?.(new Error("An earlier verdict is still being saved. Try again."));
    const { current } = this;
    this.#inTurn(async () => {
      await this.#store(rows, verdict, relabel);
      outcome?.();
      if (row) return;
      for (const each of rows) this.ticked.delete(keyOf(each));
      if (verdict && this.current === current) this.move(1, keyOf(rows.at(-1)));
    }, outcome);
  }

  /** A `threshold` of null gives the species the usual one again. */
  setThreshold({ scientific_name: species, common_name }, threshold) {
    if (isSaving()) return;
    this.#inTurn(async () => {
      const { before } = await api("thresholds", {}, { species, threshold });
      const words = `${common_name}: threshold ${threshold === null ? "removed" : "set"}.`;
      actions.push({ words, keys: [], undo: () => api("thresholds", {}, { species, threshold: before }) });
      this.say(words);
    });
  }

  /** Detections from an earlier batch come back into view. */
  undo() {
    this.#inTurn(async () => {
      if (!actions.length) return this.say("There is nothing to undo.");
      const { words, keys, undo } = actions.at(-1);
      this.#show(await undo());
      actions.pop();
      this.keys.unshift(...keys.filter((key) => this.detections.has(key) && !this.keys.includes(key)));
      this.say(`Undone: ${words}`);
      if (this.keys.includes(keys[0])) this.move(0, keys[0]);
    });
  }
}
