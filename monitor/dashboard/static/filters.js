// Filters. Each shows one parameter of the address, and changes it as soon as it holds a right value.
import { go, route } from "./address.js";
import { Component, h } from "./draw.js";

// A change of filter starts a list again.
const FIRST_PAGE = { before: null };

// A kind of field has the `attributes` of its input. `read` turns that input into the parameter,
// or throws what is wrong with it, and `show` turns the parameter into text. One that `keepsPage`
// does not start the list again.

export const text = (attributes) => ({ attributes, read: (input) => input.value.trim() });

/** One that the browser checks by its `attributes`. */
export const checked = (attributes, advice) => ({
  attributes,
  read(input) {
    if (!input.validity.valid) throw new RangeError(advice);
    return input.value;
  },
});

export const date = checked({ type: "date", min: "1901-01-01", max: "2998-12-31" }, "Give a whole date.");
export const year = checked({ type: "number", min: 1901, max: 2998 }, "Give a year, such as 2026.");

/** It is typed as it is shown, from `least` to 100. The address holds it as a share. */
export const percentage = (placeholder, least = 0) => ({
  attributes: { inputmode: "decimal", size: 5, placeholder },
  show: (share) => (Number.isFinite(Number(share)) ? String(Number((share * 100).toFixed(4))) : share),
  read(input) {
    const typed = input.value.trim();
    if (!typed) return "";
    const number = /^\d+([.,]\d*)?\s*%?$/.test(typed) ? parseFloat(typed.replace(",", ".")) : NaN;
    const mayBeShare = number > 0 && number < 1 && !typed.endsWith("%");
    if (mayBeShare || !(number >= least && number <= 100)) throw new RangeError(`Give a percentage from ${least} to 100, such as 80.`);
    return String(Number((number / 100).toFixed(6)));
  },
});

const inAddress = (name) => route().query[name] ?? "";

/** It is written to only when the address changes by other means, so that typing is never undone. */
class Field extends Component {
  keepInput = (input) => void (this.input = input);

  componentDidMount() {
    this.componentDidUpdate();
  }

  componentDidUpdate() {
    const { name, kind, usual = "" } = this.props;
    const value = inAddress(name);
    const isBeingEdited = document.activeElement === this.input || this.state.problem;
    if (value === this.value && isBeingEdited) return;
    this.value = value;
    const shown = value || String(usual);
    this.input.value = shown && kind.show ? kind.show(shown) : shown;
    if (this.state.problem) this.setState({ problem: null });
  }

  typed = () => {
    let value;
    try {
      value = this.props.kind.read(this.input);
    } catch (error) {
      return this.setState({ problem: error.message });
    }
    this.setState({ problem: null });
    if (value === this.value) return;
    this.value = value;
    go({ ...(!this.props.kind.keepsPage && FIRST_PAGE), [this.props.name]: value }, { typing: true, replace: this.hasTyped });
    this.hasTyped = true;
  };

  left = () => {
    this.hasTyped = false;
    if (this.input.validity.badInput) this.typed(); // half a date makes no input event
    else this.forceUpdate();
  };

  render({ name, title, kind }, { problem }) {
    const marks = { "aria-invalid": problem && "true", "aria-describedby": problem && `${name}-problem` };
    return h("div.field", {},
      h("label", {}, title, h("input", { name, autocomplete: "off", ...kind.attributes, ...marks, ref: this.keepInput, input: this.typed, blur: this.left })),
      problem && h("small.problem", { id: `${name}-problem`, role: "alert" }, problem));
  }
}

/** A value in force is always among its choices. */
function Menu({ name, title, kind: choices, usual = "" }) {
  const value = inAddress(name) || String(usual);
  const all = choices.some(([key]) => String(key) === value) ? choices : [...choices, [value, value]];
  const change = (event) => go({ ...FIRST_PAGE, [name]: event.target.value });
  return h("div.field", {}, h("label", {}, title, h("select", { name, value, change }, all.map(([key, words]) => h("option", { key, value: key }, words)))));
}

/** Each is [parameter, title, a kind of field or a list of [value, words], the value if the address has none]. */
export function filters(fields, ...more) {
  const controls = fields.map(([name, title, kind, usual]) => h(Array.isArray(kind) ? Menu : Field, { key: name, name, title, kind, usual }));
  return h("div.controls", {}, controls, ...more);
}

export const speciesFilter = (known, any = "All") => ["species", "Species", [["", any], ...known.map((row) => [row.scientific_name, row.common_name])]];
/** A list with the filter, or an empty one where there is nothing to choose. */
export const sourceFilter = ({ sources }, query) =>
  (query.source || sources.length > 1 ? [["source", "Source", [["", "All"], ...sources.map((name) => [name, name])]]] : []);
export const confidenceFilter = ["min_confidence", "Confidence from (%)", percentage("0")];
