// The unrolled wall. Of a shell it shows one turn, into which every place is brought.

import { $, list, write } from "./dom.js";

export const BLANK = { welds: [], junctions: [], skipped: [] };

const COLOURS = { dismissed: "#fff", unreviewed: "#ffc400", confirmed: "#c00000" }; // last on top
const MARGIN = 24; // px
const REACH = 28; // px from a finding within which a tap picks it
const CELL = 14; // px
const REDRAW = 200; // ms
const MAX_ZOOM = 256;

const canvas = $("#map");
const pen = canvas.getContext("2d");
const shown = { seams: BLANK, findings: [] };
let setup;
let middle;
let zoom = 1;
let focus = null; // where the map was dragged to; otherwise a zoomed map follows the robot
let view;
let due = false;

const turns = (u) => (setup.turn ? Math.round((u - middle) / setup.turn) * setup.turn : 0);
const inTurn = ([u, v]) => [u - turns(u), v];
const pixel = ([u, v]) => [view.x + u * view.scale, view.y - v * view.scale];

/** The corners of the gate's area, grown by `margin`. Null while the gate enforces none. */
function workArea(margin) {
  if (!shown.fence) return null;
  const [u, v] = [shown.fence.u, shown.fence.v].map(([low, high]) => [low - margin, high + margin]);
  const around = setup.turn && u[1] - u[0] > setup.turn;
  const shift = turns((u[0] + u[1]) / 2);
  const [left, right] = around
    ? [middle - setup.turn / 2, middle + setup.turn / 2]
    : u.map((edge) => edge - shift);
  return [[left, v[0]], [right, v[0]], [right, v[1]], [left, v[1]], [left, v[0]]];
}

function frame(area, width, height) {
  const { seams, pose } = shown;
  const lines = [...seams.welds, ...seams.skipped.map(({ points }) => points)].flat();
  const places = [...(area ?? []), ...[setup.start, pose ?? setup.start, ...lines].map(inTurn)];
  const [u, v] = [0, 1].map((axis) => {
    const [low, high] = [Math.min, Math.max].map((end) =>
      places.reduce((best, place) => end(best, place[axis]), places[0][axis]),
    );
    return { middle: (low + high) / 2, span: Math.max(high - low, 1) };
  });
  const scale = zoom * Math.min((width - 2 * MARGIN) / u.span, (height - 2 * MARGIN) / v.span);
  const centre = focus ?? (zoom > 1 && pose ? inTurn(pose) : [u.middle, v.middle]);
  const [x, y] = [width / 2 - centre[0] * scale, height / 2 + centre[1] * scale];
  return { scale, centre, x, y, width, height };
}

function stroke(points, colour, width, dash = []) {
  pen.beginPath();
  for (const place of points) pen.lineTo(...pixel(place));
  pen.setLineDash(dash);
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke();
}

/** A line that leaves the turn on one side comes back in on the other. */
function strokeAround(points, ...style) {
  for (const shift of new Set(points.map(([u]) => turns(u)))) {
    stroke(points.map(([u, v]) => [u - shift, v]), ...style);
  }
}

function mark(place, shape, fill, degrees = 0) {
  pen.save();
  pen.translate(...pixel(inTurn(place)));
  pen.rotate((-degrees * Math.PI) / 180);
  pen.setLineDash([]);
  Object.assign(pen, { fillStyle: fill, strokeStyle: "#000", lineWidth: 2 });
  pen.fill(shape);
  pen.stroke(shape);
  pen.restore();
}

