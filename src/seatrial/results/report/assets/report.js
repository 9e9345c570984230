"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const length = data.end - data.begin;
const tip = document.getElementById("tip");
const buttons = [...document.querySelectorAll("#switch button")];
const AXIS = 22;
const POD_MARGIN = 52;
const STATES = ["waiting", "starting", "running"];
let shown = 0;

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const number = (value, digits) => value.toLocaleString("en-US", { maximumFractionDigits: digits });
const share = ([, requested, allocatable]) => (allocatable ? requested / allocatable : 0);

function amount(resource, size) {
  if (resource === "cpu") return `${number(size / 1000, 2)} cores`;
  if (!/^(memory$|ephemeral-storage$|hugepages-)/.test(resource)) return number(size, 0);
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), 6);
  return `${number(size / 1024 ** power, 1)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power]}`;
}

// Written as --at takes it, and as precise as the run's length calls for.
function moment(seconds, scale = length) {
  const digits = Math.min(Math.max(3 - Math.floor(Math.log10(scale)), 0), 9);
  let rest = Number(seconds.toFixed(digits));
  let text = "";
  for (const [unit, size] of [["d", 86400], ["h", 3600], ["m", 60]]) {
    if (rest >= size) text += Math.floor(rest / size) + unit;
    rest %= size;
  }
  return rest || !text ? `${text}${number(rest, digits)}s` : text;
}

function pen(canvas, height) {
  canvas.style.height = `${height}px`;
  const width = canvas.clientWidth;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  context.textBaseline = "middle";
  return [context, width];
}

function label(context, text, x, y, align) {
  context.fillStyle = colour("soft");
  context.textAlign = align;
  context.fillText(text, x, y);
}

function box(context, fill, ...place) {
  context.fillStyle = fill;
  context.fillRect(...place);
}

function timeAxis(context, left, width, y) {
  const least = length / Math.max(width / 70, 1);
  const power = 10 ** Math.floor(Math.log10(least < 1 ? least : least / 86400));
  const round = [1, 2, 5, 10].map((factor) => factor * power * (least < 1 ? 1 : 86400));
  const clock = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
  const step = (least < 1 || least > 86400 ? round : clock).find((size) => size >= least);
  for (let tick = Math.ceil(data.begin / step); tick * step <= data.end; tick++) {
    const x = ((tick * step - data.begin) / length) * width;
    box(context, colour("line"), left + x, y, 1, 5);
    label(context, moment(tick * step), left + x, y + 14, x > width - 20 ? "right" : "center");
  }
}

// `read` gives the text for a place on the canvas, or nothing where there is none.
function hover(canvas, read, leave = () => {}) {
  canvas.onpointermove = canvas.onpointerdown = (event) => {
    const frame = canvas.getBoundingClientRect();
    tip.textContent = read(event.clientX - frame.left, event.clientY - frame.top) ?? "";
    tip.hidden = !tip.textContent;
    tip.style.left = "0";
    const room = document.documentElement.clientWidth - tip.offsetWidth - 8;
    tip.style.left = `${Math.min(event.clientX + 14, room)}px`;
    tip.style.top = `${Math.max(event.clientY - tip.offsetHeight - 10, 4)}px`;
  };
  canvas.onpointerleave = () => {
    tip.hidden = true;
    leave();
  };
}

function usage(name, point) {
  if (!point?.[2]) return "no node offers it";
  return `${number(share(point) * 100, 1)}%: ${amount(name, point[1])} of ${amount(name, point[2])}`;
}

function drawGauge(canvas, { name, points }) {
  const [context, width] = pen(canvas, 44);
  const point = points.at(-1);
  box(context, colour("heat-low"), 0, 6, width, 16);
  box(context, colour(share(point) > 1 ? "bad" : "accent"), 0, 6, width * Math.min(share(point), 1), 16);
  label(context, `${amount(name, point[1])} of ${amount(name, point[2])}`, 0, 35, "left");
}

