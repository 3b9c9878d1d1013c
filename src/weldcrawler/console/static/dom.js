// Whatever comes from the robot or from people reaches the page through these, as text.

export const $ = (selector) => document.querySelector(selector);
export const all = (selector) => [...document.querySelectorAll(selector)];
export const DOUBLE_TAP = 500; // ms
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Touches only what differs, since the state comes many times a second. */
export function set(target, properties) {
  const element = typeof target === "string" ? $(target) : target;
  for (const [name, value] of Object.entries(properties)) {
    if (element[name] !== value) element[name] = value;
  }
}

export const write = (target, textContent) => set(target, { textContent });

export function list(target, lines) {
  const item = (textContent) => Object.assign(document.createElement("li"), { textContent });
  $(target).replaceChildren(...lines.map(item));
}

let fading;

export function notify(text, seconds = 6) {
  set("#notice", { textContent: sentence(text), hidden: false });
  clearTimeout(fading);
  fading = setTimeout(() => set("#notice", { hidden: true }), seconds * 1000);
}
