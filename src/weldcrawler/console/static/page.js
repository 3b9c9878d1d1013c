// Signs in, and starts the page's parts.

import * as controls from "./controls.js";
import { $, all } from "./dom.js";
import * as drive from "./drive.js";
import * as findings from "./findings.js";
import * as job from "./job.js";
import * as map from "./map.js";
import * as robot from "./robot.js";
import { signIn } from "./sign_in.js";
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

signIn("setup", start);