function drawHistory(canvas, resource, cursor) {
  const { name, points } = resource;
  const [left, top, height] = [40, 12, 130];
  const [context, full] = pen(canvas, top + height + AXIS);
  const width = full - left - 2;
  const peak = Math.max(...points.map(share));
  const ceiling = [0.02, 0.04, 0.2].find((limit) => peak * 1.1 < limit) ?? Math.max(Math.ceil(peak), 1);
  const x = (time) => left + ((time - data.begin) / length) * width;
  const y = (value) => top + height * (1 - value / ceiling);
  for (const value of [0, ceiling / 2, ceiling]) {
    box(context, colour("line"), left, Math.round(y(value)), width, 1);
    label(context, `${number(value * 100, 0)}%`, left - 7, y(value), "right");
  }
  timeAxis(context, left, width, top + height);

  const line = new Path2D();
  points.forEach((point, index) => {
    line.lineTo(x(point[0]), y(share(point)));
    line.lineTo(x(points[index + 1]?.[0] ?? data.end), y(share(point)));
  });
  Object.assign(context, { strokeStyle: colour("accent"), lineWidth: 1.75, lineJoin: "round" });
  context.stroke(line);
  line.lineTo(x(data.end), y(0));
  line.lineTo(x(points[0][0]), y(0));
  context.fillStyle = `${colour("accent")}22`;
  context.fill(line);
  if (cursor !== undefined) box(context, colour("soft"), x(cursor), top, 1, height);

  const read = (across) => {
    const time = data.begin + Math.min(Math.max((across - left) / width, 0), 1) * length;
    drawHistory(canvas, resource, time);
    return `${name} at ${moment(time)}\n${usage(name, points.findLast((point) => point[0] <= time))}`;
  };
  hover(canvas, read, () => drawHistory(canvas, resource));
}

// A colour for each cell value: 0 is no node, then 1 + the percentage.
function palette() {
  const channels = (name) => colour(name).match(/\w\w/g).map((pair) => parseInt(pair, 16));
  const stops = ["heat-low", "heat-middle", "heat-high"].map(channels);
  const [absent, over] = [colour("card"), colour("bad")];
  return Array.from({ length: 256 }, (_, cell) => {
    if (cell === 0 || cell > 101) return cell ? over : absent;
    const stop = cell > 51 ? 1 : 0;
    const along = (cell - 1) / 50 - stop;
    return `rgb(${stops[stop].map((low, index) => Math.round(low + (stops[stop + 1][index] - low) * along))})`;
  });
}

function describeCell(name, [first, last, count], column, cell) {
  const nodes = count > 1 ? `${count} nodes, ${first} to ${last}` : first;
  const [from, to] = [column, column + 1].map((edge) => data.begin + (edge * length) / data.columns);
  const when = length ? `${moment(from)} to ${moment(to)}\n` : "";
  const level = `${length || count > 1 ? "peak " : ""}${cell - 1}%${cell === 255 ? " or more" : ""}`;
  return `${nodes}\n${when}${cell ? `${name}: ${level}` : `absent, or offers no ${name}`}`;
}

function drawHeat(canvas) {
  const { name, heat } = data.resources[shown];
  const cells = Uint8Array.from(atob(heat), (character) => character.charCodeAt(0));
  const pitch = Math.min(Math.max(Math.floor(480 / data.bands.length), 4), 22);
  const height = pitch * data.bands.length;
  const [context, full] = pen(canvas, height + (length ? AXIS : 0) + 4);
  const room = Math.min(full * 0.4, 240);
  const names = data.labels.map((forms) => forms.find((text) => context.measureText(text).width <= room) ?? forms.at(-1));
  const left = Math.ceil(Math.min(Math.max(...names.map((text) => context.measureText(text).width)), room)) + 10;
  const width = full - left;
  const edge = (column) => left + Math.round((column * width) / data.columns);
  const [colours, thickness, labelEvery] = [palette(), pitch > 7 ? pitch - 2 : pitch, Math.ceil(14 / pitch)];

  names.forEach((text, band) => {
    const top = band * pitch;
    if (band % labelEvery === labelEvery >> 1) label(context, text, left - 8, top + thickness / 2, "right");
    cells.subarray(band * data.columns, (band + 1) * data.columns).forEach((cell, column) => {
      const size = edge(column + 1) - edge(column);
      // A single instant has no time to spread over, so its rows are bars.
      box(context, colours[length ? cell : Math.min(cell, 1)], edge(column), top, size, thickness);
      if (length || !cell) return;
      box(context, colour(cell > 101 ? "bad" : "accent"), left, top, size * Math.min((cell - 1) / 100, 1), thickness);
    });
  });
  if (length) timeAxis(context, left, width, height);
  buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === shown));

  hover(canvas, (across, down) => {
    const [band, column] = [Math.floor(down / pitch), Math.floor(((across - left) / width) * data.columns)];
    if (!data.bands[band] || column < 0 || column >= data.columns) return null;
    return describeCell(name, data.bands[band], column, cells[band * data.columns + column]);
  });
}

