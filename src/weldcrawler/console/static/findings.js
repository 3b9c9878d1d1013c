// A run's findings, one at a time, and its report. The page follows the robot to each new run.

import { $, DOUBLE_TAP_TIME, all, capitalised, notify, set, setListItems, setText } from "./dom.js";
import * as map from "./map.js";
import * as robot from "./robot.js";
import { requestJson, request } from "./server.js";

const POLL_PERIOD = 2000; // ms at least between readings of the record
const CHECK_PERIOD = 250; // ms between checks for a new map or run
const NOTICE_TIME = 1000; // ms for which a change must be on the screen to count as seen
const DECISIONS = { confirm: "Confirmed", dismiss: "Dismissed", comment: "Comment" };
const NO_FINDINGS_TEXTS = {
  "not inspected": "Not inspected: this run has covered no weld.",
  reviewed: "No findings in what this run inspected.",
};

let run = "";
let findings = [];
let chosen;
let seen; // the finding as the reviewer has had time to see it, which is what a tap decides
let pictureAddress = ""; // the address of the picture that is shown
let refreshCount = 0; // so that a slow refresh cannot undo a newer one
let liveSeams;

const runPath = (rest = "") => `runs/${encodeURIComponent(run)}${rest}`;
const isUnreviewed = (finding) => finding.state === "unreviewed";
const withSpaces = (label) => label.replaceAll("_", " ");
const isLive = () => !run || run === robot.state.run?.name;

function describe(finding) {
  const { weld, distance_m, length_mm, width_mm, cut, method, score } = finding;
  const { u_from_datum_m: u, v_from_datum_m: v } = finding;
  const where = weld
    ? `Weld ${weld}${distance_m === null ? "" : `, ${distance_m.toFixed(3)} m from the datum`}`
    : `On the plate, u ${u.toFixed(3)}, v ${v.toFixed(3)} m from the datum`;
  const size = length_mm && `${cut ? "At least " : ""}${length_mm} × ${width_mm} mm`;
  const also = finding.also.length && `also taken for ${withSpaces(finding.also.join(", "))}`;
  const facts = [size, method, `score ${score}`, also].filter(Boolean).join(" · ");
  const reopened = finding.reopened && "Seen again since its review: decide again";
  return [where, facts, reopened].filter(Boolean).join("\n");
}

async function showPicture(number) {
  const address = number ? runPath(`/pictures/${number}`) : "";
  if (address === pictureAddress) return;
  pictureAddress = address;
  const image = $("#picture");
  URL.revokeObjectURL(image.src);
  image.removeAttribute("src");
  if (!address) return;
  try {
    const jpeg = await (await request(address)).blob();
    if (address === pictureAddress) image.src = URL.createObjectURL(jpeg);
  } catch {
    if (address === pictureAddress) pictureAddress = ""; // the next refresh asks again
  }
}

export function choose(finding) {
  seen = finding;
  show(finding);
}

/** Shows the chosen finding as a refresh has found it. It counts as seen a moment later. */
function update(finding) {
  if (finding.id !== chosen.id) notify(`finding ${chosen.id} was joined into ${finding.id}`);
  show(finding);
  setTimeout(() => {
    if (chosen?.id === finding.id) seen = finding;
  }, NOTICE_TIME);
}

function show(finding) {
  if (finding?.id !== chosen?.id) $("#comment").value = "";
  chosen = finding;
  const waiting = findings.filter(isUnreviewed).length;
  set("#to-review", { textContent: String(waiting), hidden: !waiting });
  set("#finding", { hidden: !chosen });
  map.show({ findings, chosen });
  showPicture(chosen?.picture);
  if (!chosen) return;
  setText("#label", capitalised(chosen.name) + (chosen.iso_6520 ? ` (${chosen.iso_6520})` : ""));
  setText("#count", `${findings.indexOf(chosen) + 1} of ${findings.length} · ${chosen.state}`);
  setText("#facts", describe(chosen));
  $("#finding").dataset.state = chosen.state;
  const line = ({ action, reviewer, comment }) =>
    `${DECISIONS[action]}${reviewer && ` by ${reviewer}`}${comment && `: ${comment}`}`;
  setListItems("#reviews", chosen.reviews.map(line));
}

