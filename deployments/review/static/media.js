// One version of a result: its proxy while it plays, and a full-size still of the frame that it rests on.
//
// Both are *pictures*: { image, layout, sizes }. The image holds the source, alpha, foreground and composite as
// panels. `layout` says where each lies, and `sizes` how many pixels it stands for.

import { clamp, oneAtATime, request, requestJson, sleep } from "./common.js";

const REST_SECONDS = 0.15; // on one frame, before its still is fetched

export async function readStill(response) {
  const layout = JSON.parse(response.headers.get("X-Layout"));
  const sizes = Object.fromEntries(Object.entries(layout).map(([layer, box]) => [layer, box.slice(2)]));
  return { image: await createImageBitmap(await response.blob()), layout, sizes };
}

/** It sends "change" when there is something new to show, and "error" with the cause as its detail. */
export class Media extends EventTarget {
  static async open(clipPath, version) {
    const url = (route) => `${clipPath}/${route}${version ? `?version=${version}` : ""}`;
    return new Media(url, await requestJson("GET", url("media")));
  }

  #url;
  #still = null;

  constructor(url, description) {
    super();
    Object.assign(this, description);
    this.#url = url;
    this.frame = this.first;
    this.last = this.first + this.timecodes.length - 1;
    this.prepared = 0; // the share of the proxy that is made
    this.video = Object.assign(document.createElement("video"), { loop: true, playsInline: true, preload: "auto" });
    for (const name of ["loadeddata", "seeked", "play"]) this.video.addEventListener(name, () => this.#changed());
    this.video.addEventListener("pause", () => this.seek(this.frame));
    this.video.addEventListener("error", () => this.#failed(new Error("This browser cannot play the proxy.")));
    this.#followVideo();
  }

  get playing() {
    return !this.video.paused;
  }

  get playable() {
    return this.video.readyState > 0;
  }

  /** Whether the picture is the present frame at full size. */
  get sharp() {
    return !this.playing && this.#still?.frame === this.frame;
  }

  get picture() {
    if (this.sharp || !this.playable) return this.#still;
    if (this.video.readyState < this.video.HAVE_CURRENT_DATA) return null;
    return { image: this.video, layout: this.layout, sizes: this.sizes };
  }

  seek(frame) {
    this.frame = clamp(frame, this.first, this.last);
    const index = this.frame - this.first;
    this.video.currentTime = (this.times[index] + this.times[index + 1]) / 2;
    this.#fetchStill();
    this.#changed();
  }

  /** Have the proxy made, and load it. */
  async prepare() {
    try {
      while (this.last > this.first && this.prepared < 1) {
        this.prepared = (await requestJson("POST", this.#url("proxy"))).done;
        this.#changed();
        if (this.prepared < 1) await sleep(0.5);
      }
      if (this.prepared) {
        this.video.src = document.body.dataset.root + this.#url("proxy");
        this.video.addEventListener("loadedmetadata", () => this.seek(this.frame), { once: true });
      }
    } catch (error) {
      this.#failed(error);
    }
  }

  #fetchStill = oneAtATime(async () => {
    const frame = this.frame;
    if (this.playable) await sleep(REST_SECONDS);
    if (this.playing || this.sharp || frame !== this.frame) return;
    try {
      const still = await readStill(await request("GET", this.#url(`frames/${frame}`)));
      this.#still?.image.close();
      this.#still = { ...still, frame };
      this.#changed();
    } catch (error) {
      this.#failed(error);
    }
  });

  #followVideo() {
    this.video.requestVideoFrameCallback((_, { mediaTime }) => {
      if (this.playing) {
        const index = this.times.findLastIndex((time) => time <= mediaTime + 0.0005);
        this.frame = clamp(this.first + index, this.first, this.last);
      }
      this.#changed();
      this.#followVideo();
    });
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }

  #failed(error) {
    this.dispatchEvent(new CustomEvent("error", { detail: error }));
  }
}
