// The robot's state, and orders. Each message carries back the time of the newest state seen.

import { notify } from "./dom.js";
import { Socket, request } from "./server.js";

const STALE = 1000; // ms after which the last state is no longer shown
const STOP_WAIT = 4000; // ms

const watchers = [];
let seen = 0;
let held = {};
let staleness;

/** Empty while there is no link. */
export let state = {};

export const watch = (watcher) => watchers.push(watcher);

function take(news) {
  state = news;
  for (const watcher of watchers) watcher(state);
}

const socket = new Socket("state", {
  received(news) {
    seen = news.time;
    // No timer repeats a hold, only this answer: a page that hears nothing says nothing.
    socket.send({ seen, ...held });
    if (news.notice) notify(news.notice);
    take(news);
    clearTimeout(staleness);
    staleness = setTimeout(() => take({}), STALE);
  },
  lost(reason) {
    take({});
    if (reason) notify(reason);
    request("setup").catch(({ status }) => status === 401 && location.reload());
  },
});

export function connect() {
  take({});
  socket.open();
}

/** `drive` is forward, left and turn as shares of the limits, or null to let go. */
export function hold(press, drive) {
  const [forward, left, turn] = drive ?? [];
  held = drive ? { press, forward, left, turn } : {};
  socket.send({ seen, ...held });
}

export function order(name, details = {}) {
  if (!socket.send({ seen, order: name, ...details })) notify("no link to the robot");
}

/** By two ways, in case one has stalled. */
export async function stop() {
  socket.send({ seen, order: "stop" });
  try {
    await request("stop", { method: "POST", signal: AbortSignal.timeout(STOP_WAIT) });
  } catch (error) {
    if (state.gate?.mode === "estop") return;
    notify(`the stop was not confirmed: ${error.message}. Use the robot's e-stop button.`, 30);
  }
}
