// A report: its animations, and plots that zoom together.

const MARKS = {
  settled: "good", push: "push", target: "target", limits: "limits",
  tuning: "faint", mode: "third", warning: "warn",
};
const whole = [0, data.duration];
const places = [...document.querySelectorAll(".chart")];
const linesOf = new Map();

const rules = () => data.marks.map((mark) => ({
  type: "line", x0: mark.time, x1: mark.time, y0: 0, y1: 1, yref: "paper", layer: "below",
  line: { color: color(MARKS[mark.kind]), width: 1, dash: "dot" },
}));

function drawEvents(place) {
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
  Plotly.react(place, [points], { ...layout(whole, [-0.5, kinds.length - 0.5]), hovermode: "closest" }, CONFIG);
}

function drawChart(place, { lines, unit }) {
  if (!linesOf.has(place)) addKey(place, lines);
  linesOf.set(place, lines);
  const traces = lines.map((line) => trace(line, unit));
  Plotly.react(place, traces, { ...layout(whole, valueRange(lines, whole)), shapes: rules() }, CONFIG);
}

function zoom(times) {
  for (const place of places) {
    const change = { "xaxis.range": [...times] };
    if (linesOf.has(place)) change["yaxis.range"] = valueRange(linesOf.get(place), times);
    Plotly.relayout(place, change);
  }
}

function draw() {
  if (data.marks.length) drawEvents(places[0]);
  places.slice(-data.charts.length).forEach((place, i) => drawChart(place, data.charts[i]));
  document.querySelectorAll("iframe").forEach((frame, i) => {
    frame.srcdoc = data.scenes[i].replace("{darkMode:false}", `{darkMode:${scheme.matches}}`);
  });
}

CONFIG.doubleClick = false;
for (const frame of document.querySelectorAll("iframe")) hideInScene(frame, ".mantine-Notifications-root");
draw();
scheme.onchange = draw;
for (const place of places) {
  place.on("plotly_doubleclick", () => zoom(whole));
  place.on("plotly_relayout", (change) => {
    if ("xaxis.range[0]" in change || "xaxis.range[1]" in change) zoom(place.layout.xaxis.range);
  });
}