function drawCounts(canvas) {
  const { counts } = data.pods;
  const [left, top, height] = [POD_MARGIN, 8, 130];
  const [context, full] = pen(canvas, top + height + AXIS);
  const [width, bins] = [full - left - 2, counts[0].length];
  const peak = Math.max(...counts.flat(), 1);
  const unit = 2 * 10 ** Math.max(Math.floor(Math.log10(peak / 4)), 0);
  const ceiling = Math.ceil(peak / unit) * unit;
  const x = (bin) => left + (bin * width) / bins;
  const y = (count) => top + height * (1 - count / ceiling);
  for (const count of [0, ceiling / 2, ceiling]) {
    box(context, colour("line"), left, Math.round(y(count)), width, 1);
    label(context, number(count, 0), left - 7, y(count), "right");
  }
  timeAxis(context, left, width, top + height);
  for (const state of [2, 1, 0].filter((each) => counts[each].some(Boolean))) {
    const line = new Path2D();
    counts[state].forEach((count, bin) => [bin, bin + 1].forEach((edge) => line.lineTo(x(edge), y(count))));
    Object.assign(context, { strokeStyle: colour(STATES[state]), lineWidth: 1.75, lineJoin: "round" });
    context.stroke(line);
    line.lineTo(x(bins), y(0));
    line.lineTo(x(0), y(0));
    context.fillStyle = `${colour(STATES[state])}22`;
    context.fill(line);
  }
  hover(canvas, (across) => {
    const bin = Math.floor(((across - left) / width) * bins);
    if (bin < 0 || bin >= bins) return null;
    const [from, to] = [bin, bin + 1].map((edge) => moment(data.begin + (edge * length) / bins));
    return [`${from} to ${to}, at most`, ...STATES.map((name, state) => `${number(counts[state][bin], 0)} ${name}`)].join("\n");
  });
}

function describeLife([name, node, outcome, edges]) {
  const lengths = STATES.map((state, index) => [state, Math.min(edges[index + 1], data.end) - edges[index]]);
  const states = lengths.filter(([, time]) => time > 0).map(([state, time]) => `${state} for ${moment(time, time)}`);
  return [name, `created at ${moment(edges[0])}`, ...states, node ? `${outcome}, on ${node}` : outcome].join("\n");
}

function drawLives(canvas) {
  const { lives } = data.pods;
  const pitch = Math.min(Math.max(Math.floor(360 / lives.length), 3), 18);
  const [left, height] = [POD_MARGIN, pitch * lives.length + 2];
  const [context, full] = pen(canvas, height + AXIS);
  const width = full - left - 2;
  const x = (time) => left + Math.round(((time - data.begin) / length) * width);
  lives.forEach(([, , , edges], row) => {
    let start = x(edges[0]);
    STATES.forEach((state, index) => {
      if (edges[index + 1] === edges[index]) return;
      const size = Math.max(x(edges[index + 1]) - start, 1);
      box(context, colour(state), start, row * pitch, size, pitch - (pitch > 7 ? 3 : 1));
      start += size;
    });
  });
  box(context, colour("line"), left, height, width, 1);
  timeAxis(context, left, width, height);
  hover(canvas, (_, down) => {
    const life = lives[Math.floor(down / pitch)];
    return life && describeLife(life);
  });
}

function draw() {
  document.querySelectorAll(".chart").forEach((canvas, index) => {
    (length ? drawHistory : drawGauge)(canvas, data.resources[index]);
  });
  document.querySelectorAll(".scaling").forEach((canvas, index) => drawScaling(canvas, data.scaling[index]));
  if (buttons.length) drawHeat(document.getElementById("heat"));
  if (!data.pods) return;
  drawCounts(document.getElementById("counts"));
  drawLives(document.getElementById("lives"));
}

buttons.forEach((button, index) => {
  button.onclick = () => {
    shown = index;
    draw();
  };
});
if (!length) document.querySelector(".legend")?.remove();
addEventListener("resize", draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
draw();
