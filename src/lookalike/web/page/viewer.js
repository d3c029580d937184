// The large picture of the details. A video plays from its frame, and a file's pages can be turned.

import { ask, imageAddress } from "./api.js";
import { fill, h, keyOf } from "./dom.js";
import { Frame } from "./frame.js";
import { button, iconButton } from "./parts.js";
import { momentOf } from "./words.js";

export class Viewer {
  #image;
  #stage;
  #video;
  #play = h("span");
  #turners = {};

  /** `onBox(box)` hears of a drag, and `onFrame(image)` of a turn to another page of the file. */
  constructor(image, { signal, onBox, onFrame }) {
    const pager = h("span.pager");
    const isVideo = image.time !== null && !image.offline;
    this.#image = image;
    this.frame = new Frame(image);
    this.#stage = h("div.stage", {}, this.frame.element);
    this.element = h("div.viewer", {}, this.#stage);
    this.frame.onDrag(this.#stage, onBox, { touch: true });
    if (!image.offline) {
      const src = imageAddress(image, "picture");
      this.frame.outline.before(h("img", { src, alt: image.name, draggable: "false" }));
    }
    if (image.frame !== null || isVideo) {
      this.element.append(h("div.moments", {}, pager, this.#play));
      ask(`images/${image.id}/frames`, { query: { file: image.file }, signal }).then(
        (frames) => fill(pager, this.#pager(frames, onFrame)),
        () => pager.remove(),
      );
    }
    if (isVideo && image.box) this.#offerPlay();
    else if (isVideo) this.#showVideo();
    signal.addEventListener("abort", () => this.#stopVideo());
  }

  /** Comma and full stop turn the pages, as they step through the frames in a video player. */
  onKey(event) {
    this.#turners[keyOf(event)]?.click();
  }

  showStill() {
    if (!this.#video) return;
    this.#stopVideo();
    this.#offerPlay();
  }

  /** Resolves to a file of the moment that the video shows, if it has played on from its frame. */
  async snapshot() {
    const video = this.#video;
    if (!video?.videoWidth || Math.abs(video.currentTime - this.#image.time) < 0.05) return null;
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
    canvas.getContext("2d").drawImage(video, 0, 0);
    return canvas.convertToBlob({ type: "image/jpeg", quality: 0.95 });
  }

  #pager(frames, onFrame) {
    const place = frames.findIndex(({ id }) => id === this.#image.id);
    const unit = this.#image.time === null ? "page" : "frame";
    const turner = (symbol, label, step) =>
      iconButton(symbol, `${label} ${unit}`, () => onFrame(frames[place + step]), {
        disabled: !frames[place + step],
        "data-repeats": true,
      });
    this.#turners = { ",": turner("previous", "Previous", -1), ".": turner("next", "Next", 1) };
    const text = `${momentOf(this.#image)} (${place + 1} of ${frames.length})`;
    return [this.#turners[","], text, this.#turners["."]];
  }

  #offerPlay() {
    const text = `Play from ${momentOf(this.#image)}`;
    fill(
      this.#play,
      button(text, () => this.#showVideo(), { symbol: "play" }),
    );
  }

  /** The frame stays in sight until the browser has shown that it can decode the picture. */
  #showVideo() {
    const video = h("video", {
      src: `${imageAddress(this.#image, "video")}#t=${this.#image.time}`,
      controls: true,
      autoplay: true,
      playsinline: true,
      hidden: true,
    });
    const giveUp = () => {
      if (video !== this.#video) return;
      this.#stopVideo();
      fill(this.#play, "This browser cannot play the video, so this is its frame.");
    };
    video.muted = true;
    video.addEventListener("error", giveUp);
    video.addEventListener("loadeddata", () => {
      if (!video.videoWidth || video !== this.#video) return giveUp();
      [video.hidden, this.frame.element.hidden] = [false, true];
      video.play().catch(() => {}); // Its controls remain.
    });
    this.#stage.append((this.#video = video));
    fill(
      this.#play,
      button("Show the frame", () => this.showStill(), { symbol: "image" }),
    );
  }

  #stopVideo() {
    const video = this.#video;
    this.#video = null;
    this.frame.element.hidden = false;
    video?.remove();
    video?.removeAttribute("src");
    video?.load(); // This lets go of the file.
  }
}
