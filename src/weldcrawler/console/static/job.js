// The job's form.

import { $, all, sentence, set } from "./dom.js";
import * as robot from "./robot.js";
import { read } from "./server.js";

const TEXTS = ["item", "inspector", "procedure", "level"];
const AXES = ["u", "v"];

// By name alone, `item` would be the collection's own method.
const field = (name) => $("#job").elements.namedItem(name);
const number = (name) => (field(name).value === "" ? null : field(name).valueAsNumber);
let setup;
let revision;

function say(text, className = "") {
  set("#saved", { textContent: sentence(text), className });
  if (text) $("#saved").scrollIntoView({ block: "nearest" });
}

function addWeld({ name, u, v }) {
  const row = $("#weld").content.firstElementChild.cloneNode(true);
  [name, u, v].forEach((value, n) => (row.children[n].value = value ?? ""));
  row.lastElementChild.onclick = () => {
    row.remove();
    say("");
  };
  $("#welds").append(row);
}

function fill(answer) {
  const { job } = answer;
  revision = answer.revision;
  for (const name of [...TEXTS, "thickness_mm"]) field(name).value = job[name] ?? "";
  for (const axis of AXES) {
    for (const end of [0, 1]) field(axis + end).value = job.work_area[axis]?.[end] ?? "";
    field(`datum_${axis}`).value = job.datum?.[axis] ?? "";
  }
  $("#welds").replaceChildren();
  job.welds.forEach(addWeld);
  $("#reviewer").value ||= job.inspector;
  set("#left-over", { hidden: !answer.left_over });
}

/** Two numbers, of which one left empty is the usual one; null if both are empty. */
function pair(names, usual) {
  const given = names.map(number);
  return given.every((n) => n === null) ? null : given.map((n, at) => n ?? usual?.[at] ?? null);
}

function collect() {
  const datum = pair(["datum_u", "datum_v"], setup.start);
  const edges = (axis) => [axis, pair([`${axis}0`, `${axis}1`], setup.own_area?.[axis])];
  return {
    ...Object.fromEntries(TEXTS.map((name) => [name, field(name).value])),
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
    fill(await read("job", { method: "PUT", body: { job: collect(), revision: revision ?? "" } }));
    say("saved; the map shows the fence that now holds");
  } catch (error) {
    say(`not saved: ${error.message}`, "error");
  }
}

export function start(given) {
  setup = given;
  for (const axis of AXES) {
    for (const end of [0, 1]) field(axis + end).placeholder = setup.own_area?.[axis][end] ?? "";
  }
  Object.assign($("#job"), { onsubmit: save, oninput: () => say("") });
  $("#new-job").onclick = () => {
    $("#job").reset();
    $("#welds").replaceChildren();
  };
  $("#add-weld").onclick = () => {
    const [u, v] = robot.state.pose?.map((n) => n.toFixed(2)) ?? [];
    addWeld({ u, v });
  };
  read("job").then(fill, ({ message }) => say(message, "error"));
}
