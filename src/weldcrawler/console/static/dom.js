// DOM helpers. Text from the robot or from people is set through these, and never as HTML.

export const $ = (selector) => document.querySelector(selector);
export const all = (selector) => [...document.querySelectorAll(selector)];
export const DOUBLE_TAP_TIME = 500; // ms
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Sets only the properties that differ, since the state comes many times a second. */
export function set(target, properties) {
  const node = typeof target === "string" ? $(target) : target;
  for (const [name, value] of Object.entries(properties)) {
    if (node[name] !== value) node[name] = value;
  }
}

export const setText = (target, textContent) => set(target, { textContent });

/** A new element. Children that are strings become text. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function setListItems(target, lines) {
  $(target).replaceChildren(...lines.map((line) => element("li", {}, line)));
}

export const pause = (ms) => new Promise((done) => setTimeout(done, ms));

/** Calls `work` again and again, never twice at once, and for at most a fifth of the time. */
export async function repeat(period, work) {
  const began = performance.now();
  if (!document.hidden) await work().catch(console.warn);
  setTimeout(() => repeat(period, work), Math.max(period, 4 * (performance.now() - began)));
}

/** Disables a button during some work, and shows why that failed if it does. */
export async function whileDisabled(button, work) {
  button.disabled = true;
  await work().catch(({ message }) => notify(message));
  button.disabled = false;
}

let noticeTimer;

/** Shows a message for some seconds. */
export function notify(text, seconds = 6) {
  set("#notice", { textContent: capitalised(text), hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => set("#notice", { hidden: true }), seconds * 1000);
}
