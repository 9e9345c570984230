// What the scripts of all offline pages share.

import { box, momentAlong, pen, redrawOnChange, timeAxis, timeScale, valueAxis } from "./kit/canvas.js";
import { count, digitsFor, moment } from "./kit/format.js";
import { hover } from "./kit/tip.js";

export const data = JSON.parse(document.getElementById("data").textContent);
/** The run's length in seconds. A run of a single instant has bars in place of plots. */
export const length = data.end - data.begin;
/** The height of the time axis. */
export const AXIS = 22;

export const when = (seconds) => moment(seconds, digitsFor(length));
export const finePercent = (fraction) => `${count(fraction * 100, 1)}%`;

/**
 * Keep each canvas that `selector` finds drawn, and give a function that draws them again.
 * `draw(canvas, index, cursor)` returns what gives the tip for a point. With `follow`, it gets the pointer's x as `cursor`.
 */
export function charts(selector, draw, { follow = false } = {}) {
  const redraws = [...document.querySelectorAll(selector)].map((canvas, index) => {
    let read;
    const redraw = (cursor) => (read = draw(canvas, index, cursor));
    if (follow) canvas.onpointermove = canvas.onpointerdown = (event) => redraw(event.offsetX);
    if (follow) canvas.onpointerleave = () => redraw();
    hover(canvas, (x, y) => read?.(x, y));
    redrawOnChange(canvas, () => redraw());
    redraw();
    return redraw;
  });
  return () => redraws.forEach((redraw) => redraw());
}

/** Clear the canvas for a plot of this height over the run, with the time axis beneath it. */
export function overTime(canvas, left, floor) {
  const [context, width] = pen(canvas, floor + AXIS);
  const right = width - 2;
  const x = timeScale(data.begin, data.end, left, right);
  timeAxis(context, data.begin, data.end, x, floor);
  return { context, right, x, timeAt: (across) => momentAlong(data.begin, data.end, (across - left) / (right - left)) };
}

/** An empty plot over the run, from 0 up to `ceiling`. */
export function timePlot(canvas, ceiling, format, cursor) {
  const [left, top, floor] = [52, 12, 142];
  const { context, right, x, timeAt } = overTime(canvas, left, floor);
  const y = valueAxis(context, { left, right, top, floor }, ceiling, format);
  if (cursor !== undefined) box(context, "soft", x(timeAt(cursor)), top, 1, floor - top);
  return { context, x, y, timeAt };
}
