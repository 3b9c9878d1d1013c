// The weld that is in focus: its verdict, the buttons that decide on it, and its attachments.

import { $, all, capitalised, element, notify, set, setListItems, setText } from "../dom.js";
import { showPicture } from "../review/finding_panel.js";
import { reviewer } from "../review/run.js";
import { reviewLine, unitsOf } from "../review/wording.js";

let run;
let weld;
let attachmentsShown;
const drafts = new Map(); // for each weld, a comment that is typed and not yet sent

/** The name that the weld in focus has now, as the job or the map may have changed it. */
export function sameWeld() {
  const welds = run.item("welds");
  const same = welds.find(({ middle }) => String(middle) === String(weld?.middle));
  return (same ?? welds.find(({ name }) => name === weld?.name))?.name;
}

function submit(fields) {
  const name = reviewer();
  const review = { ...fields, reviewer: name, seen: run.item("last_review") };
  return name ? run.submit(review) : Promise.reject(new Error("give your name first"));
}

function attachmentRow({ id, file, distance, verdict }) {
  const view = () => {
    showPicture($("#attachment-picture"), run.path(`/attachments/${id}`));
    $("#attachment-dialog").showModal();
  };
  const remove = ({ target }) => {
    target.disabled = true;
    submit({ action: "remove", attachment: id }).then(
      () => notify(`A${id} and its findings are removed; Undo brings them back`),
      ({ message }) => {
        target.disabled = false;
        notify(message);
      },
    );
  };
  return element(
    "div",
    { className: "line" },
    element("p", {}, `A${id}, ${file}, at ${unitsOf(run).distance.text(distance)}: ${verdict}`),
    element("button", { onclick: view }, "View"),
    element("button", { onclick: remove }, "Remove"),
  );
}

export function show(focus) {
  if (focus.weld !== weld?.name) $("#weld-comment").value = drafts.get(focus.weld) ?? "";
  weld = run.item("welds").find(({ name }) => name === focus.weld);
  set("#weld", { hidden: !weld });
  if (!weld) return;
  const { verdict = "", reason = "", reviews = [], share } = run.item(`verdict/${weld.name}`) ?? {};
  const inspected = share === undefined ? "" : `, ${+(share * 100).toFixed(1)} % inspected`;
  setText("#weld-title", `Weld ${weld.name}${inspected}`);
  set("#verdict", { textContent: verdict, className: `tag ${verdict}` });
  setText("#reason", capitalised(reason));
  $("#weld-comment").placeholder = `Comment on weld ${weld.name}`;
  const earlier = run.overview?.earlier?.verdicts[weld.name];
  const lastTime = earlier?.verdict ? [`Last time: ${earlier.verdict}; ${earlier.reason}`] : [];
  setListItems("#weld-reviews", [...lastTime, ...reviews.map(reviewLine)]);
  const attachments = run.item("attachments").filter((each) => each.weld === weld.name);
  if (JSON.stringify(attachments) === attachmentsShown) return;
  attachmentsShown = JSON.stringify(attachments);
  $("#attachments").replaceChildren(...attachments.map(attachmentRow));
}

async function decide(button) {
  const { name } = weld;
  const comment = $("#weld-comment").value;
  const action = button.dataset.verdict;
  const now = run.item(`verdict/${name}`);
  const isRepeat = now?.verdict === action && now.reviews.at(-1)?.action === action;
  if (isRepeat && !comment.trim()) return;
  try {
    await submit({ action, weld: name, comment });
    drafts.delete(name);
    if (weld?.name === name) $("#weld-comment").value = "";
    const { reason } = run.item(`verdict/${name}`) ?? { reason: "saved" };
    notify(`${name}: ${reason}`, 4);
  } catch ({ message }) {
    notify(message);
  }
}

export function start(given) {
  run = given;
  $("#weld-comment").oninput = ({ target }) => drafts.set(weld.name, target.value);
  for (const button of all("[data-verdict]")) button.onclick = () => decide(button);
}
