// The Review page: clips to judge by key or by tap, and the verdicts that have been given.
import { go, link } from "./address.js";
import { play, playButton, spectrogram } from "./clips.js";
import { Component, h } from "./draw.js";
import { confidenceFilter, filters, speciesFilter } from "./filters.js";
import { bird, card, count, download, empty, heading, keyOf, percent, when } from "./parts.js";
import { Batch } from "./review_batch.js";
import { precisionCard, trainingSetCard } from "./review_precision.js";
import { Relabel } from "./review_relabel.js";
import { api, inTurn, notice } from "./server.js";
import { VERDICTS, verdictInWords } from "./verdicts.js";

const BATCH = 12;
const DOUBLE_TAP_MS = 500;
const DOUBLE_TAP_PX = 24;
const SHOWN = [["", "To review"], ["reviewed", "All reviewed"], ...Object.entries(VERDICTS).map(([verdict, { state }]) => [verdict, state])];
const MOVES = { j: 1, arrowright: 1, k: -1, arrowleft: -1 };

const withKey = (words, key) => [words, " ", h("kbd", { "aria-hidden": "true" }, key)];
const listQuery = ({ precision, ...query }) => ({ ...query, limit: BATCH });
const isOutOfDate = () => Boolean(document.querySelector("main[aria-busy=true], main.stale"));

class ReviewPage extends Component {
  keepNode = (node) => void (this.node = node);
  card = () => this.node?.querySelector(".clip[aria-current=true]");

  // What the batch tells.
  changed = () => this.forceUpdate();
  moved = () => this.forceUpdate(() => this.showCurrent());
  saved = () => this.askForFigures();

  componentDidMount() {
    document.addEventListener("keydown", this.keydown);
    document.addEventListener("keyup", this.keyup);
    this.node.addEventListener("click", this.ignoreSecondTap, { capture: true });
  }

  componentWillUnmount() {
    document.removeEventListener("keydown", this.keydown);
    document.removeEventListener("keyup", this.keyup);
  }

  /** The batch on the screen stays for as long as the address asks for the same list. */
  adopt({ query, list, figures }) {
    if (list === this.list) return;
    Object.assign(this, { list, figures });
    const asked = JSON.stringify(listQuery(query));
    if (asked === this.asked && !this.wantsNext) return;
    this.asked = asked;
    this.batch = new Batch(list, this);
    this.relabelling = null;
    if (this.wantsNext) queueMicrotask(() => this.showCurrent());
    this.wantsNext = false;
  }

  async askForFigures() {
    const asked = (this.figuresAsked = api("precision", this.props.query).catch((error) => notice(error.message)));
    const { list } = this;
    const figures = await asked;
    if (!figures || asked !== this.figuresAsked || list !== this.list) return;
    this.figures = figures;
    this.changed();
  }

  showCurrent() {
    if (this.relabelling) return;
    this.card()?.focus({ preventScroll: true });
    this.card()?.scrollIntoView({ block: "nearest" });
  }

  isCurrentInView() {
    const { top, bottom } = this.card()?.getBoundingClientRect() ?? {};
    return bottom > 0 && top < innerHeight;
  }

  /** Of one `row`, or else of what is chosen. A key never judges a clip that is off the screen. */
  give(verdict, row) {
    if (verdict === "relabelled") {
      this.relabelling = this.batch.keys.length ? { row } : null;
      this.changed();
    } else if (row || this.batch.ticked.size || this.isCurrentInView()) {
      this.batch.judge(verdict, row);
    } else {
      this.showCurrent();
    }
  }

  next = () =>
    inTurn(async () => {
      this.wantsNext = true;
      go({ before: this.batch.next, clip: null });
    });

  actionOf(key) {
    const { batch } = this;
    const verdict = Object.keys(VERDICTS).find((each) => VERDICTS[each].key === key);
    if (verdict) return () => this.give(verdict);
    if (Object.hasOwn(MOVES, key)) return () => batch.move(MOVES[key]);
    return {
      p: () => batch.current && play(batch.detections.get(batch.current).id),
      s: () => batch.current && batch.toggle([batch.current]),
      a: () => batch.toggle(batch.keys),
      u: () => batch.undo(),
      n: this.next,
      delete: () => this.give(null),
    }[key];
  }

  keydown = (event) => {
    const key = event.key?.toLowerCase() ?? "";
    if (event.repeat && key === "enter") return event.preventDefault(); // it would press a button again
    if (event.ctrlKey || event.metaKey || event.altKey || this.relabelling || event.target.matches("input:not([type=checkbox])")) return;
    const isInMenu = event.target.matches("select");
    if (isInMenu && key.length > 1) return;
    if (isInMenu && key !== " ") event.preventDefault(); // a letter would pick another entry
    const action = this.actionOf(key);
    if (!action) return;
    event.preventDefault();
    const isHeld = event.repeat || key === this.lastKey; // not every source of keys marks a repeat
    this.lastKey = key;
    if (!isOutOfDate() && (!isHeld || Object.hasOwn(MOVES, key))) action();
  };

  keyup = () => (this.lastKey = null);

  /** By then another button may lie under the finger. */
  ignoreSecondTap = (event) => {
    const button = event.target.closest("button:not(.play)");
    if (!button || !event.detail) return;
    const last = this.lastTap;
    this.lastTap = { button, x: event.pageX, y: event.pageY, time: event.timeStamp };
    if (!last || event.timeStamp - last.time > DOUBLE_TAP_MS) return;
    if (button !== last.button && Math.hypot(event.pageX - last.x, event.pageY - last.y) > DOUBLE_TAP_PX) return;
    event.preventDefault();
    event.stopPropagation();
  };

