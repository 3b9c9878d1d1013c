// The Findings tab: which run is open, and its report. The page follows the robot to each new run.

import { $, repeat, set, setText, whileDisabled } from "./dom.js";
import * as map from "./map.js";
import * as panel from "./review/finding_panel.js";
import { Run, isUnreviewed } from "./review/run.js";
import * as robot from "./robot.js";
import { download, requestJson } from "./server.js";

const POLL_PERIOD = 2000; // ms at least between readings of the record
const CHECK_PERIOD = 250; // ms between checks for a new map or run
const NO_FINDINGS = "No findings in what this run inspected.";
const NOT_INSPECTED = "Not inspected: this run has covered no weld.";

export let run;
let liveSeams;
const listeners = [];

export const onRunChange = (listener) => listeners.push(listener);
export const { choose } = panel;
const isLive = () => !run || run.name === robot.state.run?.name;

function note() {
  if (run.error) return run.unsent ? `${run.unsent} not saved yet. ${run.error}` : run.error;
  if (run.findings.length || !run.overview) return "";
  return run.overview.status === "not inspected" ? NOT_INSPECTED : NO_FINDINGS;
}

function show() {
  const { findings } = run;
  const waiting = findings.filter(isUnreviewed);
  set("#to-review", { textContent: String(waiting.length), hidden: !waiting.length });
  setText("#no-findings", note());
  panel.update();
  if (!panel.chosen) choose(waiting[0] ?? findings[0]);
  const seams = (isLive() && liveSeams) || run.item("map") || map.BLANK;
  map.show({ findings, chosen: panel.chosen, seams });
  for (const listener of listeners) listener();
}

async function refresh() {
  const current = run;
  await current?.refresh();
  if (current && !current.findings.length) await current.refreshOverview();
}

function openRun(name) {
  if (!name || name === run?.name) return;
  const opened = new Run(name, () => opened === run && show());
  run = opened;
  panel.open(run);
  show();
  refresh().catch(console.warn);
}

function fillRunList(select, runs, wanted) {
  const option = ({ name, item, source }) =>
    new Option([source !== "robot" && source, name, item].filter(Boolean).join(" · "), name);
  select.replaceChildren(...runs.map(option));
  if (runs.some(({ name }) => name === wanted)) select.value = wanted;
}

async function listRuns() {
  const runs = await requestJson("runs");
  const unfinished = runs.filter(({ resumable }) => resumable);
  fillRunList($("#unfinished"), unfinished, $("#unfinished").value);
  fillRunList($("#runs"), runs, run?.name);
  for (const control of ["#runs", "#workbench", "#report"])
    set(control, { disabled: !runs.length });
  if (!run) openRun($("#runs").value);
}

function whileConnected(period, work) {
  repeat(period, async () => robot.state.time && work());
}

/** Opens each new run of the robot, and keeps its map and the lists of runs up to date. */
function followRobot() {
  let robotsRun;
  robot.onState((state) => {
    const name = state.run?.name;
    if (name && name !== robotsRun) {
      robotsRun = name;
      openRun(name);
    }
    set("#resuming", { hidden: Boolean(state.running) || !$("#unfinished").length });
  });

  let mapStamp;
  whileConnected(CHECK_PERIOD, async () => {
    const stamp = robot.state.map;
    if (stamp === mapStamp) return;
    liveSeams = stamp ? await requestJson("map") : null;
    mapStamp = stamp;
    if (isLive()) map.show({ seams: liveSeams ?? map.BLANK });
  });

  let listedFor; // the state in which the runs were last listed
  whileConnected(CHECK_PERIOD, async () => {
    const { running, recorded } = robot.state;
    const current = JSON.stringify([robotsRun, running, recorded]);
    if (current === listedFor) return;
    await listRuns();
    listedFor = current;
  });
}

export function start() {
  panel.start((chosen) => map.show({ chosen }));
  $("#runs").onchange = ({ target }) => openRun(target.value);
  $("#workbench").onclick = () => open(`workbench.html?run=${encodeURIComponent(run.name)}`);
  $("#report").onclick = ({ target }) =>
    whileDisabled(target, () => download(run.path("/report"), `${run.name}-report.html`));
  followRobot();
  whileConnected(POLL_PERIOD, refresh);
}
