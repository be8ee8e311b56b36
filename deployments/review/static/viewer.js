// Draws pictures on the canvas, with zoom and a wipe, and turns the pointer's moves into the source's pixels.

import { clamp } from "./common.js";

const MARK_COLOURS = { point: "#6fdc8c", keep: "#6fdc8c", box: "#ffffff", not_point: "#ff7a70", garbage: "#ff7a70" };

/** The layer that decides whether a view can be shown, and how large it is. */
export const layerOf = (view) => (["source", "alpha", "composite"].includes(view) ? view : "foreground");

/** A video has no picture while it seeks, and a still none once it has been closed. */
const isReady = (image) => (image instanceof HTMLVideoElement ? !image.seeking : image.width > 0);

export class Viewer {
  zoom = 0; // the screen's pixels for each of the picture's; 0 fits the picture to the canvas
  centre = [0.5, 0.5]; // the part of the picture that is in the middle when it is zoomed
  wipe = 0.5;
  /**
   * What the pointer does in place of panning: { name, gesture, use(coordinates, final) }. A "click" gives a pixel
   * and a "box" two corners. A "move" gives shares of the picture's width and height, for as long as it lasts.
   */
  tool = null;
  #canvas;
  #context;
  #chequer;
  #scene = null;
  #drag = null;

