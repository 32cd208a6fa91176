// Find similar: moments that sound like a clip, to mark right or wrong and to teach a sound from.
import { address, go } from "./address.js";
import { playButton, spectrogram } from "./clips.js";
import { Component, h } from "./draw.js";
import { card, count, download, empty, heading, percent, table, when } from "./parts.js";
import { api, inTurn, request } from "./server.js";

const BATCH = 12;
const MOST_SHOWN = 240;
const TEACHING_S = 600;

const withClip = (row) => ({ ...row, clip: true, common_name: "this moment" });

async function askToTeach(body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await request(address("teach"), { ...post, signal: AbortSignal.timeout(TEACHING_S * 1000) })).json();
}

class SimilarPage extends Component {
  marks = new Map(); // right or wrong by id, until they have been taught

  /** A new search takes the place of what the last teaching brought. */
  adopt({ found }) {
    if (found === this.found) return;
    Object.assign(this, { found, hits: found.hits, sounds: found.sounds, areUnsure: false });
  }

  mark(id, right) {
    if (this.marks.get(id) === right) this.marks.delete(id);
    else this.marks.set(id, right);
    this.setState({ problem: null });
  }

  teach = async (event) => {
    event.preventDefault();
    if (this.state.isTeaching) return;
    const marks = [...this.marks].map(([id, right]) => ({ id, right }));
    const sound = new FormData(event.target).get("sound");
    this.setState({ isTeaching: true, problem: null });
    try {
      const taught = await askToTeach({ sound, marks });
      Object.assign(this, { hits: taught.hits, sounds: taught.sounds, areUnsure: true });
      this.marks.clear();
      this.setState({ isTeaching: false, taught });
    } catch (error) {
      this.setState({ isTeaching: false, problem: error.message });
    }
  };

  forget(sound) {
    if (!confirm(`Forget every mark for “${sound}”?`)) return;
    inTurn(async () => {
      this.sounds = (await api("teach/forget", {}, { sound })).sounds;
      this.forceUpdate();
    });
  }

  hit(row) {
    const mark = this.marks.get(row.id);
    const button = (right, words) => h("button", { "aria-pressed": mark === right, disabled: this.state.isTeaching, click: () => this.mark(row.id, right) }, words);
    return h("figure.clip", { key: row.id, "data-id": row.id, "data-mark": mark === undefined ? null : `${mark}` },
      spectrogram(withClip(row)),
      h("figcaption", {},
        playButton(withClip(row)),
        h("div", {}, row.site, h("small", {}, row.time ? when(row) : `${row.file}, at ${row.offset_s} s`)),
        "similarity" in row && h("span", { title: "Similarity" }, row.similarity.toFixed(2))),
      h("div.marks", {}, button(true, "Right"), button(false, "Wrong")));
  }

  moments(query) {
    const { hits, areUnsure } = this;
    const list = hits.length ? h("div.clips", {}, hits.map((row) => this.hit(row))) : empty("There is no other moment to listen to.");
    if (areUnsure) return card("Judge these next", null, h("p.soft", {}, `The model is least sure whether these are “${this.state.taught.sound}”. Mark them, and teach again.`), list);
    const hasMore = hits.length >= query.limit && query.limit < MOST_SHOWN;
    const more = () => go({ limit: Math.min(query.limit + BATCH, MOST_SHOWN) }, { replace: true });
    return card("Most similar", download("similar", query, "hits"), list, hasMore && h("p", {}, h("button", { click: more }, "Show more")));
  }

  form() {
    const { isTeaching, problem } = this.state;
    const right = [...this.marks.values()].filter(Boolean).length;
    return card("Teach this sound", null,
      h("form.controls", { submit: this.teach },
        h("label", {}, "Its name", h("input", { name: "sound", required: true, maxlength: 200, list: "sounds", autocomplete: "off" })),
        h("datalist", { id: "sounds" }, this.sounds.map(({ sound }) => h("option", { key: sound, value: sound }))),
        h("button.teach", { disabled: isTeaching }, "Teach")),
      h(problem ? "p.trouble" : "p.soft", { role: "status" }, problem ?? (isTeaching ? "Teaching…" : `${count(this.marks.size, "new mark")}, ${right} of them right. Marks are saved when you teach.`)));
  }

  figures() {
    const { taught } = this.state;
    const columns = {
      Sound: (row) => row.label,
      Examples: (row) => row.examples,
      Precision: (row) => percent(row.precision),
      Recall: (row) => percent(row.recall),
      "False alarms": (row) => `${row.false_alarms} of ${row.others}`,
    };
    return card("On recordings that it had not heard", null,
      table(taught.figures.map((row) => ({ ...row, scientific_name: row.label })), columns),
      taught.figures.flatMap((row) => row.advice).map((note) => h("p.soft", {}, `${note}.`)),
      h("p", {}, "To listen for it, give ", h("code", {}, "run"), ", ", h("code", {}, "replay"), " or ", h("code", {}, "survey"), " this as ", h("code", {}, "--model"), ": ", h("code.bundle", {}, taught.bundle)));
  }

  marked() {
    const columns = {
      Sound: (row) => row.sound,
      Marks: (row) => `${row.right} right, ${row.wrong} wrong`,
      "": (row) => h("button", { "aria-label": `Forget ${row.sound}`, click: () => this.forget(row.sound) }, "Forget"),
    };
    return card("Sounds that you have marked", null, table(this.sounds.map((row) => ({ ...row, scientific_name: row.sound })), columns));
  }

  render(props) {
    this.adopt(props);
    const chosen = withClip({ id: props.query.clip });
    return h("div.similar", {},
      heading("Find similar", "Mark each moment right if it holds the sound that you are after. The first is usually your own clip."),
      h("div.columns", {},
        this.form(),
        card("Your clip", playButton(chosen), h("figure.clip", {}, spectrogram(chosen)))),
      this.state.taught && this.figures(),
      this.moments(props.query),
      this.sounds.length > 0 && this.marked());
  }
}

export async function similar({ query: { clip, limit } }) {
  if (!clip) return empty("Choose “Find similar” beside any clip.");
  const query = { clip, limit: Number(limit) || BATCH };
  const found = await api("similar", query).catch((error) => (error.status === 400 || error.status === 404 ? error : Promise.reject(error)));
  if (found instanceof Error) return [heading("Find similar", ""), empty(`${found.message[0].toUpperCase()}${found.message.slice(1)}`)];
  return h(SimilarPage, { query, found });
}
