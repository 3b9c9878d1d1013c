// The robot's state, and orders. Each message carries back the time of the newest state seen.

import { notify } from "./dom.js";
import { Socket, request } from "./server.js";

const STATE_TIMEOUT = 1000; // ms after which the last state is no longer shown
const STOP_TIMEOUT = 4000; // ms

export const MOVING_MODES = ["armed", "manual", "recovery"]; // in which the gate passes commands

const listeners = [];
let seen = 0;
let held = {}; // the drive command, while a button is held
let staleTimer;

/** The robot's newest state, which is empty while there is no link. */
export let state = {};

export const onState = (listener) => listeners.push(listener);

function setState(newState) {
  state = newState;
  for (const listener of listeners) listener(state);
}

const socket = new Socket("state", {
  received(newState) {
    seen = newState.time;
    // Only this answer repeats a held command, so a page that loses the link stops driving.
    socket.send({ seen, ...held });
    if (newState.notice) notify(newState.notice);
    setState(newState);
    clearTimeout(staleTimer);
    staleTimer = setTimeout(() => setState({}), STATE_TIMEOUT);
  },
  lost(reason) {
    setState({});
    if (reason) notify(reason);
    request("setup").catch(({ status }) => status === 401 && location.reload());
  },
});

export function connect() {
  setState({});
  socket.open();
}

/** `drive` is forward, left and turn as fractions of the limits, or null to let go. */
export function hold(press, drive) {
  const [forward, left, turn] = drive ?? [];
  held = drive ? { press, forward, left, turn } : {};
  socket.send({ seen, ...held });
}

export function order(name, details = {}) {
  if (!socket.send({ seen, order: name, ...details })) notify("no link to the robot");
}

/** Sends the stop over both the socket and HTTP, in case one has stalled. */
export async function stop() {
  socket.send({ seen, order: "stop" });
  try {
    await request("stop", { method: "POST", signal: AbortSignal.timeout(STOP_TIMEOUT) });
  } catch (error) {
    if (state.gate?.mode === "estop") return;
    notify(`the stop was not confirmed: ${error.message}. Use the robot's e-stop button.`, 30);
  }
}
