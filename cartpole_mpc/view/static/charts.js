// What every page's plots share.

const scheme = matchMedia("(prefers-color-scheme: dark)");
const color = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
// Plotly reads tags in its labels, and a joint's name is only text.
const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;");

// A line that is `aside` does not set the scale, unless it is near.
const STYLES = {
  measured: { color: "first" },
  held: { color: "first", shape: "hv" },
  first: { color: "first" },
  second: { color: "second" },
  third: { color: "third" },
  fourth: { color: "fourth" },
  broad: { color: "faint", width: 6, opacity: 0.4 },
  asked: { color: "faint", width: 1, shape: "hv" },
  plan: { color: "plan", width: 1, opacity: 0.5, aside: true },
  target: { color: "target", dash: "dot", aside: true },
  limits: { color: "limits", width: 1, dash: "dash", aside: true },
};

function trace(line, unit) {
  const style = STYLES[line.style];
  return {
    x: line.x,
    y: line.y,
    name: plain(line.name),
    mode: "lines",
    opacity: style.opacity,
    line: { color: color(style.color), width: style.width ?? 1.8, shape: style.shape, dash: line.dash ?? style.dash },
    hoverinfo: style.aside ? "skip" : "all",
    hovertemplate: style.aside ? "" : `%{y} ${plain(unit.replace("no unit", ""))}`,
  };
}

function layout(times, values) {
  const axis = { gridcolor: color("rule"), zeroline: false };
  return {
    margin: { l: 48, r: 12, t: 6, b: 22 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { color: color("faint"), family: "system-ui, sans-serif", size: 11 },
    hovermode: "x unified",
    hoverlabel: { bgcolor: color("field"), font: { color: color("ink") }, namelength: 24 },
    showlegend: false,
    xaxis: { ...axis, range: [...times], ticksuffix: " s", hoverformat: ".4~f" },
    yaxis: { ...axis, range: values, fixedrange: true, exponentformat: "none", automargin: true, ticklabelstandoff: 6 },
  };
}

const CONFIG = { displayModeBar: false, responsive: true, showTips: false };

// The range of values to show between two times, at least `least` high.
function valueRange(lines, [start, end], least = 1e-9) {
  const shown = (line) =>
    line.y.filter((y, k) => y !== null && (line.x[k + 1] ?? line.x[k]) >= start && (line.x[k - 1] ?? line.x[k]) <= end);
  const span = (values) => values.reduce(([a, b], y) => [Math.min(a, y), Math.max(b, y)], [Infinity, -Infinity]);
  const main = lines.filter((line) => !STYLES[line.style].aside).flatMap(shown);
  if (!main.length) return [-1, 1];
  let [low, high] = span(main);
  const reach = Math.max(high - low, least);
  const near = lines.flatMap(shown).filter((y) => y > low - reach && y < high + reach);
  [low, high] = span([low, high, ...near]);
  const half = 0.55 * Math.max(high - low, least);
  return [(low + high) / 2 - half, (low + high) / 2 + half];
}

function addKey(place, lines) {
  for (const [name, style] of new Map(lines.map((line) => [line.name, line.style]))) {
    const entry = place.previousElementSibling.appendChild(document.createElement("span"));
    entry.textContent = name;
    entry.style.setProperty("--color", `var(--${STYLES[style].color})`);
  }
}

// viser's page has notices and panels of its own, which are of no use here.
function hideInScene(frame, selectors) {
  frame.addEventListener("load", () => {
    const style = frame.contentDocument.createElement("style");
    style.textContent = `${selectors} { display: none !important }`;
    frame.contentDocument.head.append(style);
  });
}