  constructor(canvas) {
    this.#canvas = canvas;
    this.#context = canvas.getContext("2d");
    this.#chequer = this.#context.createPattern(chequerTile(), "repeat");
    new ResizeObserver(() => this.draw()).observe(canvas);
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", (event) => this.#release(event));
    canvas.addEventListener("pointercancel", () => (this.#drag = null));
  }

  /** `main` and `left` are { picture, view }; `left` is what lies left of the wipe, if there is one. */
  show(main, left, marks) {
    this.#scene = { main, left, marks };
    this.draw();
  }

  draw() {
    const canvas = this.#canvas;
    const context = this.#context;
    if (this.tool || this.zoom) canvas.dataset.drag = this.tool ? "mark" : "pan";
    else delete canvas.dataset.drag;
    if (!this.#scene) return;
    const { main, left, marks } = this.#scene;
    if ([main, left].some((side) => side && !isReady(side.picture.image))) return; // the last drawing stays
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    this.#paint(main);
    if (left) {
      const edge = Math.round(this.wipe * canvas.width);
      context.save();
      context.clearRect(0, 0, edge, canvas.height);
      context.beginPath();
      context.rect(0, 0, edge, canvas.height);
      context.clip();
      this.#paint(left);
      context.restore();
    }
    const dragged = this.tool && this.#drag?.to;
    const draft = dragged ? [{ option: this.tool.name, shape: [...this.#drag.from, ...this.#drag.to] }] : [];
    for (const mark of [...marks, ...draft]) this.#mark(mark);
  }

  get #size() {
    const { picture, view } = this.#scene.main;
    return picture.sizes[layerOf(view)];
  }

  /** Where a picture of this size lies on the canvas: left, top, width and height. */
  #place(size) {
    const room = [this.#canvas.width, this.#canvas.height];
    const scale = this.zoom || Math.min(room[0] / size[0], room[1] / size[1]);
    const lengths = size.map((length) => Math.round(length * scale));
    const corner = lengths.map((length, axis) => {
      const spare = room[axis] - length;
      return Math.round(spare >= 0 ? spare / 2 : clamp(room[axis] / 2 - this.centre[axis] * length, spare, 0));
    });
    return [...corner, ...lengths];
  }

  #paint({ picture, view }) {
    const context = this.#context;
    const layer = layerOf(view);
    if (!picture.layout[layer]) return;
    const place = this.#place(picture.sizes[layer]);
    const panel = (name, operation) => {
      context.globalCompositeOperation = operation;
      context.drawImage(picture.image, ...picture.layout[name], ...place);
    };
    const fill = (style, operation) => {
      context.globalCompositeOperation = operation;
      context.fillStyle = style;
      context.fillRect(...place);
    };
    context.imageSmoothingEnabled = !this.zoom || picture.image instanceof HTMLVideoElement;
    context.imageSmoothingQuality = picture.image instanceof HTMLVideoElement ? "low" : "high";
    if (layer === "foreground") {
      // (1 - alpha) * backdrop + the premultiplied foreground
      panel("alpha", "source-over");
      fill("white", "difference");
      fill(view === "chequer" ? this.#chequer : view, "multiply");
      panel("foreground", "lighter");
    } else {
      panel(layer, "source-over");
    }
    context.globalCompositeOperation = "source-over";
  }

  /** A point is a ring, with a plus if it adds. A box has two corners, and a polygon more. */
  #mark({ option, shape }) {
    const context = this.#context;
    const size = this.#size;
    const place = this.#place(size);
    const numbers = shape.flat().map((value, i) => place[i % 2] + (value * place[2 + (i % 2)]) / size[i % 2]);
    const [x, y, x1, y1] = numbers;
    const unit = devicePixelRatio;
    context.beginPath();
    if (numbers.length === 2) {
      context.arc(x, y, 8 * unit, 0, 2 * Math.PI);
      for (const [across, down] of option === "point" ? [[4, 0], [0, 4]] : [[4, 0]]) {
        context.moveTo(x - across * unit, y - down * unit);
        context.lineTo(x + across * unit, y + down * unit);
      }
    } else if (numbers.length === 4) {
      context.rect(x, y, x1 - x, y1 - y);
    } else {
      for (let i = 0; i < numbers.length; i += 2) context.lineTo(numbers[i], numbers[i + 1]);
      context.closePath();
    }
    for (const [style, width] of [["#000a", 3.5], [MARK_COLOURS[option] ?? "#ffffff", 1.5]]) {
      context.strokeStyle = style;
      context.lineWidth = width * unit;
      context.stroke();
    }
  }

  /** The pointer's position in the picture's pixels. It may lie outside the picture. */
  #pixel(event) {
    const size = this.#size;
    const place = this.#place(size);
    const onCanvas = [event.offsetX, event.offsetY].map((value) => value * devicePixelRatio);
    return onCanvas.map((value, axis) => ((value - place[axis]) * size[axis]) / place[2 + axis]);
  }

  #corner(event) {
    return this.#pixel(event).map((value, axis) => Math.round(clamp(value, 0, this.#size[axis])));
  }

  #shares(event) {
    return this.#corner(event).map((value, axis) => Number((value / this.#size[axis]).toFixed(3)));
  }

  #press(event) {
    if (!this.#scene || event.button > 1) return;
    this.#canvas.setPointerCapture(event.pointerId);
    const pans = !this.tool || this.tool.gesture === "click" || event.button === 1;
    this.#drag = { pans, from: this.#corner(event), start: [event.offsetX, event.offsetY], centre: this.centre };
  }

  #move(event) {
    const drag = this.#drag;
    if (!drag) return;
    const moved = [event.offsetX - drag.start[0], event.offsetY - drag.start[1]];
    drag.moved ||= Math.hypot(...moved) > 4;
    if (!drag.moved) return;
    if (drag.pans) {
      const lengths = this.#place(this.#size).slice(2);
      this.centre = [this.#canvas.width, this.#canvas.height].map((room, axis) => {
        const half = Math.min(room / lengths[axis] / 2, 0.5);
        const from = clamp(drag.centre[axis], half, 1 - half);
        return clamp(from - (moved[axis] * devicePixelRatio) / lengths[axis], half, 1 - half);
      });
    } else if (this.tool?.gesture === "move") {
      this.tool.use(this.#shares(event), false);
    } else {
      drag.to = this.#corner(event);
    }
    this.draw();
  }

  #release(event) {
    const drag = this.#drag;
    this.#drag = null;
    if (!drag || !this.tool || event.button) return;
    const pixel = this.#pixel(event).map(Math.floor);
    const inside = pixel.every((value, axis) => value >= 0 && value < this.#size[axis]);
    if (drag.to) this.tool.use([...drag.from, ...drag.to], true);
    else if (this.tool.gesture === "move") this.tool.use(this.#shares(event), true);
    else if (this.tool.gesture === "click" && !drag.moved && inside) this.tool.use(pixel, true);
  }
}

function chequerTile() {
  const side = Math.round(12 * devicePixelRatio);
  const tile = new OffscreenCanvas(2 * side, 2 * side);
  const context = tile.getContext("2d");
  context.fillStyle = "#8c8c8c";
  context.fillRect(0, 0, 2 * side, 2 * side);
  context.fillStyle = "#666666";
  context.fillRect(0, 0, side, side);
  context.fillRect(side, side, side, side);
  return tile;
}
