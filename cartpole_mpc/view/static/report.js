// A report: its animations, and plots that zoom together.

const MARKS = {
  settled: "good", push: "push", target: "target", limits: "limits",
  tuning: "faint", mode: "third", warning: "warn",
};
const whole = [0, data.duration];
const places = [...document.querySelectorAll(".chart")];
const chartAt = new Map(places.slice(-data.charts.length).map((place, i) => [place, data.charts[i]]));
const pathPlaces = document.querySelectorAll(".path");
const controlPlace = data.control?.length ? places[0] : null;
const IN_CONTROL = [{ name: "the law", style: "target" }, { name: "the MPC", style: "plan" }];
const SHORTEST = 1e-3; // s that a plot can show
const LEAST_DRAG = 12; // px
const unzoom = Object.assign(document.createElement("button"), { id: "unzoom", textContent: "Reset zoom" });

const rules = () => data.marks.map((mark) => ({
  type: "line", x0: mark.time, x1: mark.time, y0: 0, y1: 1, yref: "paper", layer: "below",
  line: { color: color(MARKS[mark.kind]), width: 1, dash: "dot" },
}));

function drawEvents(place, times) {
  const kinds = [...new Set(data.marks.map((mark) => mark.kind))];
  const points = {
    x: data.marks.map((mark) => mark.time),
    y: data.marks.map((mark) => mark.kind),
    text: data.marks.map((mark) => plain(mark.text).replace(/(.{30,}?) /g, "$1<br>")),
    mode: "markers",
    cliponaxis: false,
    marker: { size: 10, symbol: "diamond", color: data.marks.map((mark) => color(MARKS[mark.kind])) },
    hovertemplate: "%{x:.2f} s: %{text}<extra></extra>",
  };
  place.style.height = `${50 + 20 * kinds.length}px`;
  Plotly.react(place, [points], { ...layout(times, [-0.5, kinds.length - 0.5]), hovermode: "closest" }, CONFIG);
}

// A bar for each run, in the colour of whoever has the rig.
function drawControl(place, times) {
  const runs = [...new Set(data.control.map((spell) => spell.run))];
  const bars = IN_CONTROL.map(({ name, style }) => {
    const spells = data.control.filter((spell) => spell.who === name);
    return {
      type: "bar", orientation: "h", name, width: 0.7, marker: { color: color(style) },
      base: spells.map((spell) => spell.times[0]),
      x: spells.map((spell) => spell.times[1] - spell.times[0]),
      y: spells.map((spell) => runs.indexOf(spell.run)),
      hovertemplate: `${name}, from %{base:.2f} s<extra></extra>`,
    };
  });
  const plot = layout(times, [runs.length - 0.5, -0.5]);
  const names = { tickvals: [...runs.keys()], ticktext: runs.map(plain), showticklabels: runs.length > 1 };
  Object.assign(plot.yaxis, names, { showgrid: false });
  place.style.height = `${34 + 24 * runs.length}px`;
  Plotly.react(place, bars, { ...plot, barmode: "overlay", hovermode: "closest" }, CONFIG);
}

// With enough decimals to tell a thousandth of what the line spans between two times.
function hoverFormat(line, times) {
  const [low, high] = valueRange([line], times);
  return `.${Math.max(Math.ceil(3 - Math.log10(high - low)), 0)}~f`;
}

function drawChart(place, times) {
  const { lines, unit } = chartAt.get(place);
  const traces = lines.map((line) => ({ ...trace(line, unit), yhoverformat: hoverFormat(line, times) }));
  Plotly.react(place, traces, { ...layout(times, valueRange(lines, times)), shapes: rules() }, CONFIG);
}

// A two-wheeler's way, from above and to scale.
function drawPath(place, { lines, unit }) {
  const traces = lines.map((line) => ({ ...trace(line, unit), hoverinfo: "skip", hovertemplate: "" }));
  const start = { x: [0], y: [0], mode: "markers+text", text: ["start"], textposition: "bottom center", hoverinfo: "skip" };
  const plot = layout([], undefined);
  const axis = { autorange: true, range: undefined, ticksuffix: ` ${unit}`, fixedrange: true };
  Object.assign(plot.xaxis, axis);
  Object.assign(plot.yaxis, axis, { scaleanchor: "x", autorangeoptions: { include: [-0.1, 0.1] } });
  Plotly.react(place, [...traces, { ...start, marker: { color: color("ink") } }], plot, CONFIG);
}

