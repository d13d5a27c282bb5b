// The dashboard. A value is sent once, on Enter, and a box otherwise shows what is in force.

const WINDOW = 10; // s that a plot shows
const GAP = 0.5; // s without a sample, across which no line is drawn
const SILENCE = 3000; // ms after which the connection counts as lost
const ANSWER_TIME = 15000; // ms for which an answer is shown
const LEVELS = ["good", "warn", "bad", "bad"];

const byId = (id) => document.getElementById(id);
const fields = [...document.querySelectorAll("form[data-key]")];
const places = [...document.querySelectorAll(".chart")];
const answeredAt = new Map(); // by the element that shows the answer
let socket;
let heardAt = performance.now();
let inForce = {};
let samples = [];
let drawn;

function say(element, text, level) {
  if (element.textContent !== text) element.textContent = text;
  element.className = LEVELS[level] ?? "";
}

function answer(output, text, level) {
  say(output, text, level);
  answeredAt.set(output, performance.now());
}

function forget(output) {
  if (answeredAt.delete(output)) say(output, "");
}

function send(form, request) {
  const output = form.querySelector("output") ?? byId("answer");
  if (socket.readyState !== WebSocket.OPEN) return answer(output, "Not sent: no connection.", 2);
  for (const old of answeredAt.keys()) forget(old);
  say(output, "");
  socket.send(JSON.stringify({ sender: output.id, ...request }));
}

function showValues() {
  for (const form of fields) {
    const box = form.elements.box;
    const value = inForce[form.dataset.key] ?? "";
    if (!box.classList.contains("unsent") && box.value !== value) {
      box.value = value;
      if (box === document.activeElement) box.select?.();
    }
  }
}

// Only the boxes that act are shown, and a new value in force outdates the answer under its box.
function showControls({ values, idle, plans, status }) {
  for (const form of fields) {
    const key = form.dataset.key;
    form.hidden = idle.includes(key);
    if (values[key] !== inForce[key]) forget(form.querySelector("output"));
  }
  for (const group of new Set(fields.map((form) => form.parentElement))) {
    group.hidden = !group.querySelector("form:not([hidden])");
  }
  for (const cell of document.querySelectorAll("[data-learnt]")) say(cell, status[cell.dataset.learnt] ?? "");
  document.body.classList.toggle("under-law", !plans);
  byId("controls").disabled = false;
  inForce = values;
  showValues();
}

function connect() {
  socket = new WebSocket(`ws://${location.host}/panel`);
  socket.onclose = () => {
    heardAt = -Infinity;
    data.page = null; // the picture has lost its socket too, and does not recover by itself
    setTimeout(connect, 1000);
  };
  socket.onmessage = (event) => {
    const message = JSON.parse(event.data);
    heardAt = performance.now();
    if (message.sender) return answer(byId(message.sender), message.text, message.level);
    if (message.page !== data.page) {
      socket.onmessage = null; // or each message would begin the loading anew
      return location.reload();
    }
    say(byId("mode"), message.mode, message.level);
    say(byId("warnings"), message.warnings.join("\n"), 1);
    showControls(message);
    if (message.sample) showScene(true);
    if (message.sample) addSample({ ...message.sample, heardAt });
  };
}

// Before a measurement, any pose would be made up.
function showScene(measured) {
  frame.style.visibility = measured ? "visible" : "hidden";
  byId("unmeasured").hidden = measured;
}

function addSample(sample) {
  const last = samples.at(-1);
  if (last?.time === sample.time) return;
  if (last?.time > sample.time) samples = [];
  samples = [...samples.filter((old) => old.time > sample.time - WINDOW), sample];
}

function history(column, wraps) {
  const x = [];
  const y = [];
  samples.forEach((sample, k) => {
    const before = samples[k - 1] ?? sample;
    const jumps = wraps && Math.abs(sample.values[column] - before.values[column]) > Math.PI;
    const unseen = sample.time - before.time > GAP && sample.heardAt - before.heardAt > 1000 * GAP;
    if (jumps || unseen) {
      x.push(sample.time);
      y.push(null);
    }
    x.push(sample.time);
    y.push(sample.values[column]);
  });
  return { x, y };
}

function draw() {
  if (performance.now() - heardAt > SILENCE) {
    say(byId("mode"), "The connection is lost. The rig may still be running.", 2);
    byId("controls").disabled = true;
  }
  for (const [output, at] of answeredAt) if (performance.now() - at > ANSWER_TIME) forget(output);
  if (drawn === samples) return;
  drawn = samples;
  const now = samples.at(-1)?.time ?? 0;
  const times = [now - WINDOW, now];
  data.charts.forEach((chart, i) => {
    const lines = chart.lines.map((line) => ({ ...line, ...history(line.column, line.wraps) }));
    const traces = lines.map((line) => trace(line, chart.unit));
    const arranged = layout(times, valueRange(lines, times, chart.least));
    Plotly.react(places[i], traces, arranged, { ...CONFIG, staticPlot: true });
  });
}

for (const form of fields) {
  const box = form.elements.box;
  const output = form.querySelector("output");
  const drop = () => {
    box.classList.remove("unsent");
    showValues();
  };
  const cancel = () => {
    if (box.classList.contains("unsent")) answer(output, "Not sent. Press Enter to send a value.", 1);
    drop();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    if (box.classList.contains("unsent")) send(form, { action: "set", key: form.dataset.key, text: box.value });
    drop();
  };
  box.oninput = () => {
    box.classList.add("unsent");
    forget(output);
    say(output, `In force: ${inForce[form.dataset.key] ?? "unknown"}. Press Enter to send.`, 1);
    if (box.tagName === "SELECT") form.requestSubmit();
  };
  box.onblur = cancel;
  box.onkeydown = (event) => {
    if (event.key === "Escape") cancel();
  };
}
for (const button of document.querySelectorAll("button[data-action]")) {
  const form = button.form ?? button;
  button.onclick = () => send(form, { action: button.dataset.action, text: form.elements?.box?.value ?? "" });
  form.onsubmit = (event) => event.preventDefault();
}

const frame = document.querySelector("iframe");
hideInScene(frame, ".mantine-Notifications-root, .mantine-Paper-root, [data-dock-group]");
scheme.onchange = () => {
  frame.src = scheme.matches ? "scene?darkMode" : "scene";
  drawn = undefined;
};
scheme.onchange();
showScene(false);
data.charts.forEach((chart, i) => addKey(places[i], chart.lines.filter((line) => !line.dash)));
connect();
setInterval(draw, 200);
