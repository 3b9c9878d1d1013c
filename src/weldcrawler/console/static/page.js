// Signs in, and starts the page's parts.

import * as controls from "./controls.js";
import { $, all, capitalised, set, setText } from "./dom.js";
import * as drive from "./drive.js";
import * as findings from "./findings.js";
import * as job from "./job.js";
import * as map from "./map.js";
import * as robot from "./robot.js";
import { requestJson, useToken } from "./server.js";
import * as video from "./video.js";

function showTab(name) {
  document.body.dataset.tab = name;
  for (const part of all("[data-on]")) {
    part.classList.toggle("away", !part.dataset.on.split(" ").includes(name));
  }
  for (const tab of all("nav button")) tab.ariaCurrent = String(tab.dataset.tab === name);
  $("main").scrollTop = 0;
}

function start(setup) {
  set("#sign-in", { hidden: true });
  set("#page", { hidden: false });
  for (const tab of all("nav button")) tab.onclick = () => showTab(tab.dataset.tab);
  showTab("drive");
  map.start(setup, (finding) => {
    findings.choose(finding);
    showTab("findings");
  });
  for (const part of [controls, drive, video, findings, job]) part.start(setup);
  let drawn;
  robot.onState(({ pose, fence }) => {
    const current = JSON.stringify([pose, fence]);
    if (current !== drawn) map.show({ pose, fence });
    drawn = current;
  });
  robot.connect();
}

async function signIn(token) {
  if (token) useToken(token);
  const setup = await requestJson("setup").catch((error) => {
    set("#sign-in", { hidden: false });
    setText("#token-error", token || error.status !== 401 ? capitalised(error.message) : "");
  });
  if (setup && $("#page").hidden) start(setup);
}

function signInByLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  history.replaceState(null, "", location.pathname);
  signIn(token);
}

$("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  signIn($("#token").value);
};
addEventListener("hashchange", signInByLink);
signInByLink();