function zoom(times, plots = places) {
  unzoom.hidden = times[0] === whole[0] && times[1] === whole[1];
  for (const place of plots) {
    (chartAt.has(place) ? drawChart : place === controlPlace ? drawControl : drawEvents)(place, times);
  }
}

// The times from `start` on for `length`, moved and cut to lie within the run.
function within(start, length) {
  length = Math.min(Math.max(length, SHORTEST), data.duration);
  start = Math.min(Math.max(start, 0), data.duration - length);
  return [start, start + length];
}

// One finger drags across a stretch, and two pinch. When a finger goes up or down the browser
// scrolls, and cancels its pointer. Plotly would stop that, so it sees no touches.
function zoomByTouch(place) {
  const fingers = new Map(); // by pointer: its events `from` the gesture's start, and `to` now
  const band = Object.assign(document.createElement("div"), { className: "band" });
  let area, before, chosen; // the plot's box and times at the gesture's start, and the new times
  const share = (x) => Math.min(Math.max((x - area.left) / area.width, 0), 1);
  const time = (x) => before[0] + share(x) * (before[1] - before[0]);

  function drag({ from, to }) {
    const [left, right] = [from.x, to.x].sort((a, b) => a - b);
    band.style.left = `${left - place.getBoundingClientRect().left}px`;
    band.style.width = `${right - left}px`;
    place.append(band);
    chosen = right - left < LEAST_DRAG ? null : within(time(left), time(right) - time(left));
  }

  function pinch(a, b) {
    const gap = (when) => Math.hypot(a[when].x - b[when].x, a[when].y - b[when].y);
    const middle = (when) => (a[when].x + b[when].x) / 2;
    const length = ((before[1] - before[0]) * gap("from")) / Math.max(gap("to"), 1);
    chosen = within(time(middle("from")) - share(middle("to")) * length, length);
    band.remove();
    zoom(chosen, [place]); // the others follow at the end, as all would be too slow
  }

  function end(event) {
    if (!fingers.has(event.pointerId)) return;
    if (chosen) zoom(event.type === "pointerup" ? chosen : before);
    fingers.clear();
    band.remove();
  }

  place.addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true, passive: true });
  place.addEventListener("touchmove", (event) => fingers.size > 1 && event.preventDefault(), { passive: false });
  place.addEventListener("pointerdown", (event) => {
    if (event.pointerType !== "touch") return;
    fingers.set(event.pointerId, { from: event, to: event });
    area = place.querySelector(".nsewdrag").getBoundingClientRect();
    before = [...place.layout.xaxis.range];
    chosen = null;
  });
  place.addEventListener("pointermove", (event) => {
    if (!fingers.has(event.pointerId)) return;
    fingers.get(event.pointerId).to = event;
    (fingers.size > 1 ? pinch : drag)(...fingers.values());
  });
  place.addEventListener("pointerup", end);
  place.addEventListener("pointercancel", end);
}

function draw() {
  zoom(whole);
  pathPlaces.forEach((place, i) => drawPath(place, data.paths[i]));
  document.querySelectorAll("iframe").forEach((frame, i) => {
    frame.srcdoc = data.scenes[i].replace("{darkMode:false}", `{darkMode:${scheme.matches}}`);
  });
}

CONFIG.doubleClick = false;
for (const frame of document.querySelectorAll("iframe")) hideInScene(frame, ".mantine-Notifications-root");
for (const [place, chart] of chartAt) addKey(place, chart.lines);
pathPlaces.forEach((place, i) => addKey(place, data.paths[i].lines));
if (controlPlace) addKey(controlPlace, IN_CONTROL);
document.body.append(unzoom);
unzoom.onclick = () => zoom(whole);
draw();
scheme.onchange = draw;
for (const place of places) {
  zoomByTouch(place);
  place.on("plotly_doubleclick", () => zoom(whole));
  place.on("plotly_relayout", (change) => {
    if ("xaxis.range[0]" in change || "xaxis.range[1]" in change) zoom(place.layout.xaxis.range);
  });
}
