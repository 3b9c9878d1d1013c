// Handles on the strip, to drag a box round a flaw or a cut through one.

import { boundsOf } from "./strip.js";

const STYLE = { color: "#1a75ff", weight: 2, fill: false, interactive: false, className: "edited" };
const LEAST_SIZE = 0.0002; // m

/** A marker to drag. Its anchor is outside what it moves, so that a finger hides none of that. */
function handle(iconAnchor, onDrag) {
  const icon = L.divIcon({ className: "handle", iconSize: 32, iconAnchor });
  const marker = L.marker([0, 0], { icon, draggable: true, keyboard: false });
  return marker.on("drag", ({ latlng }) => onDrag(latlng));
}

/** A box with a handle at two corners. A tap on the strip moves it there. */
export class BoxEditor {
  #map;
  #layers;
  #corners;
  #frame = L.rectangle(
    [
      [0, 0],
      [0, 0],
    ],
    STYLE,
  );
  #onTap;
  #dragging = false;

  constructor(map, onChange) {
    const dragged = () => {
      const [one, other] = this.#corners.map((corner) => corner.getLatLng());
      this.#dragging = true;
      onChange({
        distance: (one.lng + other.lng) / 2,
        offset: (one.lat + other.lat) / 2,
        along: Math.max(Math.abs(one.lng - other.lng), LEAST_SIZE),
        across: Math.max(Math.abs(one.lat - other.lat), LEAST_SIZE),
      });
      this.#dragging = false;
    };
    this.#map = map;
    this.#corners = [handle([32, 0], dragged), handle([0, 32], dragged)];
    this.#layers = L.layerGroup([this.#frame, ...this.#corners]).addTo(map);
    this.#onTap = ({ latlng }) => onChange({ distance: latlng.lng, offset: latlng.lat });
    map.on("click", this.#onTap);
  }

  show({ distance, offset, along, across }) {
    const corners = boundsOf({ distance, offset, box: [along, across] });
    this.#frame.setBounds(corners);
    if (!this.#dragging) this.#corners.forEach((corner, n) => corner.setLatLng(corners[n]));
  }

  remove() {
    this.#map.off("click", this.#onTap);
    this.#layers.remove();
  }
}

/** A line through the longer side of a finding's box. */
export class CutEditor {
  #layers;
  #line = L.polyline([], STYLE);
  #handle;
  #axis; // 0 to cut across the offset, 1 to cut across the distance
  #corners;

  constructor(map, finding, onChange) {
    this.#axis = finding.box[0] >= finding.box[1] ? 1 : 0;
    this.#corners = boundsOf(finding);
    const [low, high] = this.#corners.map((corner) => corner[this.#axis]);
    this.#handle = handle(this.#axis ? [16, 0] : [32, 16], ({ lat, lng }) => {
      const share = Math.min(Math.max(([lat, lng][this.#axis] - low) / (high - low), 0.01), 0.99);
      this.show(share);
      onChange(share);
    });
    this.#layers = L.layerGroup([this.#line, this.#handle]).addTo(map);
    this.show(0.5);
  }

  show(share) {
    const [low, high] = this.#corners.map((corner) => corner[this.#axis]);
    const ends = this.#corners.map((corner) => corner.with(this.#axis, low + share * (high - low)));
    this.#line.setLatLngs(ends);
    this.#handle.setLatLng(ends[0]);
  }

  remove() {
    this.#layers.remove();
  }
}