async function refresh() {
  if (!run) return;
  refreshCount += 1;
  const thisRefresh = refreshCount;
  try {
    const contents = await requestJson(runPath());
    if (thisRefresh !== refreshCount) return;
    findings = contents.findings;
    setText("#no-findings", findings.length ? "" : NO_FINDINGS_TEXTS[contents.status]);
    if (!(isLive() && liveSeams)) map.show({ seams: contents.map });
    const same = findings.find(({ id, joined }) => [id, ...joined].includes(chosen?.id));
    if (same) update(same);
    else choose(findings.find(isUnreviewed) ?? findings[0]);
  } catch (error) {
    if (thisRefresh === refreshCount) setText("#no-findings", capitalised(error.message));
  }
}

function openRun(name) {
  if (name === run) return;
  run = name;
  findings = [];
  choose();
  map.show({ seams: (isLive() && liveSeams) || map.BLANK });
  refresh();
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
  fillRunList($("#runs"), runs, run);
  set("#runs", { disabled: !runs.length });
  set("#report", { disabled: !runs.length });
  if (!run) openRun($("#runs").value);
}

async function review(action) {
  const { id, largest_mm } = seen;
  const reviewer = $("#reviewer").value;
  const comment = $("#comment").value;
  localStorage.setItem("reviewer", reviewer);
  const body = { finding: id, action, comment, reviewer, seen_mm: largest_mm };
  try {
    await request(runPath("/reviews"), { method: "POST", body });
    $("#comment").value = "";
  } finally {
    await refresh(); // after a refusal, this shows what has changed
  }
  if (action === "comment" || chosen?.id !== id) return;
  const others = findings.filter((finding) => isUnreviewed(finding) && finding.id !== id);
  choose(others.find((finding) => finding.id > id) ?? others[0] ?? chosen);
}

async function downloadReport() {
  const download = `${run}-report.html`;
  const report = await (await request(runPath("/report"), { method: "POST" })).blob();
  // As bytes, so that no browser opens it as a part of this page, where the token is.
  const href = URL.createObjectURL(new Blob([report], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** Disables buttons during some work, so that a double tap cannot decide the next finding too. */
async function whileDisabled(buttons, work) {
  for (const button of buttons) button.disabled = true;
  await work().catch(({ message }) => notify(message));
  await new Promise((done) => setTimeout(done, DOUBLE_TAP_TIME));
  for (const button of buttons) button.disabled = false;
}

/** Calls `work` again and again, never twice at once, and for at most a fifth of the time. */
async function repeat(pause, work) {
  const began = performance.now();
  if (robot.state.time && !document.hidden) await work().catch(console.warn);
  setTimeout(() => repeat(pause, work), Math.max(pause, 4 * (performance.now() - began)));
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
  repeat(CHECK_PERIOD, async () => {
    const stamp = robot.state.map;
    if (stamp === mapStamp) return;
    liveSeams = stamp ? await requestJson("map") : null;
    mapStamp = stamp;
    if (isLive()) map.show({ seams: liveSeams ?? map.BLANK });
  });

  let listedFor; // the state in which the runs were last listed
  repeat(CHECK_PERIOD, async () => {
    const { running, recorded } = robot.state;
    const current = JSON.stringify([robotsRun, running, recorded]);
    if (current === listedFor) return;
    await listRuns();
    listedFor = current;
  });
}

export function start() {
  $("#reviewer").value = localStorage.getItem("reviewer") ?? "";
  $("#runs").onchange = ({ target }) => openRun(target.value);
  $("#report").onclick = ({ target }) => whileDisabled([target], downloadReport);
  for (const [button, step] of [["#previous", -1], ["#next", 1]]) {
    $(button).onclick = () =>
      choose(findings.at((findings.indexOf(chosen) + step) % findings.length));
  }
  const reviewButtons = all("[data-review]");
  for (const button of reviewButtons) {
    button.onclick = () => whileDisabled(reviewButtons, () => review(button.dataset.review));
  }

  followRobot();
  repeat(POLL_PERIOD, refresh);
}
