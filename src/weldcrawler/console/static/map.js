// The map of the unrolled wall. On a shell it shows one circumference, and wraps places into it.

import { $, setListItems, setText } from "./dom.js";
import { STATE_COLOURS } from "./review/wording.js";

export const BLANK = { welds: [], junctions: [], skipped: [] };

const MARGIN = 24; // px
const TAP_RADIUS = 28; // px from a finding within which a tap picks it
const MARK_CELL = 14; // px; of marks that look alike, one is drawn in each square of this size
const MIN_DRAG = 10; // px; a shorter movement is a tap
const REDRAW_DELAY = 200; // ms
const MAX_ZOOM = 256;

const canvas = $("#map");
const context = canvas.getContext("2d");
const shown = { seams: BLANK, findings: [] };
let setup;
let middleU; // of the circumference that is shown
let zoom = 1;
let focus = null; // where the map was dragged to; otherwise a zoomed map follows the robot
let view;
let redrawPending = false;

/** The whole circumferences to take off `u`, to bring it into the one that is shown. */
function wrapOffset(u) {
  const { circumference } = setup;
  return circumference ? Math.round((u - middleU) / circumference) * circumference : 0;
}

const wrapped = ([u, v]) => [u - wrapOffset(u), v];
const toPixel = ([u, v]) => [view.x + u * view.scale, view.y - v * view.scale];

/** The corners of the gate's area, grown by `margin`. Null while the gate enforces none. */
function workArea(margin) {
  if (!shown.fence) return null;
  const [u, v] = [shown.fence.u, shown.fence.v].map(([low, high]) => [low - margin, high + margin]);
  const around = setup.circumference && u[1] - u[0] > setup.circumference;
  const shift = wrapOffset((u[0] + u[1]) / 2);
  const [left, right] = around
    ? [middleU - setup.circumference / 2, middleU + setup.circumference / 2]
    : u.map((edge) => edge - shift);
  return [[left, v[0]], [right, v[0]], [right, v[1]], [left, v[1]], [left, v[0]]];
}

/** The scale and offset that fit the area, the welds and the robot, with the zoom applied. */
function fitView(area, width, height) {
  const { seams, pose } = shown;
  const lines = [...seams.welds, ...seams.skipped.map(({ points }) => points)].flat();
  const places = [...(area ?? []), ...[setup.start, pose ?? setup.start, ...lines].map(wrapped)];
  const [u, v] = [0, 1].map((axis) => {
    const low = places.reduce((least, place) => Math.min(least, place[axis]), Infinity);
    const high = places.reduce((most, place) => Math.max(most, place[axis]), -Infinity);
    return { middle: (low + high) / 2, span: Math.max(high - low, 1) };
  });
  const scale = zoom * Math.min((width - 2 * MARGIN) / u.span, (height - 2 * MARGIN) / v.span);
  const centre = focus ?? (zoom > 1 && pose ? wrapped(pose) : [u.middle, v.middle]);
  const x = width / 2 - centre[0] * scale;
  const y = height / 2 + centre[1] * scale;
  return { scale, centre, x, y, width, height };
}

function stroke(points, colour, width, dash = []) {
  context.beginPath();
  for (const place of points) context.lineTo(...toPixel(place));
  context.setLineDash(dash);
  Object.assign(context, { strokeStyle: colour, lineWidth: width }).stroke();
}

/** Draws a line that, where it leaves the map on one side, comes back in on the other. */
function strokeWrapped(points, ...style) {
  for (const shift of new Set(points.map(([u]) => wrapOffset(u)))) {
    stroke(points.map(([u, v]) => [u - shift, v]), ...style);
  }
}

function drawMark(place, shape, fill, degrees = 0) {
  context.save();
  context.translate(...toPixel(wrapped(place)));
  context.rotate((-degrees * Math.PI) / 180);
  context.setLineDash([]);
  Object.assign(context, { fillStyle: fill, strokeStyle: "#000", lineWidth: 2 });
  context.fill(shape);
  context.stroke(shape);
  context.restore();
}

/** The items in view, one to a cell for each value of their `key`. There can be thousands. */
function thinned(items, placeOf, key) {
  const cells = new Map();
  for (const item of items) {
    const [x, y] = toPixel(wrapped(placeOf(item)));
    if (x < 0 || y < 0 || x > view.width || y > view.height) continue;
    cells.set(`${Math.round(x / MARK_CELL)} ${Math.round(y / MARK_CELL)} ${item[key]}`, item);
  }
  return [...cells.values()];
}

