// The fields of a job, for the robot's next run or for one that is recorded.

import { $, all, element, set } from "../dom.js";
import { reviewer } from "./run.js";

const TEXT_FIELDS = {
  item: "Item",
  client: "Client",
  inspector: "Inspector",
  qualification: "Inspector's qualification",
  material: "Material",
  welding_process: "Welding process",
  procedure: "Procedure",
  acceptance_rules: "Acceptance rules",
  equipment: "Equipment",
  light_level: "Light level",
};
const WORD_FIELDS = [...Object.keys(TEXT_FIELDS), "level", "units"];
const AXES = ["u", "v"];
const HTML = `
  <div class="pairs">
    <label>Level, ISO 5817 <select name="level">
      <option value="">None</option><option>B</option><option>C</option><option>D</option>
    </select></label>
    <label>Plate, mm <input name="thickness_mm" type="number" step="any" min="1" max="200"></label>
  </div>
  <label>Report in <select name="units">
    <option value="metric">Metres and millimetres</option><option value="inches">Inches</option>
  </select></label>
  <section id="work-area">
    <h2>Work area, m</h2>
    <p class="hint">For the robot's midpoint. It can only narrow the robot's own, which empty fields
      keep.</p>
    <div class="pairs">
      <label>Left <input name="u0" type="number" step="any"></label>
      <label>Right <input name="u1" type="number" step="any"></label>
      <label>Bottom <input name="v0" type="number" step="any"></label>
      <label>Top <input name="v1" type="number" step="any"></label>
    </div>
  </section>
  <h2>Datum, m</h2>
  <p class="hint">If left empty, it is where the run begins.</p>
  <div class="pairs">
    <label>u, to the right <input name="datum_u" type="number" step="any"></label>
    <label>v, up <input name="datum_v" type="number" step="any"></label>
  </div>
  <h2>Weld names</h2>
  <p class="hint">Each is for the weld that passes nearest to u, v.</p>
  <div id="welds"></div>
  <button id="add-weld" type="button">Add a name</button>
  <template id="weld-name">
    <div class="line">
      <input maxlength="200" placeholder="Name" aria-label="Weld name" required>
      <input type="number" step="any" placeholder="u" aria-label="u" required>
      <input type="number" step="any" placeholder="v" aria-label="v" required>
      <button type="button" aria-label="Remove this name">×</button>
    </div>
  </template>`;

const field = (name) => $(`#job-fields [name=${name}]`);
const number = (name) => (field(name).value === "" ? null : field(name).valueAsNumber);
let defaults; // the `datum` and the `area` that stand in for empty fields
let asFilled;

function addWeldRow({ name, u, v }) {
  const row = $("#weld-name").content.firstElementChild.cloneNode(true);
  [name, u, v].forEach((value, n) => (row.children[n].value = value ?? ""));
  row.lastElementChild.onclick = () => {
    row.remove();
    $("#welds").dispatchEvent(new Event("input", { bubbles: true }));
  };
  $("#welds").append(row);
}

/** Shows a job. The work area shows only if the defaults have an `area`, which may be null. */
export function fill(job, givenDefaults) {
  defaults = givenDefaults;
  for (const name of [...WORD_FIELDS, "thickness_mm"]) field(name).value = job[name] ?? "";
  field("units").value ||= "metric";
  for (const axis of AXES) {
    for (const end of [0, 1]) {
      field(axis + end).value = job.work_area?.[axis]?.[end] ?? "";
      field(axis + end).placeholder = defaults.area?.[axis][end] ?? "";
    }
    field(`datum_${axis}`).value = job.datum?.[axis] ?? "";
  }
  set("#work-area", { hidden: !("area" in defaults) });
  $("#welds").replaceChildren();
  job.welds?.forEach(addWeldRow);
  asFilled = read();
}

/** Reads two number fields. An empty one takes its default; null if both are empty. */
function readPair(names, pair) {
  const given = names.map(number);
  if (given.every((value) => value === null)) return null;
  return given.map((value, index) => value ?? pair?.[index] ?? null);
}

export function read() {
  const datum = readPair(["datum_u", "datum_v"], defaults.datum);
  const edges = (axis) => [axis, readPair([`${axis}0`, `${axis}1`], defaults.area?.[axis])];
  return {
    ...Object.fromEntries(WORD_FIELDS.map((name) => [name, field(name).value])),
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

export const fillFromRun = (run) => fill(run.item("job"), { datum: run.item("about").datum });

/** Saves to a run only the fields that were edited, so that another editor's changes stay. */
export async function saveToRun(run) {
  const edited = ([name, value]) => JSON.stringify(value) !== JSON.stringify(asFilled[name]);
  const job = Object.fromEntries(Object.entries(read()).filter(edited));
  const name = reviewer();
  if (!name) throw new Error("give your name as the reviewer first");
  await run.submit({ action: "edit_job", job, reviewer: name });
  fillFromRun(run);
}

/** Makes the fields. `newPlace` gives the [u, v] to suggest for a new weld name, if any. */
export function start(newPlace) {
  for (const [name, title] of Object.entries(TEXT_FIELDS)) {
    $("#job-fields").append(
      element("label", {}, title, element("input", { name, maxLength: 200 })),
    );
  }
  $("#job-fields").insertAdjacentHTML("beforeend", HTML);
  $("#add-weld").onclick = () => {
    const [u, v] = newPlace()?.map((n) => n.toFixed(2)) ?? [];
    addWeldRow({ u, v });
  };
}
