// Drawing that the tiles and the plots share.

import { moment } from "./format.js";
import { colour, onTheme } from "./theme.js";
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

/** Of several `forms` of a text, the first that fits `room` is written; failing that, the last loses its middle. Gives the width used. */
export function write(context, forms, x, y, { ink = "soft", size = 11, weight = 400, align = "left", room = Infinity } = {}) {
  family ??= getComputedStyle(document.body).fontFamily;
  Object.assign(context, { font: `${weight} ${size}px ${family}`, fillStyle: colour(ink), textAlign: align });
  const choices = [forms].flat();
  const text = choices.find((each) => context.measureText(each).width <= room) ?? choices.at(-1);
  let shown = text;
  for (let kept = Math.min(text.length, 80) - 1; kept > 1 && context.measureText(shown).width > room; kept--) {
    shown = `${text.slice(0, Math.floor(kept / 3))}…${text.slice(Math.floor(kept / 3) - kept)}`;
  }
  context.fillText(shown, x, y);
  return context.measureText(shown).width;
}

export function box(context, name, x, y, width, height, alpha = 1) {
  Object.assign(context, { fillStyle: colour(name), globalAlpha: alpha });
  context.fillRect(x, y, width, height);
  context.globalAlpha = 1;
}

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

/** [time, value] points, each holding until the next and the last until `end`. `wash` fills the area beneath. */
export function steps(context, points, end, x, y, { name, wash = 0, width = 1.5, dash = [] }) {
  if (!points.length) return;
  const path = new Path2D();
  points.forEach(([time, value], index) => {
    path.lineTo(x(time), y(value));
    path.lineTo(x(points[index + 1]?.[0] ?? Math.max(end, time)), y(value));
  });
  Object.assign(context, { strokeStyle: colour(name), fillStyle: colour(name), lineWidth: width, lineJoin: "round" });
  context.setLineDash(dash);
  if (width) context.stroke(path);
  context.setLineDash([]);
  path.lineTo(x(end), y(0));
  path.lineTo(x(points[0][0]), y(0));
  context.globalAlpha = wash;
  context.fill(path);
  context.globalAlpha = 1;
}

/** The moment that lies this part of the way along a plot, no finer than a pointer can tell. */
export function momentAlong(begin, end, part) {
  const digits = Math.min(Math.max(3 - Math.floor(Math.log10(end - begin)), 0), 9);
  return part >= 1 ? end : Math.min(Math.max(Number((begin + part * (end - begin)).toFixed(digits)), begin), end);
}

export const valueAt = (points, time) => points.findLast(([since]) => since <= time)?.[1] ?? 0;
