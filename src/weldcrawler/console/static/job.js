// The Job tab. It edits the job for the next run, or that of the run which is open for review.

import { $, capitalised, set } from "./dom.js";
import * as findings from "./findings.js";
import * as form from "./review/job_form.js";
import * as robot from "./robot.js";
import { requestJson } from "./server.js";

let defaults;
let revision;
let editedRun; // null while the form has the next run's job

function showStatus(text, className = "") {
  set("#saved", { textContent: capitalised(text), className });
  if (text) $("#saved").scrollIntoView({ block: "nearest" });
}

function showNextJob(answer) {
  if (editedRun) return;
  revision = answer.revision;
  form.fill(answer.job, defaults);
  set("#left-over", { hidden: !answer.left_over });
}

function load() {
  editedRun = $("#job-for").value === "run" ? findings.run : null;
  showStatus("");
  set("#left-over", { hidden: true });
  if (editedRun) return form.fillFromRun(editedRun);
  revision = ""; // so that what the form still shows cannot be saved as the next job
  requestJson("job").then(showNextJob, ({ message }) => showStatus(message, "error"));
}

/** Offers the run that is open, unless the form is at work on another. */
function offerRun() {
  const run = editedRun ?? findings.run;
  set("#job-of-run", { textContent: `Of run ${run.name}`, disabled: !run.loaded, hidden: false });
}

async function save(event) {
  event.preventDefault();
  try {
    if (editedRun) {
      await form.saveToRun(editedRun);
      showStatus(`saved in run ${editedRun.name}`);
    } else {
      const body = { job: form.read(), revision };
      showNextJob(await requestJson("job", { method: "PUT", body }));
      showStatus("saved; the map shows the fence that now holds");
    }
  } catch (error) {
    showStatus(`not saved: ${error.message}`, "error");
  }
}

export function start(setup) {
  defaults = { datum: setup.start, area: setup.own_area };
  form.start(() => robot.state.pose);
  form.fill({}, defaults);
  Object.assign($("#job"), { onsubmit: save, oninput: () => showStatus("") });
  $("#job-for").onchange = load;
  findings.onRunChange(offerRun);
  $("#new-job").onclick = () => form.fill({}, defaults);
  load();
}
