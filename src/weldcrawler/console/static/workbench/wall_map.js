// The wall, unrolled: welds in the colour of their verdict, findings, and what was not inspected.

import { $ } from "../dom.js";
import { STATE_COLOURS } from "../review/wording.js";
import { Layers, MISSED_COLOUR, asText, planeMap } from "./layers.js";

const VERDICT_COLOURS = { accept: "#00662b", reject: "#c00000" };
const MAX_NAMED = 30; // welds whose names are always shown
const MANY = 300; // findings, from which they are drawn small

let run;
let pick;
let map;
let layers;
let ring; // round the place that the strip shows
let fitted = false;
const weldsShown = new Map(); // each weld with how it is drawn, so that it stays the same object

const toLatLng = ([u, v]) => [v, u];
const toLatLngs = (lines) => lines.map((line) => line.map(toLatLng));

function weldLine({ weld, verdict, inFocus }) {
  const colour = VERDICT_COLOURS[verdict] ?? "#444";
  const style = { color: colour, weight: inFocus ? 7 : 3 };
  const line = L.polyline(toLatLngs(weld.lines), style).on("add", () => line.bringToBack());
  const permanent = run.item("welds").length <= MAX_NAMED;
  const { x, y } = L.bounds(weld.lines.flat()).getSize();
  const side =
    x > y ? { direction: "top", offset: [0, -6] } : { direction: "right", offset: [7, 0] };
  line.bindTooltip(asText(weld.name), { permanent, className: "name", ...side });
  return line.on("click", ({ latlng }) =>
    pick({ weld: weld.name, distance: nearest(weld, latlng) }),
  );
}

/** The straight pieces of a weld, each with the distance at which it begins. */
function piecesOf(weld) {
  let [distance] = weld.span;
  return weld.lines.flatMap((line) =>
    line.slice(1).map((point, n) => {
      const [from, to] = [L.point(line[n]), L.point(point)];
      const piece = { from, to, distance };
      distance += from.distanceTo(to);
      return piece;
    }),
  );
}

/** The distance along a weld of its nearest point to a place. */
function nearest(weld, { lng, lat }) {
  const place = L.point(lng, lat);
  const away = ({ from, to }) => L.LineUtil.pointToSegmentDistance(place, from, to);
  const [{ from, to, distance }] = piecesOf(weld).sort((a, b) => away(a) - away(b));
  return distance + from.distanceTo(L.LineUtil.closestPointOnSegment(place, from, to));
}

/** Puts the ring at a distance along a weld, which is where the strip is looking. */
export function markOn(weld, distance) {
  const pieces = piecesOf(weld);
  const { from, to, distance: start } = pieces.findLast((p) => p.distance <= distance) ?? pieces[0];
  const share = Math.min(Math.max((distance - start) / (from.distanceTo(to) || 1), 0), 1);
  const { x, y } = from.add(to.subtract(from).multiplyBy(share));
  ring.setLatLng([y, x]).addTo(map);
}

function mark(finding) {
  const small = run.findings.length > MANY;
  const style = { color: "#000", fillColor: STATE_COLOURS[finding.state], fillOpacity: 1 };
  const size = small ? { radius: 3, weight: 0.5 } : { radius: 6, weight: 1.5 };
  const circle = L.circleMarker(toLatLng(finding.from_datum), { ...style, ...size });
  return circle.on("click", () => pick({ finding: run.finding(finding.id) }));
}

function missedLine({ lines }) {
  const style = { color: MISSED_COLOUR, weight: 7, dashArray: "8 4", lineCap: "butt" };
  return L.polyline(toLatLngs(lines), { ...style, interactive: false });
}

function fit() {
  const places = run.item("welds")?.flatMap(({ lines }) => lines.flat()) ?? [];
  if (fitted || !places.length || !$("#map").clientWidth) return;
  fitted = true;
  map.fitBounds(places.map(toLatLng), { padding: [40, 40], animate: false, maxZoom: 11 });
}

function asShown(weld, focus) {
  const verdict = run.item(`verdict/${weld.name}`)?.verdict;
  const now = {
    weld,
    verdict: verdict in VERDICT_COLOURS && verdict,
    inFocus: weld.name === focus,
  };
  const before = weldsShown.get(weld.name);
  if (!before || Object.keys(now).some((key) => now[key] !== before[key])) {
    weldsShown.set(weld.name, now);
  }
  return weldsShown.get(weld.name);
}

export function show(focus) {
  fit();
  layers.welds.show(run.item("welds").map((weld) => asShown(weld, focus.weld)));
  layers.missed.show(run.overview?.missed ?? []);
  layers.findings.show(run.findings);
}

/** Rings what is in focus, and moves the map there if that is out of view. */
export function reveal(focus) {
  const place = (focus.finding ?? focus.missing)?.from_datum;
  if (place) ring.setLatLng(toLatLng(place)).addTo(map);
  if (fitted && map.hasLayer(ring) && !map.getBounds().contains(ring.getLatLng())) {
    map.panTo(ring.getLatLng(), { animate: false });
  }
}

export function start(given, actions) {
  run = given;
  pick = actions.pick;
  const renderer = L.canvas({ tolerance: 8, padding: 0.3 });
  map = planeMap($("#map"), { crs: L.CRS.Simple, minZoom: -3, maxZoom: 13, renderer }, fit);
  const icon = L.divIcon({ className: "ring", iconSize: 26 });
  ring = L.marker([0, 0], { icon, interactive: false, keyboard: false });
  layers = {
    welds: new Layers(map, weldLine),
    missed: new Layers(map, missedLine),
    findings: new Layers(map, mark),
  };
}
