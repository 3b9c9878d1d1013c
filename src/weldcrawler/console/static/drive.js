// Hold-to-drive by touch, mouse and keys, and the stop button.

import { $, all, set, write } from "./dom.js";
import * as robot from "./robot.js";

const SHARES = [0.2, 0.5, 1]; // of the gate's limits
const LIVE = ["armed", "manual", "recovery"];

const buttons = all("#pad button");
const down = new Map(); // pointer or key: its button
let press = 0;
let gear = 0;

function send() {
  const held = new Set(down.values());
  const sum = [0, 0, 0];
  for (const button of buttons) {
    button.classList.toggle("held", held.has(button));
    if (held.has(button)) button.dataset.drive.split(" ").forEach((n, axis) => (sum[axis] += +n));
  }
  const share = SHARES[gear] / Math.max(Math.hypot(sum[0], sum[1]), 1);
  robot.hold(press, held.size ? sum.map((part) => part * share) : null);
}

function begin(finger, button) {
  if (button.disabled || document.hidden) return;
  if (!down.size) press += 1;
  down.set(finger, button);
  send();
}

const end = (finger) => down.delete(finger) && send();

function letGo() {
  if (!down.size) return;
  down.clear();
  send();
}

function stop() {
  letGo();
  robot.stop();
}

function onKey(event) {
  const typing = event.target.matches("input, select");
  const button = buttons.find(({ dataset }) => dataset.keys.split(" ").includes(event.code));
  if (event.code === "Escape" || (event.code === "Space" && !typing)) {
    event.preventDefault();
    if (!event.repeat) stop();
  } else if (event.ctrlKey || event.metaKey || event.altKey) {
    letGo(); // after a shortcut, the browser may never say that a key came up
  } else if (button?.offsetParent && !typing) {
    event.preventDefault();
    if (!event.repeat) begin(event.code, button);
  }
}

export function start({ max_speed }) {
  for (const button of buttons) {
    button.onpointerdown = (event) => {
      // A finger that slides off lets go, as the mouse does.
      button.releasePointerCapture(event.pointerId);
      if (event.button === 0) begin(event.pointerId, button);
    };
    button.onpointerleave = ({ pointerId }) => end(pointerId);
  }
  for (const name of ["pointerup", "pointercancel"]) {
    addEventListener(name, ({ pointerId }) => end(pointerId));
  }
  for (const name of ["blur", "pagehide", "contextmenu"]) addEventListener(name, letGo);
  for (const name of ["visibilitychange", "freeze"]) document.addEventListener(name, letGo);
  $("#pad").oncontextmenu = (event) => {
    event.preventDefault(); // a long touch asks for the menu
    event.stopPropagation();
  };
  addEventListener("keydown", onKey);
  addEventListener("keyup", (event) => {
    if (event.code === "Space" && event.target.matches("button")) event.preventDefault();
    end(event.code);
  });

  // A second finger makes no click, and a keyboard makes nothing else.
  $("#stop").onpointerdown = stop;
  $("#stop").onclick = ({ detail }) => detail === 0 && stop();

  const showSpeed = () => write("#speed", `${Math.round(SHARES[gear] * max_speed * 1000)}\nmm/s`);
  $("#speed").onclick = () => {
    gear = (gear + 1) % SHARES.length;
    showSpeed();
  };
  showSpeed();

  robot.watch(({ gate, control, running, spent }) => {
    // Driving would end a run, and a brush of a glove must not do that.
    const disabled = !LIVE.includes(gate?.mode) || control === "taken" || running;
    for (const button of buttons) set(button, { disabled });
    if (disabled || spent >= press) letGo();
  });
}
