// A clip's page: joins the media, the viewer and the Fix panel to the buttons and the keyboard.

import { clamp, find, findAll, onClick, press, request, requestJson, showLocalTimes } from "./common.js";
import { Fixer } from "./fix.js";
import { Media } from "./media.js";
import { layerOf, Viewer } from "./viewer.js";

const MOST_DRIFT = 2; // frames by which another version may lag while both play

const clip = JSON.parse(find("#clip").textContent);
const path = `/clips/${clip.id}`;
const viewer = new Viewer(find("canvas"));
const versions = new Map(); // the Media of those that have been compared
let media, fixer, view;

function fail(error) {
  find("#error").textContent = error?.message ?? "";
}

async function open(version) {
  const opened = await Media.open(path, version);
  opened.addEventListener("change", update);
  opened.addEventListener("error", ({ detail }) => fail(detail));
  opened.prepare();
  return opened;
}

/** Show the state of everything. */
function update() {
  const picture = fixer.picture ?? media.picture;
  const marking = viewer.tool && viewer.tool.gesture !== "move";
  const has = (name) =>
    layerOf(name) in (fixer.picture ?? media).layout && !(name === "composite" && marking && fixer.placed);
  const buttons = findAll("[data-view]");
  for (const button of buttons) button.disabled = !has(button.dataset.view);
  const shown = view && has(view) ? view : ["composite", "chequer", "alpha", "source"].find(has);
  press("view", shown);
  press("zoom", viewer.zoom);

  const against = find("#against");
  const left = leftOfWipe(against.value, picture, shown);
  const wipe = find("#wipe");
  wipe.hidden = !against.value;
  wipe.style.left = `${100 * viewer.wipe}%`;
  wipe.ariaValueNow = Math.round(100 * viewer.wipe);
  wipe.firstChild.textContent = against.selectedOptions[0].text.replace("Wipe: ", "");
  const marks = shown === "composite" && fixer.placed ? [] : fixer.marks;
  if (picture && shown) viewer.show({ picture, view: shown }, left?.picture ? left : null, marks);

  const proxy = viewer.zoom && !media.sharp ? "Proxy" : "";
  setText("#showing", fixer.status || (picture || media.playable ? proxy : "Opening the clip"));
  setText("#position", `${media.timecodes[media.frame - media.first]} · frame ${media.frame}`);
  setText("#proxy", media.prepared < 1 ? `Making the proxy, ${Math.floor(100 * media.prepared)}%` : "");
  setText("#play", media.playing ? "Pause" : "Play");
  find("#play").disabled = !media.playable;
  find("#timeline").value = media.frame;
  find("canvas").dataset.shows = fixer.picture ? "preview" : media.sharp ? "still" : "proxy";
  find("canvas").dataset.left = versions.get(against.value)?.sharp ? "still" : "";
  fixer.refresh();
}

/** Only if it differs, or a screen reader would announce it at every frame. */
function setText(selector, text) {
  if (find(selector).textContent !== text) find(selector).textContent = text;
}

function leftOfWipe(against, picture, shown) {
  for (const [number, version] of versions) if (number !== against) version.video?.pause();
  if (against === "source") return { picture, view: "source" };
  if (against === "result") return { picture: media.picture, view: shown };
  const version = versions.get(against);
  if (!(version instanceof Media)) return null;
  const wanted = clamp(media.frame, version.first, version.last);
  const plays = media.playing && version.playable && wanted === media.frame;
  if (plays !== version.playing) plays ? version.video.play().catch(() => {}) : version.video.pause();
  if (Math.abs(version.frame - wanted) > (plays ? MOST_DRIFT : 0) && !version.video.seeking) version.seek(wanted);
  return wanted === media.frame && (plays || !media.playing) ? { picture: version.picture, view: shown } : null;
}

async function wipeAgainst(against) {
  find("#against").value = against;
  update();
  if (!Number(against) || versions.has(against)) return;
  versions.set(against, {}); // so that it is opened only once
  try {
    const version = await open(against);
    version.video.muted = true;
    versions.set(against, version);
    version.seek(media.frame);
  } catch (error) {
    versions.delete(against);
    fail(error);
  }
}

function moveWipe(share) {
  viewer.wipe = clamp(share, 0, 1);
  update();
}

function setView(name) {
  view = name;
  update();
}

function setZoom(zoom) {
  viewer.zoom = zoom;
  update();
}

function goTo(frame) {
  media.video.pause();
  media.seek(frame);
}

function goToDoubt(direction) {
  const frames = findAll("[data-frame]").map((button) => Number(button.dataset.frame));
  const beyond = frames.filter((frame) => (frame - media.frame) * direction > 0);
  if (beyond.length) goTo(direction > 0 ? Math.min(...beyond) : Math.max(...beyond));
}

function togglePlay() {
  if (media.playing) media.video.pause();
  else if (media.playable) media.video.play().catch(() => {}); // a pause may come before it has begun
}

function toggleMute() {
  find("#mute").ariaPressed = media.video.muted = !media.video.muted;
}

