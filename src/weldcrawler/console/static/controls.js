// The status tiles, and the buttons that give orders.

import { $, DOUBLE_TAP_TIME, all, capitalised, set, setText } from "./dom.js";
import * as robot from "./robot.js";

// Each mode's name, and its tile's colour class.
const MODES = {
  disarmed: { name: "Disarmed", level: "" },
  armed: { name: "Armed", level: "good" },
  manual: { name: "By hand", level: "good" },
  recovery: { name: "Recovery", level: "warn" },
  fault: { name: "Fault", level: "bad" },
  estop: { name: "Stopped", level: "bad" },
};
// The causes of braking that need no warning, by their names in core.states.BrakeCause.
const ROUTINE_CAUSES = {
  disarmed: "The wheels hold",
  estop: "Reset, then arm",
  no_command: "Standing by",
};
const AIM_STEP = 5; // degrees
const WARNING_FACTORS = { margin: 1.2, volts: 1.05 }; // times the limit, under which a tile warns

let tappedAt = -Infinity;

/** The gate's mode as a name and a colour class, and why it brakes. */
function describeGate({ time, gate, fence }) {
  if (!gate && !time) return { name: "No link", level: "bad", why: "Trying…" };
  if (!gate) return { name: "No gate", level: "bad", why: "It has fallen silent" };
  const { mode, cause, reason, hazard } = gate;
  const { name, level } = MODES[mode] ?? { name: mode, level: "bad" };
  const routine = ROUTINE_CAUSES[cause];
  const remarks = [];
  if (!fence && robot.MOVING_MODES.includes(mode)) remarks.push("No fence");
  if (reason) remarks.push(routine ?? `Braked: ${reason}`);
  if (hazard && hazard !== reason) remarks.push(capitalised(hazard)); // no sentence is shown twice
  const warning = level === "good" && (hazard || (reason && !routine));
  return { name, level: warning ? "warn" : level, why: remarks.join(". ") || "Driving" };
}

function showGate(state) {
  const { name, level, why } = describeGate(state);
  setText("#mode", name);
  setText("#why", why);
  for (const tile of ["#gate", "#why"]) set(tile, { className: `tile ${level}` });
}

function showReading(tile, name, value, limit, format) {
  let level = "good";
  if (value == null) level = "";
  else if (value < limit) level = "bad";
  else if (value < limit * WARNING_FACTORS[name]) level = "warn";
  setText(`#${name}`, value == null ? "–" : format(value));
  set(tile, { className: `tile ${level}` });
}

function describeRun({ run, running, refusal }) {
  if (refusal) return `Refused: ${refusal}`;
  if (!run?.kind) return "";
  const { kind, phase, outcome, reason, distance } = run;
  const progress = running ? phase : outcome.replace("_", " ") || "fallen silent";
  const summary = `${capitalised(kind)}: ${progress}, ${distance} m`;
  return reason ? `${summary}. ${capitalised(reason)}` : summary;
}

function showButtons({ time, gate, run, running = false, control }) {
  const mode = gate?.mode;
  const mayOrder = Boolean(time) && control !== "taken";
  const surveying = running && run.kind === "survey";
  const offered = {
    arm: mode === "disarmed" || !mode,
    disarm: robot.MOVING_MODES.includes(mode),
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
  const enabled = mayOrder && performance.now() - tappedAt > DOUBLE_TAP_TIME;
  for (const button of all("[data-order]")) {
    const { order } = button.dataset;
    const disabled = !enabled || possible[order] === false;
    set(button, { hidden: offered[order] === false, disabled });
  }
  for (const button of all("[data-aim]")) set(button, { disabled: !mayOrder });
  for (const button of all("[data-lifted]")) set(button, { disabled: !(mayOrder && ready) });
  set("#restarting", { hidden: running });
  set("#taken", { hidden: control !== "taken" });
}

/** Moves the camera one step in the button's direction. The middle button centres it. */
function stepPanTilt(button, limits) {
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
      tappedAt = performance.now();
      showButtons(robot.state);
    };
  }
  $("#keep-start").onclick = () => set("#setting-start", { hidden: true });
  $("#ask-start").onclick = () => {
    set("#setting-start", { hidden: false });
    $("#setting-start").scrollIntoView({ block: "nearest" });
    tappedAt = performance.now();
    showButtons(robot.state);
  };
  for (const button of all("[data-aim]")) button.onclick = () => stepPanTilt(button, setup.aim);
  // Two buttons and no default: the wrong answer would put the fence in the wrong place.
  for (const button of all("[data-lifted]")) {
    const lifted = button.dataset.lifted === "true";
    button.onclick = () => robot.order("resume", { run: $("#unfinished").value, lifted });
  }

  robot.onState((state) => {
    showGate(state);
    showReading("#grip", "margin", state.margin, setup.stop_margin, (n) => `${n.toFixed(2)}×`);
    showReading("#battery", "volts", state.volts, setup.low_volts, (n) => `${n.toFixed(1)} V`);
    showButtons(state);
    setText("#run", describeRun(state));
    const error = state.record_error;
    set("#record-error", { hidden: !error, textContent: `Not recording: ${error}` });
    set("#aiming", { hidden: !(setup.aim && state.aim) });
    setText("#angles", state.aim ? `pan ${state.aim[0]}°, tilt ${state.aim[1]}°` : "");
  });
}