  verdictButtons(row) {
    const button = ([verdict, { action, key }]) =>
      h("button", { "data-gives": verdict, "aria-pressed": row && row.verdict === verdict, click: () => this.give(verdict, row) }, withKey(action, key));
    return h("div.verdicts", {}, Object.entries(VERDICTS).map(button));
  }

  clip(row) {
    const { batch } = this;
    const key = keyOf(row);
    const point = () => batch.point(key);
    const named = { scientific_name: row.model_name, common_name: row.model_common_name };
    const others = batch.othersInClip(row).map((other) => `${other.model_common_name} (${verdictInWords(other) ?? "not reviewed"})`);
    const verdict = row.verdict === "relabelled" ? `Relabelled as ${row.common_name}` : VERDICTS[row.verdict]?.state;
    return h("figure.clip", { key, tabindex: -1, "data-id": row.id, "data-verdict": row.verdict, "aria-current": key === batch.current, focusin: point, click: point },
      row.clip ? spectrogram(row) : h("p.spectrogram.gone", {}, "This clip is no longer kept."),
      h("figcaption", {},
        playButton(row),
        h("div", {}, bird(named, null, { year: row.time.slice(0, 4), min_confidence: null }), h("small", {}, when(row), this.list.survey_threshold !== null && ` · ${row.site}`)),
        h("label.tick", {}, h("span", { title: "Confidence" }, percent(row.confidence)), h("input", { type: "checkbox", checked: batch.ticked.has(key), input: () => batch.toggle([key]), "aria-label": `Select ${named.common_name}` }))),
      this.verdictButtons(row),
      h("div.given", {}, h("span", { title: verdict }, verdict ?? "Not reviewed"), verdict && h("button.clear", { click: () => this.give(null, row) }, "Clear")),
      others.length > 0 && h("small.others", {}, `Also named in this clip: ${others.join(", ")}`));
  }

  bar() {
    const { batch } = this;
    const { size } = batch.ticked;
    const again = this.props.query.before ? "Start again" : "Look for more";
    return h("div.bar", {},
      size > 0 && h("div.bulk", { role: "group", "aria-label": "Verdict for the selected clips" }, h("b", {}, `For the ${size} selected:`), this.verdictButtons()),
      h(batch.hasFailed ? "p.said.problem" : "p.said", { role: "status" }, batch.message),
      h("div.buttons", {},
        h("button", { disabled: !batch.canUndo, click: () => batch.undo() }, withKey("Undo", "u")),
        h("button", { disabled: !batch.keys.length, click: () => batch.toggle(batch.keys) }, withKey(size && size === batch.keys.length ? "Select none" : "Select all", "a")),
        h("button", { click: this.next }, withKey(batch.next ? "Next clips" : again, "n"))));
  }

  relabelDialog() {
    const { row } = this.relabelling;
    const closed = () => {
      this.relabelling = null;
      this.changed();
    };
    return h(Relabel, { rows: row ? [row] : this.batch.chosen, heard: this.list.named, save: (name, outcome) => this.batch.judge("relabelled", row, name, outcome), closed });
  }

  clips(query) {
    const { keys, rows, total, later } = this.batch;
    if (!keys.length) return empty(whyEmpty(query, total, this.list.survey_threshold !== null));
    const judged = rows.filter((row) => row.verdict).length;
    const place = query.verdict ? `${count(total, "verdict")} in all, the latest first` : `${judged} of ${keys.length} judged here`;
    const keyHints = h("span.wide", {}, " · ", withKey("previous", "k"), " ", withKey("next", "j"), " ", withKey("play", "p"), " ", withKey("select", "s"));
    return [
      h("p.progress", {}, place, !query.clip && ` · ${later ? `${later.toLocaleString()} more to come` : "these are the last"}`, keyHints),
      h("div.clips", {}, rows.map((row) => this.clip(row))),
    ];
  }

  render(props) {
    this.adopt(props);
    const { query, list } = props;
    return h("div.review", { ref: this.keepNode },
      heading("Review", "Is the named bird in the marked part of the clip?"),
      query.clip
        ? h("p", {}, "This is one clip. ", h("a", { href: link("review") }, "Review the others"))
        : filters([["verdict", "Show", SHOWN], speciesFilter(list.named), [...confidenceFilter, (!query.verdict && list.survey_threshold) || ""]]),
      card("Clips", download("review", listQuery(query), "queue"), this.clips(query)),
      precisionCard(query, this.figures, (row, threshold) => this.batch.setThreshold(row, threshold)),
      trainingSetCard(query, this.figures),
      this.bar(),
      this.relabelling && this.relabelDialog());
  }
}

function whyEmpty(query, total, isSurvey) {
  if (query.clip) return "There is no such clip.";
  if (total) return "This is the end of the list. Start again for those that you passed over.";
  if (isSurvey && !query.verdict) return "No clip is left to review from this confidence up. The survey may have kept lower scores too.";
  if (query.species || query.min_confidence) return "No clip matches these filters.";
  return query.verdict ? "There is no such verdict yet." : "Nothing to review. New detections bring new clips.";
}

export async function review({ query }) {
  const [list, figures] = await Promise.all([api("review", listQuery(query)), api("precision", query)]);
  return () => h(ReviewPage, { query, list, figures });
}
