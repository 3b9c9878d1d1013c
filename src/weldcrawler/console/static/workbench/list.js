// The list of welds and their findings. Only the rows in view exist, as there can be thousands.

import { $, capitalised, element } from "../dom.js";
import { unitsOf } from "../review/wording.js";
import { missingFlaws } from "./missing.js";

const ROW_HEIGHT = 44; // px, as in the style sheet
const SPARE_ROWS = 4; // above and below the view

let run;
let pick;
let focus;
let rows = []; // each is what `pick` takes

function isInFocus({ weld, finding, missing }) {
  if (finding) return finding.id === focus.finding?.id;
  if (missing) return missing.earlier.id === focus.missing?.earlier.id;
  return weld === focus.weld && !focus.finding && !focus.missing;
}

function rowContent({ weld, finding, missing }, units) {
  const cell = (className, text) => element("span", { className }, text);
  const flaw = finding ?? missing?.flaw;
  if (!flaw) {
    const verdict = run.item(`verdict/${weld}`)?.verdict ?? "";
    return [cell("name", weld || "On the plate"), cell(`tag ${verdict}`, verdict)];
  }
  const name = finding ? `${finding.id}. ${capitalised(flaw.name)}` : `Last time: ${flaw.name}`;
  const dot = element("i", { className: finding?.state ?? "gone", title: finding?.state ?? "" });
  const distance = flaw.weld ? units.distance.text(flaw.distance) : "";
  return [dot, cell("name", name), cell("distance", distance)];
}

function draw() {
  if (!run.loaded) return;
  const { scrollTop, clientHeight } = $("#list");
  const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
  const inView = rows.slice(first, first + clientHeight / ROW_HEIGHT + 2 * SPARE_ROWS);
  const units = unitsOf(run);
  $("#rows").style.height = `${rows.length * ROW_HEIGHT}px`;
  $("#rows").style.paddingTop = `${first * ROW_HEIGHT}px`;
  // The buttons stay, so that a tap or the keyboard's focus outlasts a change.
  const buttons = $("#rows").children;
  while (buttons.length > inView.length) buttons[inView.length].remove();
  inView.forEach((row, n) => {
    const button = buttons[n] ?? $("#rows").appendChild(element("button", { tabIndex: -1 }));
    button.className = "weld" in row ? "weld" : "flaw";
    button.ariaCurrent = String(isInFocus(row));
    button.onclick = () => pick(row);
    button.replaceChildren(...rowContent(row, units));
  });
}

export function show() {
  const state = $("#filter").value;
  const byWeld = new Map([...run.item("welds").map(({ name }) => [name, []]), ["", []]]);
  for (const finding of run.findings) {
    if (!state || finding.state === state) byWeld.get(finding.weld).push({ finding });
  }
  for (const missing of state ? [] : missingFlaws()) byWeld.get(missing.weld)?.push({ missing });
  const isListed = ([weld, own]) => own.length || (weld && !state);
  rows = [...byWeld].filter(isListed).flatMap(([weld, own]) => [{ weld }, ...own]);
  draw();
}

/** Scrolls to the row that is in focus, if that is out of view. */
export function reveal() {
  const list = $("#list");
  const top = rows.findIndex(isInFocus) * ROW_HEIGHT;
  const inView = top >= list.scrollTop && top + ROW_HEIGHT <= list.scrollTop + list.clientHeight;
  if (top >= 0 && !inView) list.scrollTop = top - list.clientHeight / 3;
}

/** Goes to the row that is so many below the one in focus. */
export function step(count) {
  const row = rows[Math.max(rows.findIndex(isInFocus) + count, 0)];
  if (row) pick(row);
}

export function start(given, actions) {
  run = given;
  ({ pick, focus } = actions);
  $("#list").onscroll = draw;
  $("#filter").onchange = ({ target }) => {
    show();
    target.blur();
  };
  new ResizeObserver(() => {
    draw();
    reveal();
  }).observe($("#list"));
}
