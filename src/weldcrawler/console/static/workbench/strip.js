// One weld's strip, which zooms to full resolution. A place on it is [offset, distance], in metres.

import { $, element, setText } from "../dom.js";
import { STATE_COLOURS, unitsOf } from "../review/wording.js";
import { requestPicture } from "../server.js";
import { Layers, MISSED_COLOUR, asText, planeMap } from "./layers.js";
import { markOn } from "./wall_map.js";

const BOX_MARGIN = 0.0015; // m round a finding, so that its box hides none of it
const END_MARGIN = 0.02; // m past each end of a weld that is shown
const EXTRA_ZOOM = 3; // levels past full resolution
const TILE_DELAY = 30; // ms, so that leafing through findings asks for no tiles
const TICK_SPACING = 90; // px at least
const EDITED_SIZE = 50; // px at least, of a flaw that is being edited

export let map;
let run;
let pick;
let tiles; // their geometry, from the server
let weld;
let tileLayer;
let layers;
let ring;
let target; // what was last looked at

export const boundsOf = ({ distance, offset, box: [along, across] }, margin = 0) => [
  [offset - across / 2 - margin, distance - along / 2 - margin],
  [offset + across / 2 + margin, distance + along / 2 + margin],
];

function makeTile({ x, y, z }, done) {
  const tile = element("div");
  const path = run.path(`/tiles/${z}/${x}?weld=${encodeURIComponent(weld.name)}`);
  setTimeout(async () => {
    const src = y === 0 && (await requestPicture(path, () => tile.isConnected));
    if (!src) return done(null, tile);
    const onload = () => {
      URL.revokeObjectURL(src);
      done(null, tile);
    };
    tile.append(element("img", { src, onload, alt: "" }));
  }, TILE_DELAY);
  return tile;
}

function findingBox(finding) {
  const dismissed = finding.state === "dismissed";
  const style = { color: STATE_COLOURS[finding.state], weight: 2, fillOpacity: 0 };
  const box = L.rectangle(boundsOf(finding, BOX_MARGIN), { ...style, dashArray: dismissed && "4" });
  const icon = L.divIcon({ html: asText(finding.id), className: "number", iconSize: 0 });
  const top = [finding.offset + finding.box[1] / 2 + 2 * BOX_MARGIN, finding.distance];
  const number = L.marker(top, { icon, interactive: false, keyboard: false });
  box.on("click", () => pick({ finding: run.finding(finding.id) }));
  return L.layerGroup([box, number]);
}

function missedBand({ span: [start, end], reason }) {
  const half = tiles.width / 2;
  const style = { color: MISSED_COLOUR, weight: 1, fillOpacity: 0.25 };
  const band = L.rectangle(
    [
      [-half, start],
      [half, end],
    ],
    style,
  );
  band.on("add", () => band.bringToBack());
  return band.bindTooltip(asText(`Not inspected: ${reason}`), { sticky: true });
}

/** Writes round distances along the lower edge. */
function drawRuler() {
  const { distance: unit } = unitsOf(run);
  const view = map.getBounds();
  const [low, high] = [view.getWest(), view.getEast()].map((metres) => metres / unit.metres);
  const width = map.getSize().x;
  if (!width) return;
  const least = ((high - low) / width) * TICK_SPACING;
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map((n) => n * decade).find((each) => each >= least);
  const ticks = [];
  for (let n = Math.ceil(low / step); n * step <= high; n++) {
    const tick = element("span", {}, unit.text(n * step * unit.metres));
    tick.style.left = `${((n * step - low) / (high - low)) * 100}%`;
    ticks.push(tick);
  }
  $("#ruler").replaceChildren(...ticks);
}

