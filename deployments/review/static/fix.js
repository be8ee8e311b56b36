// The Fix panel: the options being edited, their history, their preview, and the render that they start.

import { find, oneAtATime, onClick, press, request, requestJson, root, sleep } from "./common.js";
import { bindControls } from "./controls.js";
import { readStill } from "./media.js";

// Each tool sets the option of its name.
const GESTURES = { point: "click", not_point: "click", box: "box", keep: "box", garbage: "box", position: "move" };
const HINT_TOOLS = ["point", "not_point", "box"]; // these belong to a frame

/** `page` gives the clip, its path, its media and viewer, and `update()`, `setView(view)` and `fail(error)`. */
export class Fixer {
  active = false;
  #page;
  #history = []; // the server's answers, each with options, marks, command and sidecar
  #at = -1;
  #state = null; // ahead of the history while a slider is held
  #edits = Promise.resolve();
  #preview = null;
  #refused = null; // the preview that could not be made
  #prepared = null; // the frame that is ready for hints
  #rendering = false;
  #showControls = bindControls((name, change, final) => this.#editOption(name, change, final));

  constructor(page) {
    this.#page = page;
    onClick("tool", (name) => this.useTool(name === page.viewer.tool?.name ? null : name));
    find("#undo").addEventListener("click", () => this.step(-1));
    find("#redo").addEventListener("click", () => this.step(1));
    find("#render").addEventListener("click", () => this.#render());
    find("#pick").addEventListener("click", () => this.#pickSubject());
    find("#upload").addEventListener("click", () => find("#picture").click());
    find("#picture").addEventListener("change", ({ target }) => this.#upload(target).catch(page.fail));
    for (const field of [find("#backgrounds"), find("#colour")]) {
      field.addEventListener("change", ({ target: { value } }) => this.#editOption("background", () => value, true));
    }
    addEventListener("beforeunload", (event) => this.#edited && !this.#rendering && event.preventDefault());
    this.#edit(() => page.clip.options, true);
  }

  /** The preview of the present frame, even if the options have changed since. */
  get picture() {
    const { media } = this.#page;
    return this.active && !media.playing && this.#preview?.frame === media.frame ? this.#preview : null;
  }

  /** Whether the composite has a layout of its own, so that the source's pixels cannot be marked on it. */
  get placed() {
    const { clip } = this.#page;
    return clip.layoutOptions.some((name) => name in ((this.picture && this.#state?.options) ?? clip.options));
  }

  get marks() {
    const { frame } = this.#page.media;
    return this.active && this.#state ? this.#state.marks.filter((mark) => (mark.frame ?? frame) === frame) : [];
  }

  /** What the picture shows, in a few words. */
  get status() {
    if (!this.active) return "";
    if (this.#page.media.playing) return "As rendered; pause to preview";
    if (this.#refused === this.#wanted) return "No preview of these options";
    if (this.#preview?.key !== this.#wanted) return "Making the preview";
    return this.#unprepared ? "Getting ready for clicks" : "Preview";
  }

  /** Make the preview, unless it is up to date. Then, if a tool needs it, have the frame made ready for hints. */
  refresh = oneAtATime(async () => {
    const { media, path } = this.#page;
    const [frame, key] = [media.frame, this.#wanted];
    if (!this.active || !this.#state || media.playing || this.#refused === key) return;
    try {
      if (this.#preview?.key !== key) {
        const still = await readStill(await request("POST", `${path}/preview/${frame}`, this.#state.options));
        this.#preview?.image.close();
        this.#preview = { ...still, frame, key };
      } else if (this.#unprepared) {
        this.#prepared = await request("POST", `${path}/prepare/${frame}`, this.#state.options).then(() => frame);
      } else {
        return;
      }
    } catch (error) {
      this.#refused = key;
      this.#page.fail(error);
    }
    this.#page.update();
  });

  /** Undo with -1, and redo with 1. */
  step(by) {
    this.#edits = this.#edits.then(() => {
      if (!this.#history[this.#at + by]) return;
      this.#at += by;
      this.#page.fail(null);
      this.#adopt(this.#history[this.#at]);
    });
  }

  useTool(name) {
    const { viewer, media } = this.#page;
    const use = (coordinates, final) => {
      media.video.pause();
      const value = (HINT_TOOLS.includes(name) ? `${media.frame}:` : "") + coordinates.join(",");
      this.#editOption(name, (values = []) => (name === "position" ? value : [...values, value]), final);
    };
    viewer.tool = name && { name, use, gesture: GESTURES[name] };
    if (name === "position") this.#page.setView("composite");
    this.#refused = null;
    press("tool", name);
    this.#page.update();
  }

  get #wanted() {
    return JSON.stringify([this.#page.media.frame, this.#state?.options]);
  }

  get #unprepared() {
    const { viewer, media } = this.#page;
    return HINT_TOOLS.includes(viewer.tool?.name) && this.#prepared !== media.frame;
  }

  get #edited() {
    return !same(this.#state, this.#history[0]);
  }

  #editOption(name, change, final) {
    const ofComposite = name === "background" || this.#page.clip.compositeOptions.includes(name);
    this.#edit((options) => {
      const changed = { ...options, [name]: change(options[name]) };
      // Such an option is of no use without an output that shows it.
      if (ofComposite && changed[name] && !options.outputs?.some((it) => it.startsWith("composite"))) {
        changed.outputs = [...(options.outputs ?? []), this.#page.clip.still ? "composite.png" : "composite.mp4"];
      }
      // A first point would take the place of the automatic choice, so that choice is named beside it.
      if (name === "point" && changed.point.length && !["point", "box", "subject"].some((hint) => options[hint])) {
        changed.subject = this.#page.clip.chosenSubjects;
      }
      return changed;
    }, final);
    if (ofComposite && name !== "position") this.useTool(null);
    if (ofComposite) this.#page.setView("composite");
  }

  /** Edits are applied in turn, once the server has checked them. Only a `final` one can be undone. */
  #edit(change, final) {
    const edit = (this.#edits = this.#edits.then(async () => {
      if (!final && edit !== this.#edits) return; // the slider has moved on
      try {
        const state = await requestJson("POST", `${this.#page.path}/options`, change(this.#state?.options ?? {}));
        if (final && !same(state, this.#history[this.#at])) this.#history.splice(++this.#at, Infinity, state);
        if (this.#state) this.#page.fail(null);
        this.#adopt(state);
      } catch (error) {
        this.#page.fail(error);
        if (this.#state) this.#showControls(this.#state.options);
      }
    }));
  }

  #adopt(state) {
    this.#state = state;
    this.#refused = null;
    this.#showControls(state.options);
    const [list, background] = [find("#backgrounds"), String(state.options.background ?? "")];
    if (![...list.options].some(({ value }) => value === background)) {
      list.add(new Option(background.split(/[/\\]/).pop(), background));
    }
    list.value = background;
    find("#command").textContent = state.command;
    find("#sidecar").textContent = state.sidecar;
    find("#undo").disabled = this.#at < 1;
    find("#redo").disabled = this.#at === this.#history.length - 1;
    find("#render").disabled = this.#rendering || !this.#edited;
    this.#page.update();
  }

  async #upload(input) {
    const [file] = input.files;
    input.value = "";
    const path = `${this.#page.path}/backgrounds?${new URLSearchParams({ name: file.name })}`;
    const { background } = await requestJson("POST", path, file);
    this.#editOption("background", () => background, true);
  }

  async #pickSubject() {
    const { media, path } = this.#page;
    const [dialog, sheet, status] = ["", " img", " [role=status]"].map((part) => find(`#subjects${part}`));
    media.video.pause();
    sheet.hidden = true;
    status.textContent = "Looking for subjects. This takes a few seconds.";
    find("#numbers").replaceChildren();
    dialog.showModal();
    try {
      const shot = await requestJson("POST", `${path}/subjects/${media.frame}`, this.#state.options);
      Object.assign(sheet, { src: shot.sheet, hidden: false });
      status.textContent = shot.count ? "Press the number of each one to keep." : "No subject was found.";
      find("#numbers").replaceChildren(...Array.from({ length: shot.count }, (_, i) => this.#number(shot, i + 1)));
    } catch (error) {
      status.textContent = error.message;
    }
  }

  #number(shot, number) {
    const value = `${shot.first}:${number}`;
    const button = Object.assign(document.createElement("button"), { textContent: number });
    button.ariaPressed = this.#state.options.subject?.includes(value) ?? false;
    button.addEventListener("click", () => {
      const keep = button.ariaPressed !== "true";
      button.ariaPressed = keep;
      this.#editOption("subject", (values = []) => (keep ? [...values, value] : values.filter((it) => it !== value)), true);
    });
    return button;
  }

  async #render() {
    const approved = find("#approve").ariaPressed === "true";
    if (approved && !confirm("This result is approved. Replace it with one that is not?")) return;
    const [bar, link] = find("#run").children;
    find("#render").disabled = this.#rendering = true;
    try {
      await this.#edits;
      const { run } = await requestJson("POST", `${this.#page.path}/render`, this.#state.options);
      link.href = `/runs/flow-run/${run}`;
      for (;;) {
        const { state, percent, text, clip } = await requestJson("GET", `/runs/${run}`);
        [bar.value, link.textContent, find("#run").hidden] = [percent, text, false];
        if (state === "completed") return this.#openResult(clip ?? this.#page.clip.id);
        if (["failed", "crashed", "cancelled"].includes(state)) throw new Error(`The render stopped: ${text}`);
        await sleep(1);
      }
    } catch (error) {
      this.#page.fail(error);
      link.textContent = "The run's log";
      find("#render").disabled = this.#rendering = false;
    }
  }

  #openResult(id) {
    location.replace(`${root}/clips/${id}?frame=${this.#page.media.frame}`);
  }
}

function same(state, other) {
  return JSON.stringify(state?.options) === JSON.stringify(other?.options);
}
