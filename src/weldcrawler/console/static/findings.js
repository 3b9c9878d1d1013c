// A run's findings, one at a time, and its report. The page follows the robot to each new run.

import { $, DOUBLE_TAP, all, list, notify, sentence, set, write } from "./dom.js";
import * as map from "./map.js";
import * as robot from "./robot.js";
import { read, request } from "./server.js";

const POLL = 2000; // ms at least between readings of the record
const NOTICED = 1000; // ms for which a change must be on the screen to count as seen
const DECISIONS = { confirm: "Confirmed", dismiss: "Dismissed", comment: "Comment" };
const EMPTY = {
  "not inspected": "Not inspected: this run has covered no weld.",
  reviewed: "No findings in what this run inspected.",
};

let run = "";
let findings = [];
let chosen;
let seen; // the finding as the reviewer has had time to see it, which is what a tap decides
let pictured = ""; // the address of the picture that is shown
let asked = 0; // counts readings, so that a slow one cannot undo a newer one
let liveSeams;

const path = (rest = "") => `runs/${encodeURIComponent(run)}${rest}`;
const unreviewed = (finding) => finding.state === "unreviewed";
const words = (label) => label.replaceAll("_", " ");
const isLive = () => !run || run === robot.state.run?.name;

function describe(finding) {
  const { weld, distance_m, length_mm, width_mm, cut, method, score } = finding;
  const [u, v] = [finding.u_from_datum_m, finding.v_from_datum_m];
  const where = weld
    ? `Weld ${weld}, ${distance_m.toFixed(3)} m from the datum`
    : `On the plate, u ${u.toFixed(3)}, v ${v.toFixed(3)} m from the datum`;
  const size = length_mm && `${cut ? "At least " : ""}${length_mm} × ${width_mm} mm`;
  const also = finding.also.length && `also taken for ${words(finding.also.join(", "))}`;
  const facts = [size, method, `score ${score}`, also].filter(Boolean).join(" · ");
  const reopened = finding.reopened && "Seen again since its review: decide again";
  return [where, facts, reopened].filter(Boolean).join("\n");
}

async function showPicture(number) {
  const address = number ? path(`/pictures/${number}`) : "";
  if (address === pictured) return;
  pictured = address;
  const image = $("#picture");
  URL.revokeObjectURL(image.src);
  image.removeAttribute("src");
  if (!address) return;
  try {
    const jpeg = await (await request(address)).blob();
    if (address === pictured) image.src = URL.createObjectURL(jpeg);
  } catch {
    if (address === pictured) pictured = ""; // the next reading asks again
  }
}

export function choose(finding) {
  seen = finding;
  show(finding);
}

/** Shows what a new reading has made of the chosen finding. */
function update(finding) {
  if (finding.id !== chosen.id) notify(`finding ${chosen.id} was joined into ${finding.id}`);
  show(finding);
  setTimeout(() => (seen = chosen?.id === finding.id ? finding : seen), NOTICED);
}

function show(finding) {
  if (finding?.id !== chosen?.id) $("#comment").value = "";
  chosen = finding;
  const waiting = findings.filter(unreviewed).length;
  set("#to-review", { textContent: String(waiting), hidden: !waiting });
  set("#finding", { hidden: !chosen });
  map.show({ findings, chosen });
  showPicture(chosen?.picture);
  if (!chosen) return;
  write("#label", sentence(words(chosen.label)));
  write("#count", `${findings.indexOf(chosen) + 1} of ${findings.length} · ${chosen.state}`);
  write("#facts", describe(chosen));
  $("#finding").dataset.state = chosen.state;
  const line = ({ action, reviewer, comment }) =>
    `${DECISIONS[action]}${reviewer && ` by ${reviewer}`}${comment && `: ${comment}`}`;
  list("#reviews", chosen.reviews.map(line));
}