/** Those in view, less any that one of the same `look` all but covers. There can be thousands. */
function spaced(items, placeOf, look) {
  const cells = new Map();
  for (const item of items) {
    const [x, y] = pixel(inTurn(placeOf(item)));
    if (x < 0 || y < 0 || x > view.width || y > view.height) continue;
    cells.set(`${Math.round(x / CELL)} ${Math.round(y / CELL)} ${item[look]}`, item);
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
  Object.assign(pen, { fillStyle: "#000", font: "bold 14px system-ui" });
  pen.fillRect(8, height - 9, metres * scale, 4);
  pen.fillText(`${+metres.toPrecision(1)} m`, 14 + metres * scale, height - 4);
}

function draw() {
  due = false;
  const { clientWidth: width, clientHeight: height } = canvas;
  if (width <= 2 * MARGIN || height <= 2 * MARGIN) return;
  const { seams, findings, chosen, pose } = shown;
  const [area, fence] = [workArea(0), workArea(shown.fence?.outline)];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  pen.scale(devicePixelRatio, devicePixelRatio);
  view = frame(fence, width, height);
  pen.save();
  if (setup.turn) {
    pen.beginPath();
    pen.rect(pixel([middle - setup.turn / 2, 0])[0] - 2, 0, setup.turn * view.scale + 4, height);
    pen.clip();
  }
  if (area) strokeAround(area, "#0047b3", 2, [3, 4]);
  if (fence) strokeAround(fence, "#0047b3", 3);
  for (const points of seams.welds) strokeAround(points, "#222", 3);
  for (const { points } of seams.skipped) strokeAround(points, "#e65c00", 7, [9, 4]);
  pen.restore();
  for (const { place, kind } of spaced(seams.junctions, ({ place }) => place, "kind")) {
    mark(place, SHAPES.junction, kind === "end" ? "#fff" : "#000");
  }
  mark(setup.start, SHAPES.start, "#fff");
  if (chosen) mark([chosen.u, chosen.v], SHAPES.chosen, "#0000");
  const marked = spaced(findings, ({ u, v }) => [u, v], "state");
  for (const [state, colour] of Object.entries(COLOURS)) {
    for (const { u, v } of marked.filter((each) => each.state === state)) {
      mark([u, v], SHAPES.finding, colour);
    }
  }
  if (pose) mark(pose, SHAPES.robot, "#1a75ff", pose[2]);
  drawScale(view);
}

/** Takes any of seams, findings, chosen, pose and fence. */
export function show(changes = {}) {
  Object.assign(shown, changes);
  if ("seams" in changes) {
    const reasons = new Set(changes.seams.skipped.map(({ reason }) => `Skipped: ${reason}`));
    list("#skipped", [...reasons].slice(0, 3));
  }
  const [u, v] = shown.pose?.map((n) => (Math.round(n * 100) / 100).toFixed(2)) ?? [];
  const place = shown.pose ? `Robot at u ${u} m, v ${v} m` : "No position";
  write("#place", shown.fence ? place : `${place}. No fence`);
  if (!due) setTimeout(draw, REDRAW);
  due = true;
}

function nearestFinding({ offsetX, offsetY }) {
  const away = ({ u, v }) => {
    const [x, y] = pixel(inTurn([u, v]));
    return Math.hypot(x - offsetX, y - offsetY);
  };
  return shown.findings.filter((each) => away(each) < REACH).sort((a, b) => away(a) - away(b))[0];
}

export function start(given, pick) {
  setup = given;
  const u = setup.own_area?.u;
  middle = u && u[1] - u[0] <= setup.turn ? (u[0] + u[1]) / 2 : setup.start[0];
  for (const [button, factor] of [["#zoom-in", 2], ["#zoom-out", 0.5]]) {
    $(button).onclick = () => {
      zoom = Math.max(1, Math.min(zoom * factor, MAX_ZOOM));
      if (zoom === 1) focus = null;
      draw();
    };
  }
  let dragged = 0;
  canvas.onpointerdown = () => (dragged = 0);
  canvas.onpointermove = ({ buttons, movementX: x, movementY: y }) => {
    if (!buttons || zoom === 1 || (dragged += Math.hypot(x, y)) < 10) return;
    focus = [view.centre[0] - x / view.scale, view.centre[1] + y / view.scale];
    draw();
  };
  canvas.onclick = (event) => {
    const finding = dragged < 10 && view && nearestFinding(event);
    if (finding) pick(finding);
  };
  new ResizeObserver(draw).observe(canvas);
}
