// The keyboard. A key presses the visible button that has it as `data-key`, or calls a function.

import { $, all } from "../dom.js";

const isField = (target) => target.matches("input, select");

function nameOf({ key, ctrlKey, metaKey, shiftKey }) {
  if (ctrlKey || metaKey) return `Control+${key}`;
  if (key.length === 1) return key.toLowerCase();
  return shiftKey ? `Shift+${key}` : key;
}

export function start(actions) {
  addEventListener("keydown", (event) => {
    if (!event.key || event.altKey || $("dialog[open]")) return;
    const name = nameOf(event);
    if (name === "Escape" || (name === "Enter" && event.target.id === "reviewer")) {
      event.target.blur();
    } else if (isField(event.target)) {
      return;
    }
    const button = all("[data-key]").find((each) => each.dataset.key === name && each.offsetParent);
    if (!button && !actions[name]) return;
    event.preventDefault();
    if (!button) actions[name]();
    else if (!event.repeat) button.click(); // a key that is held down decides only once
  });
}
