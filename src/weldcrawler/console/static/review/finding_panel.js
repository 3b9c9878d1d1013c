// One finding at a time: its picture, its reviews, and the buttons that decide on it.

import { $, all, capitalised, notify, set, setListItems, setText } from "../dom.js";
import { requestPicture } from "../server.js";
import { isUnreviewed, reviewer } from "./run.js";
import { describe, reviewLine, sizeOf, unitsOf } from "./wording.js";

const NOTICE_TIME = 1000; // ms for which another's change must be on the screen to count as seen
const PICTURE_DELAY = 40; // ms, so that leafing through findings asks for no pictures
const HTML = `
  <div class="pager">
    <button id="previous" aria-label="Previous finding">‹</button>
    <p aria-live="polite"><b id="label"></b><span id="count"></span></p>
    <button id="next" aria-label="Next finding">›</button>
  </div>
  <div id="pictures">
    <figure id="before" hidden>
      <img id="earlier-picture" alt="The finding in the earlier run"><figcaption></figcaption>
    </figure>
    <figure><img id="picture" alt="A close-up of the finding"><figcaption></figcaption></figure>
  </div>
  <p id="facts"></p>
  <p id="proposal" class="banner" hidden>
    <span></span><button id="agree" data-key="p">Agree</button>
  </p>
  <div class="line">
    <input id="comment" maxlength="2000" aria-label="Comment" autocomplete="off">
    <button data-review="comment">Add</button>
  </div>
  <div id="decisions" class="row">
    <button data-review="confirm" data-key="c">Confirm</button>
    <button data-review="dismiss" data-key="d">Dismiss</button>
    <button data-review="repaired" data-key="r">Repaired</button>
  </div>
  <ul id="reviews"></ul>`;

export let chosen;
let run;
let onChoice;
let seen; // the finding and the log as the reviewer has had time to see them
let drafts = new Map(); // for each finding, a comment that is typed and not yet added

/** Shows the picture at a path of the API. `edition` is what else it depends on. */
export function showPicture(image, path, edition = "") {
  const wanted = path && path + edition;
  if (image.dataset.wanted === wanted) return;
  image.dataset.wanted = wanted;
  URL.revokeObjectURL(image.src);
  image.removeAttribute("src");
  const isWanted = () => Boolean(path) && image.dataset.wanted === wanted;
  setTimeout(async () => {
    const address = await requestPicture(path, isWanted);
    if (address && isWanted()) image.src = address;
  }, PICTURE_DELAY);
}

export const changeOf = (finding) =>
  run.overview?.earlier?.changes.find((change) => change.finding === finding.id);

/** What was decided on a finding of the earlier run, and by whom. */
export function lastTime(earlier) {
  const decision = earlier.reviews.findLast(
    ({ action, undone }) => action !== "comment" && !undone,
  );
  return decision ? `Last time: ${reviewLine(decision)}` : "Last time it was not decided";
}

function showComparison() {
  const change = changeOf(chosen);
  const earlier = change?.earlier;
  set("#before", { hidden: !earlier });
  showPicture($("#earlier-picture"), earlier ? run.path(`/findings/${earlier.id}?earlier`) : "");
  setText("#picture + figcaption", change ? `Now: ${change.kind}` : "");
  set("#proposal", { hidden: !earlier });
  if (!earlier) return;
  const facts = [
    run.overview.earlier.date.slice(0, 10),
    earlier.name,
    sizeOf(earlier, unitsOf(run)),
  ];
  setText("#before figcaption", facts.filter(Boolean).join(", "));
  setText("#proposal span", lastTime(earlier));
  set("#agree", { hidden: !(change.proposal && isUnreviewed(chosen)) });
}

function show(finding) {
  if (finding?.id !== chosen?.id) $("#comment").value = drafts.get(finding?.id) ?? "";
  chosen = finding;
  set("#finding", { hidden: !chosen });
  const edition = JSON.stringify([chosen?.place, chosen?.box, chosen?.picture]);
  showPicture($("#picture"), chosen ? run.path(`/findings/${chosen.id}`) : "", edition);
  if (!chosen) return;
  const number = chosen.iso_6520 ? ` (${chosen.iso_6520})` : "";
  setText("#label", `${chosen.id}. ${capitalised(chosen.name)}${number}`);
  const position = `${run.findings.indexOf(chosen) + 1} of ${run.findings.length}`;
  setText("#count", `${position} · ${chosen.state}`);
  setText("#facts", describe(chosen, run));
  $("#finding").dataset.state = chosen.state;
  $("#comment").placeholder = `Comment on finding ${chosen.id}`;
  setListItems("#reviews", chosen.reviews.map(reviewLine));
  showComparison();
}

