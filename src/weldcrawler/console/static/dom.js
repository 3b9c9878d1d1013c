// DOM helpers. Text from the robot or from people is set through these, and never as HTML.

export const $ = (selector) => document.querySelector(selector);
export const all = (selector) => [...document.querySelectorAll(selector)];
export const DOUBLE_TAP_TIME = 500; // ms
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Sets only the properties that differ, since the state comes many times a second. */
export function set(target, properties) {
  const element = typeof target === "string" ? $(target) : target;
  for (const [name, value] of Object.entries(properties)) {
    if (element[name] !== value) element[name] = value;
  }
}

export const setText = (target, textContent) => set(target, { textContent });

export function setListItems(target, lines) {
  const item = (textContent) => Object.assign(document.createElement("li"), { textContent });
  $(target).replaceChildren(...lines.map(item));
}

let noticeTimer;

/** Shows a message above the stop button for some seconds. */
export function notify(text, seconds = 6) {
  set("#notice", { textContent: capitalised(text), hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => set("#notice", { hidden: true }), seconds * 1000);
}
