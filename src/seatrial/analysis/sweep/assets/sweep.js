// The charts of a sweep: each figure along one axis of the grid, with a series for each value of the others.

import { box, fitted, pen, roundUp, valueAxis, write } from "./kit/canvas.js";
import { colour } from "./kit/colours.js";
import { count, digitsFor, moment } from "./kit/format.js";
import { charts, data, finePercent } from "./page.js";

const INKS = ["accent", "waiting", "good", "series-1", "bad", "series-2", "series-4", "soft"];
const ALL = -1;
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const reading = (figure, value) =>
  figure.share ? finePercent(value) : figure.time ? moment(value, digitsFor(Math.max(value * 10, 1))) : count(value, 2);

let across = Math.max(data.axes.findLastIndex((axis) => axis.numbers), 0);
let held = [];
let series = [];

// An axis is held at one value if its lines would need more colours than there are.
function holdSome() {
  let lines = 1;
  held = data.axes.map((axis, index) => {
    if (index === across) return ALL;
    if (lines > 1 && lines * axis.values.length > INKS.length) return 0;
    lines *= axis.values.length;
    return ALL;
  });
}

function allSeries() {
  const found = new Map();
  for (const cell of data.cells) {
    if (held.some((value, index) => value !== ALL && data.axes[index].values[value] !== cell.place[index])) continue;
    const free = data.axes.flatMap((axis, index) => (index === across || held[index] !== ALL ? [] : [index]));
    const name = free.map((index) => (data.axes[index].name === "scheduler_config" ? "" : `${data.axes[index].name} `) + cell.place[index]).join(", ");
    if (!found.has(name)) found.set(name, []);
    found.get(name).push(cell);
  }
  return [...found];
}

function choice(title, options, chosen, choose) {
  const [holder, select] = ["label", "select"].map((tag) => document.createElement(tag));
  for (const [value, text] of options) select.add(new Option(text, value, false, value === chosen));
  select.onchange = () => choose(Number(select.value));
  holder.append(title, select);
  return holder;
}

function showChoices() {
  if (data.axes.length < 2) return;
  const first = choice("Across", data.axes.map((axis, index) => [index, axis.name]), across, (index) => {
    across = index;
    holdSome();
    showChoices();
    drawSweep();
    document.querySelector("#choices select").focus();
  });
  const others = data.axes.map((axis, index) =>
    choice(axis.name, [[ALL, "all"], ...axis.values.entries()], held[index], (value) => {
      held[index] = value;
      drawSweep();
    }),
  );
  document.getElementById("choices").replaceChildren(first, ...others.filter((_, index) => index !== across));
}

function ceilingOf(figure, peak) {
  const unit = figure.share ? 0.01 : (figure.time && [86400, 3600, 60].find((size) => peak > 2 * size)) || 1;
  return unit * roundUp(peak / unit);
}

function drawFigure(canvas, column) {
  const [figure, axis, left, top, height] = [data.figures[column], data.axes[across], 52, 12, 150];
  const [context, full] = pen(canvas, top + height + 40);
  const [width, places] = [full - left - 2, axis.values.length];
  const marks = series.flatMap(([name, cells], line) =>
    cells.map((cell) => ({ name, line, at: axis.values.indexOf(cell.place[across]), values: cell.values[column] })),
  );
  const ceiling = ceilingOf(figure, Math.max(0, ...marks.flatMap((mark) => mark.values)));
  const [low, high] = axis.numbers ? [Math.min(...axis.numbers), Math.max(...axis.numbers)] : [0, 0];
  const x = (at) => left + width * (high > low ? 0.08 + (0.84 * (axis.numbers[at] - low)) / (high - low) : (at + 0.5) / places);
  const y = valueAxis(context, { left, right: left + width, top, floor: top + height }, ceiling, (value) => reading(figure, value));
  let free = 0;
  for (const at of [...axis.values.keys()].sort((a, b) => x(a) - x(b))) {
    const { text, width: size } = fitted(context, axis.labels[at], { room: Math.max(width / places, 60) });
    box(context, "edge", x(at), top + height, 1, 4);
    if (x(at) - size / 2 < free) continue;
    write(context, text, x(at), top + height + 14, { align: "center" });
    free = x(at) + size / 2 + 6;
  }
  write(context, axis.name, left + width / 2, top + height + 31, { align: "center" });

  // Series stand a little apart, so that equal values do not hide each other.
  const gap = Math.min(high > low ? 5 : 16, width / places / series.length / 2);
  const drawn = marks.filter((mark) => mark.values.length);
  for (const mark of drawn) Object.assign(mark, { x: x(mark.at) + (mark.line - (series.length - 1) / 2) * gap, y: y(mean(mark.values)) });
  series.forEach((_, line) => {
    const path = new Path2D();
    for (const mark of drawn.filter((each) => each.line === line).sort((a, b) => a.x - b.x)) {
      const [upper, lower] = [y(Math.max(...mark.values)), y(Math.min(...mark.values))];
      box(context, INKS[line], mark.x - 3, upper, 6, lower - upper, 0.3);
      context.globalAlpha = 0.85;
      for (const value of new Set(mark.values)) {
        context.beginPath();
        context.arc(mark.x, y(value), 2.5, 0, 2 * Math.PI);
        context.fill();
      }
      if (high <= low) path.moveTo(mark.x - 7, mark.y);
      path.lineTo(mark.x + (high > low ? 0 : 7), mark.y);
    }
    Object.assign(context, { globalAlpha: 1, strokeStyle: colour(INKS[line]), lineWidth: 1.75, lineJoin: "round" });
    context.stroke(path);
  });

  return (along, down) => {
    const distance = (mark) => Math.hypot(mark.x - along, mark.y - down);
    const mark = drawn.toSorted((a, b) => distance(a) - distance(b))[0];
    if (!mark) return undefined;
    const range = [Math.min(...mark.values), Math.max(...mark.values)].map((value) => reading(figure, value));
    const place = [`${axis.name} ${axis.values[mark.at]}`, mark.name].filter(Boolean).join(", ");
    return `${figure.name}: ${reading(figure, mean(mark.values))}\n${place}\n${range.join(" to ")} over the seeds`;
  };
}

function drawSweep() {
  const all = allSeries();
  series = all.slice(0, INKS.length);
  const keys = series.map(([name], line) => {
    const [key, dot] = ["span", "i"].map((tag) => document.createElement(tag));
    dot.style.background = `var(--${INKS[line]})`;
    key.append(dot, name);
    return name && key;
  });
  const rest = all.length > INKS.length ? `and ${all.length - INKS.length} more, not drawn: choose one value above` : "";
  document.getElementById("series").replaceChildren(...keys, rest);
  redrawFigures();
}

const redrawFigures = charts(".swept", drawFigure);
holdSome();
showChoices();
drawSweep();
