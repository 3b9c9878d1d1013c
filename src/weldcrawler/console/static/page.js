// Signs in, and starts the page's parts.

import * as controls from "./controls.js";
import { $, all, sentence, set, write } from "./dom.js";
import * as drive from "./drive.js";
import * as findings from "./findings.js";
import * as job from "./job.js";
import * as map from "./map.js";
import * as robot from "./robot.js";
import { read, useToken } from "./server.js";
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
  let last;
  robot.watch(({ pose, fence }) => {
    const now = JSON.stringify([pose, fence]);
    if (now !== last) map.show({ pose, fence });
    last = now;
  });
  robot.connect();
}

async function signIn(token) {
  if (token) useToken(token);
  const setup = await read("setup").catch((error) => {
    set("#sign-in", { hidden: false });
    write("#token-error", token || error.status !== 401 ? sentence(error.message) : "");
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
