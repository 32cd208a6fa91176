// A local source's spectrogram and level, as it listens.
import { Component, h } from "./draw.js";
import { card } from "./parts.js";
import { every, request } from "./server.js";

const STATES = { starting: "is starting", down: "is not listening", finished: "has finished" };
const SIGNALS = { silent: "sends only silence", invalid: "sends no sound" };

/** What keeps a source of this station from listening, if anything does. */
export function sourceFault(fleet, station, name) {
  if (fleet.unreachable) return "cannot be reached";
  const { state, signal } = station.health.sources.find((source) => source.name === name);
  return STATES[state] ?? SIGNALS[signal] ?? (station.state === "offline" ? "is not being analysed" : null);
}

export class LivePanel extends Component {
  keepNode = (node) => void (this.node = node);

  componentDidMount() {
    this.gone = new AbortController();
    every(0.5, this.gone.signal, () => this.look().catch(() => this.show({}))); // the top of the page says why
  }

  componentWillUnmount() {
    this.gone.abort();
    URL.revokeObjectURL(this.state.image);
  }

  show({ image, level, share }) {
    const old = this.state.image;
    this.setState({ image, level, share }, () => URL.revokeObjectURL(old));
  }

  async look() {
    const { top, bottom } = this.node.getBoundingClientRect();
    if (this.props.fault) return this.show({});
    if (top > innerHeight || bottom < 0) return;
    const response = await request(`api/live/${encodeURIComponent(this.props.source)}`);
    const image = response.status === 200 && URL.createObjectURL(await response.blob());
    this.show({ image, level: response.headers.get("Level-Dbfs"), share: response.headers.get("Share") });
  }

  render({ source, fault }, { image, level, share }) {
    const meter = h("meter", { min: -80, max: 0, high: -6, optimum: -40, value: level ?? -80, "aria-label": "Level" });
    const aside = h("span", {}, h("small", {}, image ? `${Math.round(level)} dBFS` : "no audio"), " ", meter);
    return card(fault ? `${source} ${fault}` : `Listening on ${source}`, !fault && aside,
      h("div.live", { ref: this.keepNode, hidden: Boolean(fault) },
        image && h("img", { src: image, alt: `Live spectrogram of ${source}`, style: `width: ${share * 100}%` }),
        h("small", { style: "top: .3rem" }, "11 kHz"), h("small", { style: "bottom: .3rem" }, "0")));
  }
}
