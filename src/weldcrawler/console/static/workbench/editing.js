// Adds, relabels, resizes, splits and joins findings, in a form and with handles on the strip.

import { $, all, capitalised, set, setText } from "../dom.js";
import * as panel from "../review/finding_panel.js";
import { reviewer } from "../review/run.js";
import { placeOf, unitsOf } from "../review/wording.js";
import { BoxEditor, CutEditor } from "./handles.js";
import * as strip from "./strip.js";

const NEW_BOX = [0.012, 0.006]; // m along and across the weld
const MAX_OFFERED = 20; // findings to join with, the nearest first
const HINTS = {
  add: "Tap the flaw on the strip, and drag the corners round it.",
  resize: "Drag its corners or tap its place on the strip, or type.",
  split: "Drag the cut on the strip.",
  join: "Choose the other finding here, or tap it on the strip.",
  relabel: "",
};

let run;
let actions;
let mode; // which edit is under way, if any
let handles;
let box; // the flaw as it is edited: `distance`, `offset`, `along`, `across` and `length`, in m

const field = (name) => $(`#edit [name=${name}]`);
const unitOf = (name) => unitsOf(run)[name === "distance" ? "distance" : "size"];
const BOX_FIELDS = ["distance", "offset", "along", "across", "length"];

/** Takes a changed box. A crack is taken to run from corner to corner, so it is never undersized. */
function setBox(changes, typedIn) {
  const resized = ["along", "across"].some(
    (side) => side in changes && changes[side] !== box[side],
  );
  Object.assign(box, changes);
  if (resized) {
    const label = mode === "add" ? field("label").value : panel.chosen.label;
    box.length = (label === "crack" ? Math.hypot : Math.max)(box.along, box.across);
  }
  for (const name of BOX_FIELDS) {
    if (name !== typedIn) field(name).value = unitOf(name).number(box[name]);
  }
  handles?.show(box);
}

function beginBox(finding) {
  const [along, across] = finding?.length ? finding.box : NEW_BOX;
  const [start, end] =
    run.item("welds").find(({ name }) => name === actions.focus.weld)?.span ?? [];
  const middle = Math.min(Math.max(strip.map.getCenter().lng, start), end);
  box = { distance: finding ? finding.distance : middle, offset: finding?.offset ?? 0 };
  const onWeld = Boolean(actions.focus.weld);
  for (const name of ["distance", "offset"]) field(name).disabled = !onWeld;
  if (onWeld) handles = new BoxEditor(strip.map, setBox);
  setBox({ along, across });
  if (finding?.length) setBox({ length: finding.length });
}

function offerLabels(current) {
  const labels = new Map(Object.entries(run.item("about").labels));
  for (const { label, name } of run.findings) labels.set(label, name);
  const options = [...labels].map(([label, name]) => new Option(capitalised(name), label));
  field("label").replaceChildren(...options);
  field("label").value = current;
}

function offerOthers(finding) {
  const away = ({ place: [u, v] }) => Math.hypot(u - finding.place[0], v - finding.place[1]);
  const others = run.findings
    .filter(({ id, weld }) => id !== finding.id && weld === finding.weld)
    .sort((a, b) => away(a) - away(b));
  field("other").replaceChildren(...others.slice(0, MAX_OFFERED).map(otherOption));
  if (!others.length) setText("#edit-error", "This weld has no other finding");
}

const otherOption = (other) =>
  new Option(`${other.id}. ${capitalised(other.name)}, ${placeOf(other, unitsOf(run))}`, other.id);

function begin(given) {
  const finding = given === "add" ? undefined : panel.chosen;
  cancel();
  if (!finding) actions.goTo({ weld: actions.focus.weld, distance: strip.map.getCenter().lng });
  mode = given;
  document.body.dataset.edit = mode;
  set("#edit", { hidden: false });
  setText("#edit-title", finding ? `${capitalised(mode)} finding ${finding.id}` : "Add a flaw");
  setText("#edit-hint", HINTS[mode]);
  setText("#edit-error", "");
  for (const part of all("#edit [data-for]")) {
    part.hidden = !part.dataset.for.split(" ").includes(mode);
    for (const input of part.querySelectorAll("input, select")) input.disabled = part.hidden;
  }
  for (const name of all("#edit [data-unit]"))
    setText(name, unitsOf(run)[name.dataset.unit].symbol);
  offerLabels(finding?.label ?? "crack");
  if (finding?.weld && ["resize", "split"].includes(mode)) strip.enlarge(finding);
  if (mode === "add" || mode === "resize") beginBox(finding);
  if (mode === "join") offerOthers(finding);
  if (mode === "split") {
    field("percent").value = 50;
    const onCut = (share) => (field("percent").value = Math.round(share * 100));
    handles = finding.weld ? new CutEditor(strip.map, finding, onCut) : undefined;
  }
  // On a phone, a field that has the focus would bring up the keyboard over the strip.
  if (matchMedia("(hover: hover)").matches) $("#edit :is(input, select):enabled").focus();
}

export function cancel() {
  mode = undefined;
  delete document.body.dataset.edit;
  handles?.remove();
  handles = undefined;
  if ($("#edit").contains(document.activeElement)) document.activeElement.blur();
  set("#edit", { hidden: true });
}

/** Whether a tap belongs to the edit that is under way, and so chooses nothing else. */
export function takes({ finding }) {
  if (mode === "join" && finding && finding.id !== panel.chosen.id) {
    field("other").prepend(otherOption(finding));
    field("other").selectedIndex = 0;
  }
  return Boolean(mode && finding);
}

function submit() {
  const label = field("label").value;
  const fields = {
    add: { label, weld: actions.focus.weld, box },
    relabel: { label },
    resize: { box },
    split: { share: field("percent").valueAsNumber / 100 },
    join: { other: Number(field("other").value) },
  }[mode];
  if (mode !== "add") return panel.send(mode, fields);
  const name = reviewer();
  return name && run.submit({ action: mode, reviewer: name, ...fields });
}

async function apply(event) {
  event.preventDefault();
  if ($("#apply").disabled) return;
  $("#apply").disabled = true;
  try {
    const done = await submit();
    if (done) actions.goTo({ finding: run.finding(done.finding) });
  } catch ({ message }) {
    setText("#edit-error", `Not saved: ${message}`);
  }
  $("#apply").disabled = false;
}

export function start(given, givenActions) {
  run = given;
  actions = givenActions;
  for (const button of all("[data-edit]")) button.onclick = () => begin(button.dataset.edit);
  $("#cancel").onclick = cancel;
  $("#edit").onsubmit = apply;
  $("#edit").onkeydown = (event) => {
    if (event.key !== "Enter" || !event.target.matches("select")) return;
    event.preventDefault();
    $("#edit").requestSubmit();
  };
  $("#edit").oninput = ({ target: { name, valueAsNumber: value } }) => {
    if (Number.isNaN(value)) return;
    if (name === "percent") handles?.show(value / 100);
    if (BOX_FIELDS.includes(name)) setBox({ [name]: value * unitOf(name).metres }, name);
  };
}
