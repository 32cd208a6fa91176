// Clips, to see and to hear. The one player is outside the pages, so no redraw stops it.
import { Component, h } from "./draw.js";
import { notice, request } from "./server.js";

const player = document.querySelector("audio");
const clipAddress = (id, kind) => `api/clips/${encodeURIComponent(id)}.${kind}`;
const isPlaying = (id) => player.dataset.id === id && !player.paused && !player.error;

export const stop = () => player.pause();

/** Plays a clip from its start, or stops it. */
export function play(id) {
  if (isPlaying(id)) return stop();
  player.dataset.id = id;
  player.src = clipAddress(id, "flac");
  player.play().catch((error) => error.name === "AbortError" || explainSilence(id));
}

/** The player does not say why it failed, so the server is asked. */
async function explainSilence(id) {
  try {
    await request(clipAddress(id, "flac"), { cache: "no-store" });
    notice("This browser could not play the clip.");
  } catch (error) {
    notice(error.message);
  }
}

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
    return h("button.play", { "data-id": row.id, "aria-label": `Play ${row.common_name}`, "aria-pressed": playing, click: () => play(row.id) }, playing ? "■" : "▶\uFE0E");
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

export const playButton = (row) => row.clip && h(PlayButton, { row });

/** A detection's clip with axes, a mark on its interval, and a playhead. A tap plays it. */
export const spectrogram = (row) =>
  h("div.spectrogram", { key: row.id, click: () => play(row.id) },
    h("img", { loading: "lazy", src: clipAddress(row.id, "svg"), alt: `Spectrogram of ${row.common_name}` }),
    h(Playhead, { id: row.id }));
