
// Follows report.js, and draws with its helpers.
const COLOURS = 8;
const ALL = -1;
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const reading = (figure, value) =>
  figure.share ? `${number(value * 100, 1)}%` : figure.time ? moment(value, Math.max(value * 10, 1)) : number(value, 2);

let across = Math.max(data.axes.findLastIndex((axis) => axis.numbers), 0);
let held = [];

// An axis is held at one value if its lines would need more colours than there are.
function holdSome() {
  let lines = 1;
  held = data.axes.map((axis, index) => {
    if (index === across) return ALL;
    if (lines > 1 && lines * axis.values.length > COLOURS) return 0;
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
  if (!peak) return figure.share ? 0.02 : 2;
  const size = (figure.time && [86400, 3600, 60].find((unit) => peak > 2 * unit)) || 1;
  const power = size * 10 ** Math.floor(Math.log10(peak / size));
  return [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].map((factor) => factor * power).find((top) => top >= peak) ?? peak;
}

function drawFigure(canvas, column, series) {
  const [figure, axis, left, top, height] = [data.figures[column], data.axes[across], 52, 12, 150];
  const [context, full] = pen(canvas, top + height + 40);
  const [width, count] = [full - left - 2, axis.values.length];
  const marks = series.flatMap(([name, cells], line) =>
    cells.map((cell) => ({ name, line, at: axis.values.indexOf(cell.place[across]), values: cell.values[column] })),
  );
  const ceiling = ceilingOf(figure, Math.max(0, ...marks.flatMap((mark) => mark.values)));
  const [low, high] = axis.numbers ? [Math.min(...axis.numbers), Math.max(...axis.numbers)] : [0, 0];
  const x = (at) => left + width * (high > low ? 0.08 + (0.84 * (axis.numbers[at] - low)) / (high - low) : (at + 0.5) / count);
  const y = (value) => top + height * (1 - value / ceiling);
  for (const value of [0, ceiling / 2, ceiling]) {
    box(context, colour("line"), left, Math.round(y(value)), width, 1);
    label(context, reading(figure, value), left - 7, y(value), "right");
  }
  let free = 0;
  for (const at of [...axis.values.keys()].sort((a, b) => x(a) - x(b))) {
    const room = Math.max(Math.floor(width / count / 6.5), 8);
    const text = axis.labels[at].find((form) => form.length <= room) ?? axis.labels[at].at(-1);
    const half = context.measureText(text).width / 2;
    box(context, colour("line"), x(at), top + height, 1, 5);
    if (x(at) - half < free) continue;
    label(context, text, x(at), top + height + 14, "center");
    free = x(at) + half + 6;
  }
  label(context, axis.name, left + width / 2, top + height + 31, "center");

  // Series stand a little apart, so that equal values do not hide each other.
  const gap = Math.min(high > low ? 5 : 16, width / count / series.length / 2);
  const drawn = marks.filter((mark) => mark.values.length);
  for (const mark of drawn) Object.assign(mark, { x: x(mark.at) + (mark.line - (series.length - 1) / 2) * gap, y: y(mean(mark.values)) });
  series.forEach((_, line) => {
    const [ink, path] = [colour(`s${line}`), new Path2D()];
    for (const mark of drawn.filter((each) => each.line === line).sort((a, b) => a.x - b.x)) {
      const [upper, lower] = [y(Math.max(...mark.values)), y(Math.min(...mark.values))];
      context.globalAlpha = 0.3;
      box(context, ink, mark.x - 3, upper, 6, lower - upper);
      context.globalAlpha = 0.85;
      for (const value of new Set(mark.values)) {
        context.beginPath();
        context.arc(mark.x, y(value), 2.5, 0, 2 * Math.PI);
        context.fill();
      }
      if (high <= low) path.moveTo(mark.x - 7, mark.y);
      path.lineTo(mark.x + (high > low ? 0 : 7), mark.y);
    }
    Object.assign(context, { globalAlpha: 1, strokeStyle: ink, lineWidth: 1.75, lineJoin: "round" });
    context.stroke(path);
  });

  hover(canvas, (along, down) => {
    const distance = (mark) => Math.hypot(mark.x - along, mark.y - down);
    const mark = drawn.toSorted((a, b) => distance(a) - distance(b))[0];
    if (!mark) return undefined;
    const range = [Math.min(...mark.values), Math.max(...mark.values)].map((value) => reading(figure, value));
    const place = [`${axis.name} ${axis.values[mark.at]}`, mark.name].filter(Boolean).join(", ");
    return `${figure.name}: ${reading(figure, mean(mark.values))}\n${place}\n${range.join(" to ")} over the seeds`;
  });
}

function drawSweep() {
  const all = allSeries();
  const series = all.slice(0, COLOURS);
  const keys = series.map(([name], line) => {
    const [key, dot] = ["span", "i"].map((tag) => document.createElement(tag));
    dot.style.background = `var(--s${line})`;
    key.append(dot, name);
    return name && key;
  });
  const rest = all.length > COLOURS ? `and ${all.length - COLOURS} more, not drawn: choose one value above` : "";
  document.getElementById("series").replaceChildren(...keys, rest);
  document.querySelectorAll(".swept").forEach((canvas, column) => drawFigure(canvas, column, series));
}

addEventListener("resize", drawSweep);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawSweep);
holdSome();
showChoices();
drawSweep();
