// What the map and the strip share: Leaflet layers that follow a list of things.

import { element } from "../dom.js";

export const MISSED_COLOUR = "#e65c00";

/** Leaflet takes a string for HTML, so text goes to it in an element. */
export const asText = (text) => element("span", {}, text);

/** Has a layer for each of some things, and makes a new one only for a thing that is new. */
export class Layers {
  #map;
  #make;
  #layers = new Map();

  constructor(map, make) {
    this.#map = map;
    this.#make = make;
  }

  show(things) {
    const wanted = new Set(things);
    for (const [thing, layer] of this.#layers) {
      if (wanted.has(thing)) continue;
      layer.remove();
      this.#layers.delete(thing);
    }
    for (const thing of wanted) {
      if (!this.#layers.has(thing)) this.#layers.set(thing, this.#make(thing).addTo(this.#map));
    }
  }
}

/** A Leaflet map on a plane. `resized` is called when it has a new size that is not zero. */
export function planeMap(container, options, resized) {
  const quiet = { attributionControl: false, keyboard: false, fadeAnimation: false };
  const map = L.map(container, { zoomSnap: 0, trackResize: false, ...quiet, ...options });
  map.setView([0, 0], 0);
  new ResizeObserver(() => {
    if (!container.clientWidth) return;
    map.invalidateSize({ animate: false });
    resized();
  }).observe(container);
  return map;
}
