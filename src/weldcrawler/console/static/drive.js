// Hold-to-drive by touch, mouse and keys, and the stop button.

import { $, all, set, setText } from "./dom.js";
import * as robot from "./robot.js";

const SPEED_STEPS = [0.2, 0.5, 1]; // fractions of the gate's limits

const buttons = all("#pad button");
const pressed = new Map(); // the button that each pointer or key holds down
let pressNumber = 0; // the server ignores a press once it has ended it
let speedStep = 0;

function sendCommand() {
  const held = new Set(pressed.values());
  const sum = [0, 0, 0]; // forward, left and turn
  for (const button of buttons) {
    button.classList.toggle("held", held.has(button));
    if (!held.has(button)) continue;
    for (const [axis, sign] of button.dataset.drive.split(" ").entries()) sum[axis] += Number(sign);
  }
  const scale = SPEED_STEPS[speedStep] / Math.max(Math.hypot(sum[0], sum[1]), 1);
  robot.hold(pressNumber, held.size ? sum.map((part) => part * scale) : null);
}

function pressButton(source, button) {
  if (button.disabled || document.hidden) return;
  if (!pressed.size) pressNumber += 1;
  pressed.set(source, button);
  sendCommand();
}

function releaseButton(source) {
  if (pressed.delete(source)) sendCommand();
}

function releaseAll() {
  if (!pressed.size) return;
  pressed.clear();
  sendCommand();
}

function stop() {
  releaseAll();
  robot.stop();
}

function onKey(event) {
  const typing = event.target.matches("input, select");
  const button = buttons.find(({ dataset }) => dataset.keys.split(" ").includes(event.code));
  if (event.code === "Escape" || (event.code === "Space" && !typing)) {
    event.preventDefault();
    if (!event.repeat) stop();
  } else if (event.ctrlKey || event.metaKey || event.altKey) {
    releaseAll(); // after a shortcut, the browser may never say that a key came up
  } else if (button?.offsetParent && !typing) {
    event.preventDefault();
    if (!event.repeat) pressButton(event.code, button);
  }
}

export function start({ max_speed }) {
  for (const button of buttons) {
    button.onpointerdown = (event) => {
      // A finger that slides off lets go, as the mouse does.
      button.releasePointerCapture(event.pointerId);
      if (event.button === 0) pressButton(event.pointerId, button);
    };
    button.onpointerleave = ({ pointerId }) => releaseButton(pointerId);
  }
  for (const name of ["pointerup", "pointercancel"]) {
    addEventListener(name, ({ pointerId }) => releaseButton(pointerId));
  }
  for (const name of ["blur", "pagehide", "contextmenu"]) addEventListener(name, releaseAll);
  for (const name of ["visibilitychange", "freeze"]) document.addEventListener(name, releaseAll);
  $("#pad").oncontextmenu = (event) => {
    event.preventDefault(); // a long touch asks for the menu
    event.stopPropagation();
  };
  addEventListener("keydown", onKey);
  addEventListener("keyup", (event) => {
    if (event.code === "Space" && event.target.matches("button")) event.preventDefault();
    releaseButton(event.code);
  });

  // A second finger causes no click event, and a keyboard causes only a click, with detail 0.
  $("#stop").onpointerdown = stop;
  $("#stop").onclick = ({ detail }) => detail === 0 && stop();

  const showSpeed = () =>
    setText("#speed", `${Math.round(SPEED_STEPS[speedStep] * max_speed * 1000)}\nmm/s`);
  $("#speed").onclick = () => {
    speedStep = (speedStep + 1) % SPEED_STEPS.length;
    showSpeed();
  };
  showSpeed();

  robot.onState(({ gate, control, running, spent }) => {
    // Driving would end a run, and a brush of a glove must not do that.
    const disabled = !robot.MOVING_MODES.includes(gate?.mode) || control === "taken" || running;
    for (const button of buttons) set(button, { disabled });
    if (disabled || spent >= pressNumber) releaseAll();
  });
}