const disc = (r) => new Path2D(`M${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`);
const SHAPES = {
  junction: disc(3),
  finding: disc(7),
  chosen: disc(14),
  start: new Path2D("M-7-7h14v14h-14z"),
  robot: new Path2D("M17 0L-11 12L-5 0L-11-12z"),
};

function drawScale({ height, scale }) {
  const metres = 10 ** Math.floor(Math.log10(140 / scale));
  Object.assign(context, { fillStyle: "#000", font: "bold 14px system-ui" });
  context.fillRect(8, height - 9, metres * scale, 4);
  context.fillText(`${+metres.toPrecision(1)} m`, 14 + metres * scale, height - 4);
}

function draw() {
  redrawPending = false;
  const { clientWidth: width, clientHeight: height } = canvas;
  if (width <= 2 * MARGIN || height <= 2 * MARGIN) return;
  const { seams, findings, chosen, pose } = shown;
  const area = workArea(0);
  const fence = workArea(shown.fence?.outline);
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  context.scale(devicePixelRatio, devicePixelRatio);
  view = fitView(fence, width, height);
  context.save();
  if (setup.circumference) {
    context.beginPath();
    const [left] = toPixel([middleU - setup.circumference / 2, 0]);
    context.rect(left - 2, 0, setup.circumference * view.scale + 4, height);
    context.clip();
  }
  if (area) strokeWrapped(area, "#0047b3", 2, [3, 4]);
  if (fence) strokeWrapped(fence, "#0047b3", 3);
  for (const points of seams.welds) strokeWrapped(points, "#222", 3);
  for (const { points } of seams.skipped) strokeWrapped(points, "#e65c00", 7, [9, 4]);
  context.restore();
  for (const { place, kind } of thinned(seams.junctions, ({ place }) => place, "kind")) {
    drawMark(place, SHAPES.junction, kind === "end" ? "#fff" : "#000");
  }
  drawMark(setup.start, SHAPES.start, "#fff");
  if (chosen) drawMark(chosen.place, SHAPES.chosen, "#0000");
  const marked = thinned(findings, ({ place }) => place, "state");
  for (const [state, colour] of Object.entries(STATE_COLOURS)) {
    for (const { place } of marked.filter((each) => each.state === state)) {
      drawMark(place, SHAPES.finding, colour);
    }
  }
  if (pose) drawMark(pose, SHAPES.robot, "#1a75ff", pose[2]);
  drawScale(view);
}

/** Redraws the map with changes to any of seams, findings, chosen, pose and fence. */
export function show(changes = {}) {
  Object.assign(shown, changes);
  if ("seams" in changes) {
    const reasons = new Set(changes.seams.skipped.map(({ reason }) => `Skipped: ${reason}`));
    setListItems("#skipped", [...reasons].slice(0, 3));
  }
  const [u, v] = shown.pose?.map((n) => (Math.round(n * 100) / 100).toFixed(2)) ?? [];
  const place = shown.pose ? `Robot at u ${u} m, v ${v} m` : "No position";
  setText("#place", shown.fence ? place : `${place}. No fence`);
  if (!redrawPending) setTimeout(draw, REDRAW_DELAY);
  redrawPending = true;
}

function nearestFinding({ offsetX, offsetY }) {
  const distance = ({ place }) => {
    const [x, y] = toPixel(wrapped(place));
    return Math.hypot(x - offsetX, y - offsetY);
  };
  const near = shown.findings.filter((each) => distance(each) < TAP_RADIUS);
  return near.sort((a, b) => distance(a) - distance(b))[0];
}

/** `pick` is called with a finding that is tapped. */
export function start(given, pick) {
  setup = given;
  const u = setup.own_area?.u;
  middleU = u && u[1] - u[0] <= setup.circumference ? (u[0] + u[1]) / 2 : setup.start[0];
  for (const [button, factor] of [["#zoom-in", 2], ["#zoom-out", 0.5]]) {
    $(button).onclick = () => {
      zoom = Math.max(1, Math.min(zoom * factor, MAX_ZOOM));
      if (zoom === 1) focus = null;
      draw();
    };
  }
  let dragDistance = 0;
  canvas.onpointerdown = () => (dragDistance = 0);
  canvas.onpointermove = ({ buttons, movementX: x, movementY: y }) => {
    if (!buttons || zoom === 1) return;
    dragDistance += Math.hypot(x, y);
    if (dragDistance < MIN_DRAG) return;
    focus = [view.centre[0] - x / view.scale, view.centre[1] + y / view.scale];
    draw();
  };
  canvas.onclick = (event) => {
    const finding = dragDistance < MIN_DRAG && view && nearestFinding(event);
    if (finding) pick(finding);
  };
  new ResizeObserver(draw).observe(canvas);
}
