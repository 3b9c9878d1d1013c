// The status tiles, and the buttons that give orders.

import { $, DOUBLE_TAP, all, sentence, set, write } from "./dom.js";
import * as robot from "./robot.js";

const MODES = {
  disarmed: ["Disarmed", ""],
  armed: ["Armed", "good"],
  manual: ["By hand", "good"],
  recovery: ["Recovery", "warn"],
  fault: ["Fault", "bad"],
  estop: ["Stopped", "bad"],
};
const PLAIN = {
  disarmed: "The wheels hold",
  "e-stop": "Reset, then arm",
  "no fresh command": "Standing by",
};
const AIM_STEP = 5; // degrees
const NEAR = { margin: 1.2, volts: 1.05 }; // times the limit, under which a tile warns

let tapped = -Infinity;

function showGate({ time, gate, fence }) {
  const lost = time ? ["No gate", "bad", "It has fallen silent"] : ["No link", "bad", "Trying…"];
  let [name, level, why] = lost;
  if (gate) {
    const { mode, reason, hazard } = gate;
    [name, level] = MODES[mode] ?? [mode, "bad"];
    why = PLAIN[reason] ?? (reason && `Braked: ${reason}`);
    if (hazard && hazard !== reason) why = [why, sentence(hazard)].filter(Boolean).join(". ");
    const unfenced = !fence && ["armed", "manual", "recovery"].includes(mode);
    if (unfenced) why = ["No fence", why].filter(Boolean).join(". ");
    if (level === "good" && (hazard || (reason && !PLAIN[reason]))) level = "warn";
  }
  write("#mode", name);
  write("#why", why || "Driving");
  for (const tile of ["#gate", "#why"]) set(tile, { className: `tile ${level}` });
}

function showReading(tile, name, value, limit, text) {
  const level = value < limit ? "bad" : value < limit * NEAR[name] ? "warn" : "good";
  write(`#${name}`, value == null ? "–" : text(value));
  set(tile, { className: `tile ${value == null ? "" : level}` });
}

function describeRun({ run, running, refusal }) {
  if (refusal) return `Refused: ${refusal}`;
  if (!run?.kind) return "";
  const { kind, phase, outcome, reason, distance } = run;
  const how = running ? phase : outcome.replace("_", " ") || "fallen silent";
  return `${sentence(kind)}: ${how}, ${distance} m${reason ? `. ${sentence(reason)}` : ""}`;
}

function showButtons({ time, gate, run, running = false, control }) {
  const mode = gate?.mode;
  const free = Boolean(time) && control !== "taken";
  const surveying = running && run.kind === "survey";
  const offered = {
    arm: mode === "disarmed" || !mode,
    disarm: ["armed", "manual", "recovery"].includes(mode),
    reset: ["estop", "fault"].includes(mode),
    leave: control === "yours",
    follow: !running,
    survey: !running,
    pause: surveying && run.phase !== "paused",
    go_on: surveying && run.phase === "paused",
    return: run?.kind === "survey",
    end: running,
  };
  const ready = mode === "armed" && !running;
  const possible = { follow: ready, survey: ready, return: mode === "armed" };
  // Arm appears where Reset was, so a double tap must count once.
  const settled = free && performance.now() - tapped > DOUBLE_TAP;
  for (const button of all("[data-order]")) {
    const { order } = button.dataset;
    const disabled = !settled || possible[order] === false;
    set(button, { hidden: offered[order] === false, disabled });
  }
  for (const button of all("[data-aim]")) set(button, { disabled: !free });
  for (const button of all("[data-lifted]")) set(button, { disabled: !(free && ready) });
  set("#restarting", { hidden: running });
  set("#taken", { hidden: control !== "taken" });
}

function aim(button, limits) {
  const steps = button.dataset.aim.split(" ").map(Number);
  const [pan, tilt] = steps.map((step, axis) => {
    const angle = (robot.state.aim?.[axis] ?? 0) + step * AIM_STEP;
    return steps.some(Boolean) ? Math.max(-limits[axis], Math.min(angle, limits[axis])) : 0;
  });
  robot.order("aim", { pan, tilt });
}

export function start(setup) {
  for (const button of all("[data-order]")) {
    button.onclick = () => {
      robot.order(button.dataset.order);
      set("#setting-start", { hidden: true });
      tapped = performance.now();
      showButtons(robot.state);
    };
  }
  $("#keep-start").onclick = () => set("#setting-start", { hidden: true });
  $("#ask-start").onclick = () => {
    set("#setting-start", { hidden: false });
    $("#setting-start").scrollIntoView({ block: "nearest" });
    tapped = performance.now();
    showButtons(robot.state);
  };
  for (const button of all("[data-aim]")) button.onclick = () => aim(button, setup.aim);
  // Two buttons and no default: the wrong answer would put the fence in the wrong place.
  for (const button of all("[data-lifted]")) {
    const lifted = button.dataset.lifted === "true";
    button.onclick = () => robot.order("resume", { run: $("#unfinished").value, lifted });
  }

  robot.watch((state) => {
    showGate(state);
    showReading("#grip", "margin", state.margin, setup.stop_margin, (n) => `${n.toFixed(2)}×`);
    showReading("#battery", "volts", state.volts, setup.low_volts, (n) => `${n.toFixed(1)} V`);
    showButtons(state);
    write("#run", describeRun(state));
    set("#trouble", { hidden: !state.trouble, textContent: `Not recording: ${state.trouble}` });
    set("#aiming", { hidden: !(setup.aim && state.aim) });
    write("#angles", state.aim ? `pan ${state.aim[0]}°, tilt ${state.aim[1]}°` : "");
  });
}
