// What follows the review: the run's job, its report, and the signature.

import {
  $,
  all,
  capitalised,
  element,
  notify,
  set,
  setListItems,
  setText,
  whileDisabled,
} from "../dom.js";
import * as jobForm from "../review/job_form.js";
import { isUnreviewed } from "../review/run.js";
import { download, requestJson } from "../server.js";

const MAX_NAMED = 6; // welds of one verdict
const VERDICT_WORDS = {
  accept: "accepted",
  reject: "rejected",
  review: "still to be judged",
  "not assessed": "not assessed",
};

let run;
let seen; // the last entry of the review log when the signing began

/** The report's status; empty until the overview says whether anything was inspected. */
export function status() {
  const { overview } = run;
  if (overview?.status === "not inspected") return overview.status;
  if (run.findings.some(isUnreviewed)) return "draft";
  if (!overview) return "";
  const holds = overview.last_review === run.item("last_review") && !run.unsent;
  return holds && overview.status === "signed" ? "signed" : "reviewed";
}

/** What the signer puts their name to, in a few lines. */
function summary() {
  const count = (state) => run.findings.filter((finding) => finding.state === state).length;
  const states = ["confirmed", "repaired", "dismissed"].map((state) => `${count(state)} ${state}`);
  const lines = [`Findings: ${states.join(", ")}`];
  for (const [verdict, words] of Object.entries(VERDICT_WORDS)) {
    const names = run.item("welds").map(({ name }) => name);
    const own = names.filter((name) => run.item(`verdict/${name}`)?.verdict === verdict);
    const more = own.length > MAX_NAMED ? ` and ${own.length - MAX_NAMED} more` : "";
    if (own.length) lines.push(`Welds ${words}: ${own.slice(0, MAX_NAMED).join(", ")}${more}`);
  }
  const gaps = run.overview.missed.length;
  return gaps ? [...lines, `Stretches not inspected: ${gaps}`] : lines;
}

function signatureRow({ revision, name, date }) {
  const text = `Revision ${revision}: ${name}, ${date.slice(0, 16).replace("T", " ")}`;
  const save = () =>
    download(run.path(`/signed/${revision}`), `${run.name}-revision-${revision}.html`);
  const onclick = ({ target }) => whileDisabled(target, save);
  const button = element("button", { type: "button", onclick }, "Download");
  return element("div", { className: "line" }, element("p", {}, text), button);
}

async function openSigning() {
  await run.refresh();
  await run.refreshOverview();
  const signatures = run.item("signatures");
  const { inspector, qualification } = run.item("job");
  const undecided = run.findings.filter(isUnreviewed).length;
  seen = run.item("last_review");
  const revision = (signatures.at(-1)?.revision ?? 0) + (status() !== "signed");
  setText("#signing-title", `Sign revision ${revision}`);
  setListItems("#signing-summary", summary());
  $("#signatures").replaceChildren(...signatures.map(signatureRow));
  $("#signer").value = $("#reviewer").value;
  const isInspector = ["", $("#signer").value.trim()].includes(inspector.trim());
  $("#qualification").value = isInspector ? qualification : "";
  setText("#signing-error", undecided ? `Findings to decide first: ${undecided}` : "");
  set("#sign", { disabled: undecided > 0 });
  $("#signing-dialog").showModal();
}

async function sign() {
  const signer = { name: $("#signer").value, qualification: $("#qualification").value };
  const body = { ...signer, seen, pdf: $("#keep-pdf").checked };
  const { revision } = await requestJson(run.path("/signatures"), { method: "POST", body });
  await run.refresh();
  await run.refreshOverview();
  notify(`revision ${revision} is signed, and kept in the run's folder`);
}

function openJob() {
  jobForm.fillFromRun(run);
  setText("#job-error", "");
  $("#job-dialog").showModal();
}

/** Has a dialog's form do some work, and close unless that fails. */
function onSubmit(form, work) {
  const button = form.querySelector(".go");
  form.onsubmit = async (event) => {
    event.preventDefault();
    button.disabled = true;
    await work().then(
      () => form.parentElement.close(),
      ({ message }) => setText(form.querySelector(".error"), capitalised(message)),
    );
    button.disabled = false;
  };
}

export function start(given, { focus }) {
  run = given;
  jobForm.start(() => run.item("welds").find(({ name }) => name === focus.weld)?.middle);
  onSubmit($("#job"), () => jobForm.saveToRun(run));
  onSubmit($("#signing"), sign);
  $("#open-job").onclick = openJob;
  $("#open-signing").onclick = ({ target }) => whileDisabled(target, openSigning);
  $("#open-keys").onclick = () => $("#keys-dialog").showModal();
  for (const button of all("[data-close]")) button.onclick = () => button.closest("dialog").close();
  for (const [kind, query] of [
    ["html", ""],
    ["pdf", "?pdf"],
  ]) {
    $(`#report-${kind}`).onclick = ({ target }) =>
      whileDisabled(target, async () => {
        await run.refresh(); // which waits for the reviews that are on their way
        await download(run.path(`/report${query}`), `${run.name}-report.${kind}`);
      });
  }
}
