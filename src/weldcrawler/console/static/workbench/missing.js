// Flaws that were confirmed in the earlier run, and that the model did not find in this one.

import { $, capitalised, notify, set, setText } from "../dom.js";
import { lastTime, showPicture } from "../review/finding_panel.js";
import { reviewer } from "../review/run.js";
import { placeOf, sizeOf, unitsOf } from "../review/wording.js";

const LEAST_SIZE = 0.0005; // m, for a flaw that has none

let run;
let actions;
let overview; // the one that `listed` was made from
let listed = [];

/** The changes of that kind. Each has the earlier `flaw` at its place on this run's weld. */
export function missingFlaws() {
  if (overview !== run.overview) {
    overview = run.overview;
    listed = (overview.earlier?.changes ?? [])
      .filter(({ finding, proposal, weld }) => !finding && proposal && weld)
      .map((change) => {
        const { weld, distance, from_datum } = change;
        return { ...change, flaw: { ...change.earlier, weld, distance, from_datum } };
      });
  }
  return listed;
}

export function show({ missing }) {
  set("#missing", { hidden: !missing });
  if (!missing) return;
  const { flaw, kind } = missing;
  const units = unitsOf(run);
  setText("#missing-title", `${capitalised(flaw.name)}, ${placeOf(flaw, units)}`);
  const why = kind === "gone" ? "The model did not find it again" : "This run did not inspect it";
  setText("#missing-facts", `${why}. It was ${sizeOf(flaw, units)}. ${lastTime(flaw)}`);
  showPicture($("#missing-picture"), run.path(`/findings/${flaw.id}?earlier`));
}

async function addAgain() {
  const { missing } = actions.focus;
  const name = reviewer();
  if (!name) return;
  const { label, weld, distance, offset, length } = missing.flaw;
  const [along, across] = missing.flaw.box.map((side) => Math.max(side, LEAST_SIZE));
  const box = { distance, offset, along, across, length };
  listed = listed.filter((each) => each !== missing);
  actions.goTo({ weld, distance });
  try {
    const done = await run.submit({ action: "add", label, weld, box, reviewer: name });
    actions.goTo({ finding: run.finding(done.finding) });
  } catch (error) {
    listed.push(missing);
    notify(`not saved: ${error.message}`);
  }
}

export function start(given, givenActions) {
  run = given;
  actions = givenActions;
  overview = run.overview;
  $("#add-again").onclick = addAgain;
}
