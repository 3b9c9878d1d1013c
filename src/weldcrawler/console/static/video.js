// The camera's frames with the seam's centreline. The next is asked for once the last is drawn.

import { $, set } from "./dom.js";
import { Socket } from "./server.js";

const FRAME_TIMEOUT = 700; // ms after which the picture is marked as not live

const canvas = $("#video");
const context = canvas.getContext("2d", { alpha: false });
let frameInfo; // the JSON message that comes before each JPEG
let staleTimer;

function showNote(textContent, live) {
  set("#video-note", { textContent, hidden: !textContent });
  $("#camera").classList.toggle("live", live);
}

function draw(picture, { stamp, line, frozen }) {
  const { width, height } = picture;
  set(canvas, { width, height });
  context.drawImage(picture, 0, 0);
  picture.close();
  context.beginPath();
  for (const [x, y] of line ?? []) context.lineTo(x * width, y * height);
  context.lineJoin = context.lineCap = "round";
  for (const [colour, thickness] of [["#000", 0.014], ["#00ff66", 0.007]]) {
    Object.assign(context, { strokeStyle: colour, lineWidth: thickness * width }).stroke();
  }
  canvas.dataset.stamp = stamp;
  if (frozen) showNote("The camera is frozen", false);
  else showNote(line?.length === 0 ? "No seam in view" : "", true);
  clearTimeout(staleTimer);
  staleTimer = setTimeout(() => showNote("No picture", false), FRAME_TIMEOUT);
}

const socket = new Socket("video", {
  opened: () => socket.send("next"),
  async received(message) {
    if (message instanceof Blob) {
      const info = frameInfo;
      await createImageBitmap(message).then((picture) => draw(picture, info), console.warn);
    } else {
      frameInfo = message; // null if the robot has no new frame
      if (frameInfo) return;
    }
    socket.send("next");
  },
});

/** The video runs only while it can be seen, so that the robot's camera may idle. */
export function start() {
  const update = () => (document.hidden || !canvas.offsetParent ? socket.close() : socket.open());
  document.addEventListener("visibilitychange", update);
  new IntersectionObserver(update).observe(canvas);
}