const asSeenNow = (finding) => ({ finding, log: run.item("last_review") });

/** Shows a finding, or none. */
export function select(finding) {
  seen = asSeenNow(finding);
  show(finding);
}

/** Shows a finding, and tells the rest of the page. */
export function choose(finding) {
  select(finding);
  onChoice(finding);
}

/** Shows the chosen finding as the run has it now. That counts as seen a moment later. */
export function update() {
  if (!chosen) return;
  const same = run.finding(chosen.id);
  if (!same) return choose(undefined);
  if (same.id !== chosen.id) notify(`finding ${chosen.id} was joined into ${same.id}`);
  show(same);
  const shown = asSeenNow(same);
  setTimeout(() => {
    if (chosen?.id === same.id && shown.log >= seen.log) seen = shown;
  }, NOTICE_TIME);
}

/** The next finding that is undecided, going round to the first. */
export function nextUndecided() {
  const after = run.findings.indexOf(chosen) + 1;
  return [...run.findings.slice(after), ...run.findings.slice(0, after)].find(isUnreviewed);
}

export function step(count) {
  const index = Math.max(run.findings.indexOf(chosen), -Math.max(count, 0));
  if (run.findings.length) choose(run.findings.at((index + count) % run.findings.length));
}

/** Sends a review of the chosen finding, with the comment that is typed, as `Run.submit` does.
 * It gives null at once if the reviewer has no name.
 */
export function send(action, fields = {}) {
  const name = reviewer();
  if (!name) return null;
  const { id, largest_mm } = seen.finding;
  const comment = $("#comment").value;
  drafts.delete(chosen.id);
  $("#comment").value = "";
  const what = { finding: id, action, comment, reviewer: name, ...fields };
  return run.submit({ ...what, seen_mm: largest_mm, seen: seen.log }).catch((error) => {
    if (comment) drafts.set(id, comment);
    if (comment && chosen?.id === id) $("#comment").value = comment;
    throw error;
  });
}

/** Sends a review, and comes back to its finding if that is refused. */
function review(action, fields) {
  const { id } = chosen;
  return send(action, fields)?.catch(({ message }) => {
    notify(`finding ${id} was not saved: ${message}`, 12);
    choose(run.finding(id));
  });
}

/** A tap stays on its finding, so that neither a second tap nor a comment lands on the next. */
function decide(action, { isTrusted }, fields) {
  const isRepeat = chosen.state.startsWith(action) && !$("#comment").value.trim();
  if (!isRepeat && !review(action, fields)) return;
  if (!isTrusted) choose(nextUndecided() ?? chosen); // a shortcut key made this click
}

function agree(event) {
  const { proposal, earlier } = changeOf(chosen);
  const wasRelabelled = earlier.label !== chosen.label && earlier.model?.[0] !== earlier.label;
  if (proposal === "dismissed") decide("dismiss", event);
  else if (wasRelabelled) decide("relabel", event, { label: earlier.label });
  else decide("confirm", event);
}

function addComment() {
  if ($("#comment").value.trim()) review("comment");
}

export function open(given) {
  run = given;
  drafts = new Map();
  select(undefined);
}

/** `chosenCallback` is called with each finding that is chosen. */
export function start(chosenCallback) {
  onChoice = chosenCallback;
  $("#finding").insertAdjacentHTML("afterbegin", HTML);
  $("#previous").onclick = () => step(-1);
  $("#next").onclick = () => step(1);
  $("#agree").onclick = agree;
  for (const button of all("#decisions button")) {
    button.onclick = (event) => decide(button.dataset.review, event);
  }
  $("[data-review=comment]").onclick = addComment;
  $("#comment").oninput = ({ target }) => drafts.set(chosen.id, target.value);
  $("#comment").onkeydown = ({ key, target }) => {
    if (key !== "Enter") return;
    addComment();
    target.blur();
  };
}
