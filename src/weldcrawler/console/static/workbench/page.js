// The review workbench. It keeps the list, the map, the strip and the panels on the same thing.

import { $, all, capitalised, notify, repeat, set, setText } from "../dom.js";
import * as panel from "../review/finding_panel.js";
import { Run, isUnreviewed, reviewer } from "../review/run.js";
import { request } from "../server.js";
import { signIn } from "../sign_in.js";
import * as editing from "./editing.js";
import * as finishing from "./finishing.js";
import * as keys from "./keys.js";
import * as list from "./list.js";
import * as missing from "./missing.js";
import * as strip from "./strip.js";
import * as wallMap from "./wall_map.js";
import * as weldPanel from "./weld_panel.js";

const POLL_PERIOD = 1000; // ms
const OVERVIEW_PERIOD = 200; // ms between checks whether a new overview is due

const focus = { weld: "", finding: undefined, missing: undefined }; // what all views show
let run;
let opened = false;

function showTab(name) {
  document.body.dataset.tab = name;
  for (const tab of all("nav button")) tab.ariaCurrent = String(tab.dataset.tab === name);
}

/** The next undecided finding or, once there is none, the next weld that has no decision. */
function nextUndecided() {
  const finding = panel.nextUndecided();
  if (finding) return { finding };
  const names = run.item("welds").map(({ name }) => name);
  const after = names.indexOf(focus.weld) + 1;
  const isOpen = (name) => !["accept", "reject"].includes(run.item(`verdict/${name}`)?.verdict);
  const weld = [...names.slice(after), ...names.slice(0, after)].find(isOpen);
  return weld && { weld };
}

function showHeader() {
  const { source, real } = run.item("about");
  const undecided = run.findings.filter(isUnreviewed).length;
  setText("#item", run.item("job").item || run.name);
  set("#source", { textContent: capitalised(source), hidden: real });
  const status = finishing.status();
  set("#status", { textContent: capitalised(status), className: status.replace(" ", "-") });
  const progress = `${run.findings.length - undecided} of ${run.findings.length} decided`;
  setText("#progress", `${progress}${run.unsent ? " · saving…" : ""}`);
  set("#next-undecided", { disabled: !nextUndecided() });
  set("#add", { disabled: !focus.weld });
}

function showViews() {
  showHeader();
  for (const view of [list, wallMap, strip, weldPanel, missing]) view.show(focus);
}

/** Shows a weld, and on it a finding, a flaw that only the earlier run has, or a distance. */
function goTo({ weld, finding, missing: change, distance }) {
  editing.cancel();
  Object.assign(focus, {
    weld: weld ?? (finding ?? change ?? focus).weld,
    finding,
    missing: change,
  });
  panel.select(finding);
  showViews();
  strip.lookAt(finding ?? change?.flaw ?? { distance });
  list.reveal();
  wallMap.reveal(focus);
}

/** A tap in the list, on the map or on the strip. */
function pick(target) {
  if (editing.takes(target)) return;
  showTab("review");
  goTo(target);
}

function onRunChange() {
  const waiting = run.unsent ? `${run.unsent} not saved yet, and kept in this browser. ` : "";
  setText("#trouble", run.error && waiting + run.error);
  if (!run.loaded) return;
  const welds = run.item("welds");
  panel.update();
  focus.finding = panel.chosen;
  focus.weld = panel.chosen?.weld ?? weldPanel.sameWeld() ?? welds[0]?.name ?? "";
  if (opened) return showViews();
  opened = true;
  goTo({ finding: panel.nextUndecided() ?? run.findings[0] });
}

function stepWeld(count) {
  const names = run.item("welds").map(({ name }) => name);
  const index = names.indexOf(focus.weld) + count;
  if (names.length) goTo({ weld: names.at(index % names.length) });
}

async function undo() {
  const name = run.loaded && reviewer();
  if (!name) return;
  const { finding, text } = await run.submit({ action: "undo", reviewer: name });
  notify(`undone: ${finding ? `finding ${finding}, ` : ""}${text.toLowerCase()}`, 3);
  if (run.finding(finding)) goTo({ finding: run.finding(finding) });
}

/** The operator's page names the run, and then the robot can be stopped from here too. */
function offerStop() {
  set("#stop", { hidden: false });
  $("#stop").onclick = () =>
    request("stop", { method: "POST" }).then(
      () => notify("the robot is stopped"),
      ({ message }) => notify(`not stopped: ${message}`),
    );
}

function start(runs) {
  const named = new URLSearchParams(location.search).get("run");
  if (named) offerStop();
  run = new Run(named ?? runs[0]?.name, onRunChange);
  panel.start((finding) => goTo({ finding }));
  panel.open(run);
  for (const view of [list, wallMap, strip, weldPanel, missing, editing, finishing]) {
    view.start(run, { pick, goTo, focus });
  }
  for (const tab of all("nav button")) tab.onclick = () => showTab(tab.dataset.tab);
  showTab("review");
  $("#next-undecided").onclick = () => goTo(nextUndecided());
  $("#undo").onclick = () => undo().catch(({ message }) => notify(message));
  keys.start({
    ArrowLeft: () => panel.step(-1),
    ArrowRight: () => panel.step(1),
    ArrowUp: () => list.step(-1),
    ArrowDown: () => list.step(1),
    "Shift+ArrowLeft": () => strip.pan(-1),
    "Shift+ArrowRight": () => strip.pan(1),
    "[": () => stepWeld(-1),
    "]": () => stepWeld(1),
    "+": () => strip.zoom(1),
    "=": () => strip.zoom(1),
    "-": () => strip.zoom(-1),
    m: () => $(panel.chosen ? "#comment" : "#weld-comment").focus(),
    "Control+z": () => $("#undo").click(),
    Escape: editing.cancel,
  });
  repeat(POLL_PERIOD, () => run.refresh());
  repeat(OVERVIEW_PERIOD, () => run.refreshOverview());
}

signIn("runs", start);
