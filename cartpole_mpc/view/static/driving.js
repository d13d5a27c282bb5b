// Driving a two-wheeler, only for as long as a key or the pad is held.

const REPEAT = 100; // ms, well within the time after which a command lapses
const DEAD_ZONE = 0.15; // of the way to the pad's edge
// [ahead, left], by the key's place on the keyboard
const WAYS = {
  ArrowUp: [1, 0], ArrowDown: [-1, 0], ArrowLeft: [0, 1], ArrowRight: [0, -1],
  KeyW: [1, 0], KeyS: [-1, 0], KeyA: [0, 1], KeyD: [0, -1],
};

const pad = byId("pad");
const held = new Map(); // the way of each key or pointer
let isDriving = false;

const clamp = (share) => Math.max(-1, Math.min(share, 1));

function drive() {
  if (byId("controls").disabled || socket.readyState !== WebSocket.OPEN) held.clear();
  const [ahead, left] = [0, 1].map((i) => clamp([...held.values()].reduce((sum, way) => sum + way[i], 0)));
  pad.style.setProperty("--ahead", ahead);
  pad.style.setProperty("--left", left);
  if (!held.size && !isDriving) return;
  isDriving = held.size > 0;
  const boxes = [byId("speed"), byId("turn")];
  const isValid = boxes.every((box) => box.validity.valid);
  const speeds = [ahead, left].map((share, i) => (isValid ? share * boxes[i].valueAsNumber : 0));
  send(byId("drive"), { action: "drive", text: speeds.join(" ") });
  if (!isValid) answer(byId("driven"), "The speed and the turn must be numbers, from 0 up.", 2);
}

function letGo() {
  held.clear();
  drive();
}

function onKeyDown(event) {
  // A shortcut may take the focus, or hide the release of other keys.
  if (event.ctrlKey || event.metaKey || event.altKey) return letGo();
  if (!WAYS[event.code] || event.target.closest?.("input, select")) return;
  event.preventDefault();
  event.stopPropagation(); // the picture would move its camera
  if (event.repeat) return; // so a key that was let go of by the page must be pressed anew
  held.set(event.code, WAYS[event.code]);
  drive();
}

function listen(view) {
  view.addEventListener("keydown", onKeyDown, true);
  view.addEventListener("keyup", (event) => held.delete(event.code) && drive(), true);
  for (const name of ["blur", "pagehide", "contextmenu"]) view.addEventListener(name, letGo);
}

function point(event) {
  const { x, y, width, height } = pad.getBoundingClientRect();
  const way = [1 - (2 * (event.clientY - y)) / height, 1 - (2 * (event.clientX - x)) / width];
  const beyond = (share) => (Math.sign(share) * Math.max(Math.abs(share) - DEAD_ZONE, 0)) / (1 - DEAD_ZONE);
  held.set(event.pointerId, way.map(beyond));
}

pad.onpointerdown = (event) => {
  if (event.button) return;
  window.focus(); // now, as it would let go of the pad if the picture lost the focus later
  pad.setPointerCapture(event.pointerId);
  point(event);
  drive();
};
pad.onpointermove = (event) => held.has(event.pointerId) && point(event);
pad.onlostpointercapture = (event) => held.delete(event.pointerId) && drive();
pad.oncontextmenu = (event) => {
  event.preventDefault(); // a long touch is no call for a menu
  event.stopPropagation();
};
byId("drive").onkeydown = (event) => event.key === "Enter" && event.target.blur();
byId("stop").addEventListener("click", letGo);
document.addEventListener("visibilitychange", letGo);
listen(window);
frame.addEventListener("load", () => listen(frame.contentWindow));
setInterval(drive, REPEAT);
