// The job's form.

import { $, all, capitalised, set } from "./dom.js";
import * as robot from "./robot.js";
import { requestJson } from "./server.js";

const TEXT_FIELDS = ["item", "inspector", "procedure", "level"];
const AXES = ["u", "v"];

// `elements.item` is a method of the collection, so fields are looked up with `namedItem`.
const field = (name) => $("#job").elements.namedItem(name);
const number = (name) => (field(name).value === "" ? null : field(name).valueAsNumber);
let setup;
let revision;

function showStatus(text, className = "") {
  set("#saved", { textContent: capitalised(text), className });
  if (text) $("#saved").scrollIntoView({ block: "nearest" });
}

function addWeldRow({ name, u, v }) {
  const row = $("#weld").content.firstElementChild.cloneNode(true);
  [name, u, v].forEach((value, n) => (row.children[n].value = value ?? ""));
  row.lastElementChild.onclick = () => {
    row.remove();
    showStatus("");
  };
  $("#welds").append(row);
}

function fillForm(answer) {
  const { job } = answer;
  revision = answer.revision;
  for (const name of [...TEXT_FIELDS, "thickness_mm"]) field(name).value = job[name] ?? "";
  for (const axis of AXES) {
    for (const end of [0, 1]) field(axis + end).value = job.work_area[axis]?.[end] ?? "";
    field(`datum_${axis}`).value = job.datum?.[axis] ?? "";
  }
  $("#welds").replaceChildren();
  job.welds.forEach(addWeldRow);
  $("#reviewer").value ||= job.inspector;
  set("#left-over", { hidden: !answer.left_over });
}

/** Reads two number fields. An empty one takes its default; null if both are empty. */
function readPair(names, defaults) {
  const given = names.map(number);
  if (given.every((value) => value === null)) return null;
  return given.map((value, index) => value ?? defaults?.[index] ?? null);
}

function readForm() {
  const datum = readPair(["datum_u", "datum_v"], setup.start);
  const edges = (axis) => [axis, readPair([`${axis}0`, `${axis}1`], setup.own_area?.[axis])];
  return {
    ...Object.fromEntries(TEXT_FIELDS.map((name) => [name, field(name).value])),
    thickness_mm: number("thickness_mm"),
    work_area: Object.fromEntries(AXES.map(edges)),
    datum: datum && { u: datum[0], v: datum[1] },
    welds: all("#welds > *").map(({ children: [name, u, v] }) => ({
      name: name.value,
      u: u.valueAsNumber,
      v: v.valueAsNumber,
    })),
  };
}

async function save(event) {
  event.preventDefault();
  try {
    const body = { job: readForm(), revision: revision ?? "" };
    fillForm(await requestJson("job", { method: "PUT", body }));
    showStatus("saved; the map shows the fence that now holds");
  } catch (error) {
    showStatus(`not saved: ${error.message}`, "error");
  }
}

export function start(given) {
  setup = given;
  for (const axis of AXES) {
    for (const end of [0, 1]) field(axis + end).placeholder = setup.own_area?.[axis][end] ?? "";
  }
  Object.assign($("#job"), { onsubmit: save, oninput: () => showStatus("") });
  $("#new-job").onclick = () => {
    $("#job").reset();
    $("#welds").replaceChildren();
  };
  $("#add-weld").onclick = () => {
    const [u, v] = robot.state.pose?.map((n) => n.toFixed(2)) ?? [];
    addWeldRow({ u, v });
  };
  requestJson("job").then(fillForm, ({ message }) => showStatus(message, "error"));
}
