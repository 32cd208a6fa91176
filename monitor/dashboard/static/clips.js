// Clips, to see and to hear. The one player is outside the pages, so no redraw stops it.
import { link } from "./address.js";
import { Component, h } from "./draw.js";
import { notice, request } from "./server.js";

const player = document.querySelector("audio");
const clipAddress = (id, kind) => `api/clips/${encodeURIComponent(id)}.${kind}`;
const isPlaying = (id) => player.dataset.id === id && !player.paused && !player.error;

/** Plays a clip from its start, or stops it. */
export function play(id) {
  if (isPlaying(id)) return player.pause();
  player.dataset.id = id;
  player.src = clipAddress(id, "flac");
  player.play().catch((error) => error.name === "AbortError" || explainSilence(id));
}

/** A player or a picture does not say why it failed, so the server is asked. */
const whyNot = (path) => request(path, { cache: "no-store" }).then(() => null, (error) => error.message);
const explainSilence = async (id) => notice((await whyNot(clipAddress(id, "flac"))) ?? "This browser could not play the clip.");

class FollowsPlayer extends Component {
  componentDidMount() {
    this.gone = new AbortController();
    for (const event of ["play", "pause", "emptied", "error"]) player.addEventListener(event, () => this.forceUpdate(), { signal: this.gone.signal });
  }

  componentWillUnmount() {
    this.gone.abort();
  }
}

class PlayButton extends FollowsPlayer {
  render({ row }) {
    const playing = isPlaying(row.id);
    return h("button.play", { type: "button", "data-id": row.id, "aria-label": `Play ${row.common_name}`, "aria-pressed": playing, click: () => play(row.id) }, playing ? "■" : "▶\uFE0E");
  }
}

class Playhead extends FollowsPlayer {
  componentDidUpdate() {
    cancelAnimationFrame(this.frame);
    if (isPlaying(this.props.id)) this.frame = requestAnimationFrame(() => this.forceUpdate());
  }

  render({ id }) {
    return isPlaying(id) && h("span.playhead", { style: `--played: ${player.currentTime / player.duration || 0}` });
  }
}

export const similarLink = (row) => h("a.find-similar", { href: link("similar", { clip: row.id }) }, "Find similar");

/** One that failed says why, and a tap tries it again. */
class Spectrogram extends Component {
  render({ row }, { problem }) {
    const src = clipAddress(row.id, "svg");
    const error = async () => this.setState({ problem: (await whyNot(src)) ?? "The picture did not load. Tap to try again." });
    if (problem) return h("p.spectrogram.gone", { click: () => this.setState({ problem: null }) }, problem);
    return h("div.spectrogram", { click: () => play(row.id) },
      h("img", { loading: "lazy", src, alt: `Spectrogram of ${row.common_name}`, error }),
      h(Playhead, { id: row.id }));
  }
}

export const playButton = (row) => row.clip && h(PlayButton, { row });

/** A detection's clip with axes, a mark on its interval, and a playhead. A tap plays it. */
export const spectrogram = (row) => [h(Spectrogram, { key: row.id, row }), similarLink(row)];
