// The drawing that every chart is made of, on the web page and in the reports. A colour is given by its name in kit.css.

import { colour, onTheme } from "./colours.js";
import { digitsFor, moment } from "./format.js";
import { refreshTip } from "./tip.js";

const CLOCK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];
let family;

/** Clear the canvas at this height. Gives its context, in CSS pixels, and its width. */
export function pen(canvas, height) {
  canvas.style.height = `${height}px`;
  const width = canvas.clientWidth;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.textBaseline = "middle";
  queueMicrotask(refreshTip);
  return [context, width];
}

export function redrawOnChange(element, draw) {
  new ResizeObserver(() => requestAnimationFrame(draw)).observe(element);
  onTheme(draw);
}

/** Set the font, and give the first of a text's `forms` that fits `room`, with its width. Failing that, the last loses its middle. */
export function fitted(context, forms, { size = 11, weight = 400, room = Infinity } = {}) {
  family ??= getComputedStyle(document.body).fontFamily;
  context.font = `${weight} ${size}px ${family}`;
  const choices = [forms].flat();
  const text = choices.find((each) => context.measureText(each).width <= room) ?? choices.at(-1);
  let shown = text;
  for (let kept = Math.min(text.length, 80) - 1; kept > 1 && context.measureText(shown).width > room; kept--) {
    shown = `${text.slice(0, Math.floor(kept / 3))}…${text.slice(Math.floor(kept / 3) - kept)}`;
  }
  return { text: shown, width: context.measureText(shown).width };
}

/** Write what `fitted` chooses. Gives the width used. */
export function write(context, forms, x, y, { ink = "soft", align = "left", ...font } = {}) {
  const { text, width } = fitted(context, forms, font);
  Object.assign(context, { fillStyle: colour(ink), textAlign: align });
  context.fillText(text, x, y);
  return width;
}

export function box(context, name, x, y, width, height, alpha = 1) {
  Object.assign(context, { fillStyle: colour(name), globalAlpha: alpha });
  context.fillRect(x, y, width, height);
  context.globalAlpha = 1;
}

/** The least round number from `value` up. From 1 up, its half is whole. */
export function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  const halves = (top) => (value > 0 && value < 1) || top % 2 === 0;
  return [1, 1.2, 1.6, 2, 3, 4, 6, 8, 10].map((factor) => factor * power).find((top) => top >= value && halves(top));
}

/** The top of a plot of shares: the whole, unless the peak would be lost in it. */
export const shareCeiling = (peak) => [0.02, 0.04, 0.2].find((limit) => peak * 1.1 < limit) ?? Math.max(Math.ceil(peak), 1);

/** Rule and label a plot's area at 0, at `ceiling` and in `parts` between. Gives what maps values to pixels. */
export function valueAxis(context, { left, right, top, floor }, ceiling, format, parts = 2) {
  const y = (value) => floor - (value / ceiling) * (floor - top);
  for (let part = 0; part <= parts; part++) {
    const value = (ceiling * part) / parts;
    box(context, "line", left, Math.round(y(value)), right - left, 1);
    write(context, format(value), left - 6, y(value), { align: "right", size: 10, room: left - 4 });
  }
  return y;
}

/** What maps seconds to pixels. A moment outside the plot lies on its edge. */
export const timeScale = (begin, end, left, right) => (time) => left + Math.min(Math.max((time - begin) / (end - begin), 0), 1) * (right - left);

/** Ticks at round moments under a plot. `x` maps seconds to pixels. */
export function timeAxis(context, begin, end, x, y) {
  const least = (end - begin) / Math.max((x(end) - x(begin)) / 80, 1);
  const unit = least < 1 ? 1 : 86400;
  const round = [1, 2, 5, 10].map((factor) => factor * unit * 10 ** Math.floor(Math.log10(least / unit)));
  const step = (least < 1 || least > 86400 ? round : CLOCK_STEPS).find((size) => size >= least);
  for (let tick = Math.ceil(begin / step); tick * step <= end; tick++) {
    const at = x(tick * step);
    box(context, "edge", at, y, 1, 4);
    const align = at > x(end) - 20 ? "right" : at < 12 ? "left" : "center";
    write(context, moment(tick * step, 6), at, y + 12, { size: 10.5, align });
  }
}

/** The line through [time, value] points, each holding until the next and the last until `end`, and the area beneath it. */
export function stepPaths(points, end, x, y) {
  const line = new Path2D();
  points.forEach(([time, value], index) => {
    line.lineTo(x(time), y(value));
    line.lineTo(x(points[index + 1]?.[0] ?? Math.max(end, time)), y(value));
  });
  const area = new Path2D(line);
  for (const time of points.length ? [end, points[0][0]] : []) area.lineTo(x(time), y(0));
  return { line, area };
}

/** Draw what `stepPaths` gives. `wash` is the opacity of the area. */
export function steps(context, points, end, x, y, { name, wash = 0, width = 1.5, dash = [] }) {
  const { line, area } = stepPaths(points, end, x, y);
  Object.assign(context, { strokeStyle: colour(name), fillStyle: colour(name), lineWidth: width, lineJoin: "round" });
  context.setLineDash(dash);
  if (width) context.stroke(line);
  context.setLineDash([]);
  context.globalAlpha = wash;
  context.fill(area);
  context.globalAlpha = 1;
}

/** The moment that lies this part of the way along a plot, no finer than a pointer can tell. */
export function momentAlong(begin, end, part) {
  return part >= 1 ? end : Math.min(Math.max(Number((begin + part * (end - begin)).toFixed(digitsFor(end - begin))), begin), end);
}

export const valueAt = (points, time) => points.findLast(([since]) => since <= time)?.[1] ?? 0;
