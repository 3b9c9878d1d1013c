// The camera's frames with the fitted line. The next is asked for once the last is drawn.

import { $, set } from "./dom.js";
import { Socket } from "./server.js";

const STALE = 700; // ms after which the picture is marked as not live

const canvas = $("#video");
const pen = canvas.getContext("2d", { alpha: false });
let heading;
let staleness;

function note(textContent, live) {
  set("#video-note", { textContent, hidden: !textContent });
  $("#camera").classList.toggle("live", live);
}

function draw(picture, { stamp, line, frozen }) {
  const { width, height } = picture;
  set(canvas, { width, height });
  pen.drawImage(picture, 0, 0);
  picture.close();
  pen.beginPath();
  for (const [x, y] of line ?? []) pen.lineTo(x * width, y * height);
  pen.lineJoin = pen.lineCap = "round";
  for (const [colour, share] of [["#000", 0.014], ["#00ff66", 0.007]]) {
    Object.assign(pen, { strokeStyle: colour, lineWidth: share * width }).stroke();
  }
  canvas.dataset.stamp = stamp;
  note(frozen ? "The camera is frozen" : line?.length === 0 ? "No seam in view" : "", !frozen);
  clearTimeout(staleness);
  staleness = setTimeout(() => note("No picture", false), STALE);
}

const socket = new Socket("video", {
  opened: () => socket.send("next"),
  async received(message) {
    if (message instanceof Blob) {
      const own = heading;
      await createImageBitmap(message).then((picture) => draw(picture, own), console.warn);
    } else if ((heading = message)) {
      return;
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
