// Picking another name for some detections. A name that is not on the list takes a step of its own.
import { playButton, spectrogram } from "./clips.js";
import { Component, h } from "./draw.js";
import { count } from "./parts.js";
import { api } from "./server.js";

const MOST_OFFERED = 6;
const plain = (text) => text.normalize("NFD").replace(/\p{M}|['’]/gu, "").replace(/[-_]/g, " ").toLowerCase();

/** Those that have every typed word, the species that were heard here first. */
function matches(labels, heard, typed) {
  const words = plain(typed).split(" ").filter(Boolean);
  const isHeard = (label) => heard.some((row) => row.scientific_name === label.scientific_name);
  const found = labels.filter((label) => words.every((word) => label.words.includes(word)));
  const { here = [], elsewhere = [] } = Object.groupBy(found, (label) => (isHeard(label) ? "here" : "elsewhere"));
  return [...here, ...elsewhere].slice(0, MOST_OFFERED);
}

/** Takes the `rows`, the species `heard` here, `save(name, outcome)`, and `closed`. */
export class Relabel extends Component {
  state = { labels: [], typed: "", scientific: "", common: "" };
  keepDialog = (dialog) => void (this.dialog = dialog);

  async componentDidMount() {
    this.dialog.showModal();
    this.focusField();
    try {
      const { labels } = await api("labels");
      this.setState({ labels: labels.map((label) => ({ ...label, words: plain(`${label.common_name} ${label.scientific_name}`) })) });
    } catch (error) {
      this.setState({ problem: error.message });
    }
  }

  focusField = () => this.dialog.querySelector("input").focus();

  close = () => {
    this.dialog?.close();
    this.props.closed();
  };

  save(name) {
    if (this.isSaving) return;
    this.isSaving = true;
    this.props.save(name, (error) => {
      this.isSaving = false;
      if (error) this.setState({ problem: error.message });
      else this.close();
    });
  }

  submit = (event) => {
    event.preventDefault();
    const { isNew, typed, scientific, common } = this.state;
    const name = isNew ? `${scientific.trim()}_${common.trim()}` : typed.trim();
    if (name) this.save(name);
  };

  /** The arrow keys go from the field through the names on offer. */
  step = (event) => {
    const steps = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!steps) return;
    event.preventDefault();
    const stops = [...this.dialog.querySelectorAll("input, .names button")];
    stops[stops.indexOf(event.target) + steps]?.focus();
  };

  field(name, title, attributes) {
    const input = (event) => this.setState({ [name]: event.target.value, problem: null });
    const marks = this.state.problem && { "aria-invalid": "true", "aria-describedby": "relabel-problem" };
    return h("label", { key: name }, title, h("input", { name, input, autocomplete: "off", spellcheck: false, maxlength: 99, defaultValue: this.state[name], ...attributes, ...marks }));
  }

  offers() {
    const offer = ({ scientific_name, common_name }) =>
      h("button", { key: scientific_name, type: "button", click: () => this.save(scientific_name) }, common_name, " ", h("i", {}, scientific_name));
    return h("div.names", {}, matches(this.state.labels, this.props.heard, this.state.typed).map(offer));
  }

  render({ rows }, { isNew, problem }) {
    const [first] = rows;
    const cancel = (event) => {
      event.preventDefault();
      this.close();
    };
    const switchStep = () => this.setState({ isNew: !isNew, problem: null }, this.focusField);
    return h("dialog.relabel", { ref: this.keepDialog, "aria-labelledby": "relabel-title", cancel, close: this.props.closed, keydown: this.step },
      h("form", { submit: this.submit },
        h("div.head", {}, h("h2", { id: "relabel-title" }, `Relabel ${rows.length > 1 ? count(rows.length, "clip") : first.model_common_name}`), rows.length === 1 && playButton(first)),
        rows.length === 1 && first.clip && spectrogram(first),
        isNew
          ? [this.field("scientific", "Scientific name", { required: true, placeholder: "Strix aluco" }), this.field("common", "Common name", { required: true })]
          : this.field("typed", "The species that you hear", { placeholder: "Type part of a name" }),
        problem && h("p.problem", { id: "relabel-problem", role: "alert" }, problem),
        isNew ? h("p.soft", {}, "It will appear in charts and exports. For a sound that is no bird, cancel and choose No bird.") : this.offers(),
        h("div.buttons", {},
          h("button.primary", {}, isNew ? "Add and relabel" : "Relabel"),
          h("button", { type: "button", click: switchStep }, isNew ? "Back to the list" : "New species…"),
          h("button", { type: "button", click: cancel }, "Cancel"))));
  }
}
