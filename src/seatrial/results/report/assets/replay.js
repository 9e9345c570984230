// The charts of a replay's report: allocation, the nodes' heat map, and pods over time.

import { box, fitted, pen, roundUp, shareCeiling, steps, timeAxis, timeScale, write } from "./kit/canvas.js";
import { colour, heat } from "./kit/colours.js";
import { count, digitsFor, moment, percent, share, usage } from "./kit/format.js";
import { AXIS, charts, data, finePercent, length, overTime, timePlot, when } from "./page.js";

const STATES = ["waiting", "starting", "running"];
const buttons = [...document.querySelectorAll("#switch button")];
let shown = 0;

function drawGauge(canvas, index) {
  const { name, points } = data.resources[index];
  const [, requested, allocatable] = points.at(-1);
  const full = share(requested, allocatable);
  const [context, width] = pen(canvas, 44);
  box(context, "heat-low", 0, 6, width, 16);
  box(context, full > 1 ? "bad" : "accent", 0, 6, width * Math.min(full, 1), 16);
  write(context, usage(name, requested, allocatable), 0, 35);
}

function drawHistory(canvas, index, cursor) {
  const { name, points } = data.resources[index];
  const shares = points.map(([time, ...amounts]) => [time, share(...amounts)]);
  const { context, x, y, timeAt } = timePlot(canvas, shareCeiling(Math.max(...shares.map(([, value]) => value))), percent, cursor);
  steps(context, shares, data.end, x, y, { name: "accent", wash: 0.13, width: 1.75 });
  return (across) => {
    const [, ...amounts] = points.findLast(([since]) => since <= timeAt(across)) ?? [];
    const used = amounts[1] ? `${finePercent(share(...amounts))}: ${usage(name, ...amounts)}` : "no node offers it";
    return `${name} at ${when(timeAt(across))}\n${used}`;
  };
}

/** A cell is 0 where there is no node, and otherwise 1 + the percentage. */
function describeCell(name, [first, last, size], column, cell) {
  const nodes = size > 1 ? `${size} nodes, ${first} to ${last}` : first;
  const [from, to] = [column, column + 1].map((edge) => data.begin + (edge * length) / data.columns);
  const stretch = length ? `${when(from)} to ${when(to)}\n` : "";
  const level = `${length || size > 1 ? "peak " : ""}${cell - 1}%${cell === 255 ? " or more" : ""}`;
  return `${nodes}\n${stretch}${cell ? `${name}: ${level}` : `absent, or offers no ${name}`}`;
}

function drawHeat(canvas) {
  const { name, heat: encoded } = data.resources[shown];
  const cells = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
  const pitch = Math.min(Math.max(Math.floor(480 / data.bands.length), 4), 22);
  const height = pitch * data.bands.length;
  const [context, full] = pen(canvas, height + (length ? AXIS : 0) + 4);
  const room = Math.min(full * 0.4, 240);
  const left = Math.ceil(Math.max(...data.labels.map((forms) => fitted(context, forms, { room }).width))) + 10;
  const width = full - left;
  const edge = (column) => left + Math.round((column * width) / data.columns);
  const [thickness, labelEvery] = [pitch > 7 ? pitch - 2 : pitch, Math.ceil(14 / pitch)];

  data.labels.forEach((forms, band) => {
    const top = band * pitch;
    if (band % labelEvery === labelEvery >> 1) write(context, forms, left - 8, top + thickness / 2, { align: "right", room });
    cells.subarray(band * data.columns, (band + 1) * data.columns).forEach((cell, column) => {
      if (!cell) return;
      const [size, level] = [edge(column + 1) - edge(column), (cell - 1) / 100];
      // A single instant has no time to spread over, so its rows are bars.
      context.fillStyle = length ? heat(level) : colour("heat-low");
      context.fillRect(edge(column), top, size, thickness);
      if (!length) box(context, level > 1 ? "bad" : "accent", left, top, size * Math.min(level, 1), thickness);
    });
  });
  if (length) timeAxis(context, data.begin, data.end, timeScale(data.begin, data.end, left, full), height);
  buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === shown));

  return (across, down) => {
    const [band, column] = [Math.floor(down / pitch), Math.floor(((across - left) / width) * data.columns)];
    if (!data.bands[band] || column < 0 || column >= data.columns) return null;
    return describeCell(name, data.bands[band], column, cells[band * data.columns + column]);
  };
}

function drawCounts(canvas) {
  const { counts } = data.pods;
  const start = (bin) => data.begin + (bin * length) / counts[0].length;
  const { context, x, y } = timePlot(canvas, roundUp(Math.max(...counts.flat())), count);
  for (const state of [2, 1, 0].filter((each) => counts[each].some(Boolean))) {
    const points = counts[state].map((pods, bin) => [start(bin), pods]);
    steps(context, points, data.end, x, y, { name: STATES[state], wash: 0.13, width: 1.75 });
  }
  return (across) => {
    const bin = counts[0].findIndex((_, each) => x(start(each)) <= across && across < x(start(each + 1)));
    if (bin < 0) return null;
    const lines = STATES.map((name, state) => `${count(counts[state][bin])} ${name}`);
    return [`${when(start(bin))} to ${when(start(bin + 1))}, at most`, ...lines].join("\n");
  };
}

function describeLife([name, node, outcome, edges]) {
  const lengths = STATES.map((state, index) => [state, Math.min(edges[index + 1], data.end) - edges[index]]);
  const states = lengths.filter(([, time]) => time > 0).map(([state, time]) => `${state} for ${moment(time, digitsFor(time))}`);
  return [name, `created at ${when(edges[0])}`, ...states, node ? `${outcome}, on ${node}` : outcome].join("\n");
}

function drawLives(canvas) {
  const { lives } = data.pods;
  const pitch = Math.min(Math.max(Math.floor(360 / lives.length), 3), 18);
  const [left, floor] = [52, pitch * lives.length + 2];
  const { context, right, x } = overTime(canvas, left, floor);
  lives.forEach(([, , , edges], row) => {
    let start = Math.round(x(edges[0]));
    STATES.forEach((state, index) => {
      if (edges[index + 1] === edges[index]) return;
      const size = Math.max(Math.round(x(edges[index + 1])) - start, 1);
      box(context, state, start, row * pitch, size, pitch - (pitch > 7 ? 3 : 1));
      start += size;
    });
  });
  box(context, "line", left, floor, right - left, 1);
  return (_, down) => {
    const life = lives[Math.floor(down / pitch)];
    return life && describeLife(life);
  };
}

charts(".chart", length ? drawHistory : drawGauge, { follow: true });
charts("#counts", drawCounts);
charts("#lives", drawLives);
const redrawHeat = charts("#heat", drawHeat);
buttons.forEach((button, index) => {
  button.onclick = () => {
    shown = index;
    redrawHeat();
  };
});