function create() {
  tiles = run.item("tiles");
  const scale = 1 / (tiles.pixel * 2 ** tiles.finest); // pixels to a metre, at level 0
  const transformation = new L.Transformation(scale, 0, -scale, (scale * tiles.width) / 2);
  const options = { crs: { ...L.CRS.Simple, transformation }, maxZoom: tiles.finest + EXTRA_ZOOM };
  map = planeMap($("#strip"), { ...options, minZoom: -1, doubleClickZoom: false }, () => {
    if (!target.shown) lookAt(target);
    drawRuler();
  });
  $("#strip").append(element("div", { id: "ruler" }));
  map.on("move zoom", drawRuler);
  map.on("moveend", () => weld && markOn(weld, map.getCenter().lng));
  layers = { missed: new Layers(map, missedBand), findings: new Layers(map, findingBox) };
  const style = { color: "#1a75ff", weight: 3, fill: false, interactive: false };
  ring = L.rectangle(
    [
      [0, 0],
      [0, 0],
    ],
    style,
  );
}

function showWeld(given) {
  const isSame = given?.name === weld?.name && String(given?.span) === String(weld?.span);
  weld = given;
  if (isSame) return;
  tileLayer?.remove();
  if (!weld) return;
  const half = tiles.width / 2;
  const bounds = [
    [-half, weld.span[0] - END_MARGIN],
    [half, weld.span[1] + END_MARGIN],
  ];
  const levels = { minZoom: -1, minNativeZoom: 0, maxNativeZoom: tiles.finest };
  tileLayer = L.gridLayer({ tileSize: tiles.pixels, bounds, updateWhenIdle: false, ...levels });
  tileLayer.createTile = makeTile;
  tileLayer.addTo(map);
}

export function show(focus) {
  if (!map) create();
  showWeld(run.item("welds").find(({ name }) => name === focus.weld));
  const [from, to] = weld?.span.map(unitsOf(run).distance.text) ?? [];
  setText("#strip-title", weld ? `${weld.name}, from ${from} to ${to}` : "No weld, so no strip");
  const onWeld = (each) => weld && each.weld === weld.name;
  layers.missed.show(run.overview?.missed.filter(onWeld) ?? []);
  layers.findings.show(run.findings.filter(onWeld));
  const marked = focus.finding ?? focus.missing?.flaw;
  if (marked && onWeld(marked)) ring.setBounds(boundsOf(marked, 2 * BOX_MARGIN)).addTo(map);
  else ring.remove();
  drawRuler();
}

/** Moves to a flaw at the present zoom, or shows a weld from its start. */
export function lookAt(given) {
  const { x: width, y: height } = map.getSize();
  const first = !target?.shown;
  target = { ...given, shown: $("#strip").clientWidth > 0 && width > 0 };
  if (!weld || !target.shown) return;
  const zoomFor = (metres, pixels) => tiles.finest + Math.log2((pixels * tiles.pixel) / metres);
  const zoom = Math.min(
    first ? zoomFor(0.8 * tiles.width, height) : map.getZoom(),
    zoomFor((target.box?.[0] ?? 0) + 0.01, width),
  );
  const halfView = (width / 2) * tiles.pixel * 2 ** (tiles.finest - zoom);
  const start = Math.min(weld.span[0] - END_MARGIN + halfView, (weld.span[0] + weld.span[1]) / 2);
  const isOffScreen = Math.abs(target.offset ?? 0) > 0.6 * halfView * (height / width);
  map.setView([isOffScreen ? target.offset : 0, target.distance ?? start], zoom, {
    animate: false,
  });
}

/** Zooms in on a flaw that is too small on the screen to be edited. */
export function enlarge({ distance, offset, box }) {
  const pixels = (Math.max(...box) / tiles.pixel) * 2 ** (map.getZoom() - tiles.finest);
  const levels = Math.min(Math.log2(EDITED_SIZE / pixels), 2);
  if (levels > 0) map.setView([offset, distance], map.getZoom() + levels, { animate: false });
}

export const zoom = (levels) => map.setZoom(map.getZoom() + levels);
export const pan = (direction) => map.panBy([direction * map.getSize().x * 0.7, 0]);

export function start(given, actions) {
  run = given;
  pick = actions.pick;
}