async function refresh() {
  if (!run) return;
  const turn = (asked += 1);
  try {
    const contents = await read(path());
    if (turn !== asked) return;
    findings = contents.findings;
    write("#no-findings", findings.length ? "" : EMPTY[contents.status]);
    if (!(isLive() && liveSeams)) map.show({ seams: contents.map });
    const same = findings.find(({ id, joined }) => [id, ...joined].includes(chosen?.id));
    if (same) update(same);
    else choose(findings.find(unreviewed) ?? findings[0]);
  } catch (error) {
    if (turn === asked) write("#no-findings", sentence(error.message));
  }
}

function open(name) {
  if (name === run) return;
  [run, findings] = [name, []];
  choose();
  map.show({ seams: (isLive() && liveSeams) || map.BLANK });
  refresh();
}

function offer(select, runs, wanted) {
  const option = ({ name, item, source }) =>
    new Option([source !== "robot" && source, name, item].filter(Boolean).join(" · "), name);
  select.replaceChildren(...runs.map(option));
  if (runs.some(({ name }) => name === wanted)) select.value = wanted;
}

async function listRuns() {
  const runs = await read("runs");
  const unfinished = runs.filter(({ resumable }) => resumable);
  offer($("#unfinished"), unfinished, $("#unfinished").value);
  offer($("#runs"), runs, run);
  set("#runs", { disabled: !runs.length });
  set("#report", { disabled: !runs.length });
  if (!run) open($("#runs").value);
}

async function review(action) {
  const [{ id, largest_mm }, reviewer, comment] = [seen, $("#reviewer").value, $("#comment").value];
  localStorage.setItem("reviewer", reviewer);
  const body = { finding: id, action, comment, reviewer, seen_mm: largest_mm };
  try {
    await request(path("/reviews"), { method: "POST", body });
    $("#comment").value = "";
  } finally {
    await refresh(); // after a refusal, this shows what has changed
  }
  if (action === "comment" || chosen?.id !== id) return;
  const others = findings.filter((finding) => unreviewed(finding) && finding.id !== id);
  choose(others.find((finding) => finding.id > id) ?? others[0] ?? chosen);
}

async function downloadReport() {
  const download = `${run}-report.html`;
  const report = await (await request(path("/report"), { method: "POST" })).blob();
  // As bytes, so that no browser opens it as a part of this page, where the token is.
  const href = URL.createObjectURL(new Blob([report], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** The buttons wait for the work, so that a second tap cannot judge a finding unseen. */
async function whileDisabled(buttons, work) {
  for (const button of buttons) button.disabled = true;
  await work().catch(({ message }) => notify(message));
  await new Promise((done) => setTimeout(done, DOUBLE_TAP));
  for (const button of buttons) button.disabled = false;
}

/** Calls `work` again and again, never twice at once, and for at most a fifth of the time. */
async function repeat(pause, work) {
  const began = performance.now();
  if (robot.state.time && !document.hidden) await work().catch(console.warn);
  setTimeout(() => repeat(pause, work), Math.max(pause, 4 * (performance.now() - began)));
}

export function start() {
  $("#reviewer").value = localStorage.getItem("reviewer") ?? "";
  $("#runs").onchange = ({ target }) => open(target.value);
  $("#report").onclick = ({ target }) => whileDisabled([target], downloadReport);
  for (const [button, step] of [["#previous", -1], ["#next", 1]]) {
    $(button).onclick = () =>
      choose(findings.at((findings.indexOf(chosen) + step) % findings.length));
  }
  const judges = all("[data-review]");
  for (const button of judges) {
    button.onclick = () => whileDisabled(judges, () => review(button.dataset.review));
  }

  let [current, listed, mapped] = [];
  robot.watch((state) => {
    const name = state.run?.name;
    if (name && name !== current) open((current = name));
    set("#resuming", { hidden: Boolean(state.running) || !$("#unfinished").length });
  });
  repeat(250, async () => {
    const stamp = robot.state.map;
    if (stamp !== mapped) {
      [liveSeams, mapped] = [stamp ? await read("map") : null, stamp];
      if (isLive()) map.show({ seams: liveSeams ?? map.BLANK });
    }
  });
  repeat(250, async () => {
    const { running, recorded } = robot.state;
    const occasion = JSON.stringify([current, running, recorded]);
    if (occasion !== listed) await listRuns().then(() => (listed = occasion));
  });
  repeat(POLL, refresh);
}