function showPanel(name) {
  press("panel", name);
  fixer.active = name === "fix";
  find("#fix").hidden = find("#against [value=result]").hidden = !fixer.active;
  find("#review").hidden = fixer.active;
  if (fixer.active) media.video.pause();
  else if (find("#against").value === "result") find("#against").value = "";
  fixer.useTool(null);
}

async function toggleApproval() {
  const button = find("#approve");
  const method = button.ariaPressed === "true" ? "DELETE" : "PUT";
  const { state } = await requestJson(method, `${path}/approval?${new URLSearchParams({ finished: clip.finished })}`);
  button.ariaPressed = state === "approved";
  button.textContent = state === "approved" ? "Unapprove" : "Approve";
  for (const label of findAll("[data-state]")) label.hidden = label.dataset.state !== state;
}

async function restore(number, button) {
  if (!confirm(`Make version ${number} the result? The present one is kept as an earlier version.`)) return;
  button.disabled = true;
  await request("POST", `${path}/versions/${number}/restore`).then(() => location.reload(), fail);
  button.disabled = false;
}

function onKey(event) {
  const { target, key } = event;
  const typing = target.matches("select, input:not([type=range], [type=checkbox])");
  if (find("dialog[open]") || event.altKey || (typing && !target.matches("select"))) return;
  const by = event.shiftKey ? 10 : 1;
  const arrows = target.id === "wipe" ? (way) => moveWipe(viewer.wipe + way / 50) : (way) => goTo(media.frame + way * by);
  const actions = {
    "[": () => goToDoubt(-1),
    "]": () => goToDoubt(1),
    w: () => wipeAgainst(find("#against").value ? "" : "source"),
    z: () => setZoom((viewer.zoom + 1) % 3),
    m: toggleMute,
    f: () => showPanel(fixer.active ? "review" : "fix"),
    a: () => find("#approve").click(),
    escape: () => fixer.useTool(null),
    ...Object.fromEntries(findAll("[data-view]").map((button, i) => [i + 1, () => button.click()])),
  };
  if (!target.matches("select, .control input")) {
    Object.assign(actions, { arrowleft: () => arrows(-1), arrowright: () => arrows(1) });
  }
  if (!target.matches("button, summary, select, [type=checkbox]")) actions[" "] = togglePlay;
  const undo = key.toLowerCase() === "z" && fixer?.active && (() => fixer.step(event.shiftKey ? 1 : -1));
  const action = event.ctrlKey || event.metaKey ? undo : actions[key.toLowerCase()];
  if (action) {
    event.preventDefault();
    onceOpen(action)();
  }
}

/** `handle`, put off until the clip is open, so that an early click or key is not lost. */
function onceOpen(handle) {
  return (...values) => (fixer ? handle(...values) : started.then(() => fixer && handle(...values)));
}

function bindPlayer() {
  const clicks = {
    view: setView,
    zoom: (zoom) => setZoom(Number(zoom)),
    step: (by) => goTo(media.frame + Number(by)),
    frame: (frame) => goTo(Number(frame)),
    compare: wipeAgainst,
    panel: showPanel,
  };
  for (const [name, handle] of Object.entries(clicks)) onClick(name, onceOpen(handle));
  find("#play").addEventListener("click", togglePlay);
  find("#mute").addEventListener("click", onceOpen(toggleMute));
  find("#timeline").addEventListener("input", onceOpen(({ target }) => goTo(target.valueAsNumber)));
  find("#against").addEventListener("change", onceOpen(({ target }) => wipeAgainst(target.value)));
  const wipe = find("#wipe");
  wipe.addEventListener("pointerdown", (event) => wipe.setPointerCapture(event.pointerId));
  wipe.addEventListener("pointermove", (event) => {
    const stage = wipe.parentElement.getBoundingClientRect();
    if (wipe.hasPointerCapture(event.pointerId)) moveWipe((event.clientX - stage.left) / stage.width);
  });
  document.addEventListener("keydown", onKey);
  // After a click with the pointer, Space should play and not press that button again.
  document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
}

function markDoubts() {
  const share = (frame) => `${(100 * frame) / Math.max(media.last - media.first, 1)}%`;
  for (const mark of findAll(".marks i")) {
    mark.style.left = share(mark.dataset.first - media.first);
    mark.style.width = share(mark.dataset.last - mark.dataset.first);
  }
}

function showNotes() {
  const notes = [...media.notes];
  if (media.colourFrom && media.colourFrom !== "foreground") {
    notes.push(`No foreground was rendered, so over black, white and the chequer the colour is the ${media.colourFrom}'s.`);
  }
  find("#notes").append(...notes.map((textContent) => Object.assign(document.createElement("p"), { textContent })));
}

async function start() {
  media = await open();
  media.video.hidden = true;
  document.body.append(media.video);
  fixer = new Fixer({ clip, path, media, viewer, update, setView, fail });
  markDoubts();
  showNotes();
  const flagged = find("[data-frame]:has(+ .doubt)")?.dataset.frame;
  media.seek(Math.round(new URLSearchParams(location.search).get("frame") ?? flagged) || 0);
}

const started = start().catch((error) => {
  setText("#showing", "");
  fail(error);
});
showLocalTimes();
bindPlayer();
onClick("restore", restore);
find("#approve").addEventListener("click", () => toggleApproval().catch(fail));
