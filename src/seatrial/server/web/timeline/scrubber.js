// Allocation and pending pods over the whole run, as a slider that moves the clock.

import { box, momentAlong, pen, redrawOnChange, steps, timeAxis, timeScale, valueAt, valueAxis, write } from "../kit/canvas.js";
import { colour } from "../kit/colours.js";
import { count, exactMoment, percent, resourceName } from "../kit/format.js";
import { hover } from "../kit/tip.js";
import { fill, h } from "../lib/dom.js";
import { feed } from "../lib/feed.js";
import { newest } from "../lib/newest.js";
import { moves, run, setClock } from "../lib/run.js";
import { key } from "../lib/widgets.js";
import { canGoTo, transport } from "./transport.js";

const [HEIGHT, TOP, FLOOR, LEFT, RIGHT] = [88, 7, 67, 36, 8];
const COLOURS = ["series-0", "series-1", "series-2", "series-4"];
const RELOAD_MS_WHILE_PLAYING = 2000;
const QUICK_MS = 1000;
const KEYS = { Home: transport.first, End: transport.last, PageUp: () => transport.jump(0.1), PageDown: () => transport.jump(-0.1) };

const canvas = h("canvas", { style: { height: `${HEIGHT}px` } });
const legend = h("div.legend");
const element = h(
  "div.scrubber",
  { role: "slider", tabindex: 0, "aria-label": "Moment", onpointerdown: grab, onpointermove: drag, onlostpointercapture: release, onkeydown: onKey },
  canvas,
);
let history = { resources: [], pending: [] };
let dragging = false;
/** Where the handle was put, until the clock has got there. */
let held = null;
/** Whether the last seek was quick enough for the cluster to follow a drag. */
let quick = true;
let trailing;
let loadedAt = 0;

const load = feed("views/timeline", (answer) => {
  history = answer ?? history;
  draw();
}, { slow: true });
const end = () => Math.max(run.end, run.time);
const highest = (points) => points.reduce((most, [, value]) => Math.max(most, value), 0);

const timeAt = (x) => momentAlong(run.begin, end(), (x - LEFT) / (canvas.clientWidth - LEFT - RIGHT));

function grab(event) {
  if (event.button || !run?.can_seek || end() === run.begin) return;
  if (run.playing) setClock({ playing: false });
  element.setPointerCapture(event.pointerId);
  dragging = true;
  drag(event);
}

function drag(event) {
  if (!dragging) return;
  const time = timeAt(event.clientX - canvas.getBoundingClientRect().left);
  held = canGoTo(time) ? time : run.time;
  draw();
  // A clock that cannot go back must not be sent ahead by a drag that only passes through.
  if (run.can_rewind && quick) trailing = trail();
}

const trail = newest(() => dragging && quick && visit(held));

async function visit(time) {
  const began = performance.now();
  await transport.goTo(time);
  quick = performance.now() - began < QUICK_MS;
}

async function release() {
  const target = held;
  dragging = false;
  // Two seeks sent together could reach the server in either order.
  await Promise.race([trailing, new Promise((resolve) => setTimeout(resolve, QUICK_MS))]);
  if (target !== run.time || moves) await visit(target);
  if (!dragging && held === target) held = null;
  draw();
}

function onKey(event) {
  if (!Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
}

function readings(time) {
  const shares = history.resources.map(({ name, points }, index) => [COLOURS[index], resourceName(name), percent(valueAt(points, time))]);
  return highest(history.pending) ? [...shares, ["waiting", "Pending pods", count(valueAt(history.pending, time))]] : shares;
}

function draw() {
  if (!run) return;
  const [context, width] = pen(canvas, HEIGHT);
  const mostPending = highest(history.pending);
  fill(
    legend,
    h("span", "Requested over time"),
    history.resources.map(({ name }, index) => key(COLOURS[index], resourceName(name))),
    mostPending > 0 && key("waiting", `Pending pods, at most ${count(mostPending)}`),
  );
  if (end() === run.begin) {
    box(context, "sunk", 0, TOP, width, FLOOR - TOP + 8, 0.6);
    const text = run.can_seek ? "The clock has not moved yet. Play or step to let time pass." : "Nothing has happened yet.";
    return write(context, run.busy ? "Working out the run…" : text, width / 2, (TOP + FLOOR) / 2 + 4, { align: "center", size: 12 });
  }
  const peak = Math.max(0, ...history.resources.map(({ points }) => highest(points)));
  const top = peak ? [0.1, 0.2, 0.5].find((limit) => limit >= peak * 1.1) ?? Math.max(peak, 1) : 1;
  const x = timeScale(run.begin, end(), LEFT, width - RIGHT);
  const y = valueAxis(context, { left: LEFT, right: width - RIGHT, top: TOP, floor: FLOOR }, top, percent);
  const pendingY = (pods) => FLOOR - (pods / Math.max(mostPending, 4)) * (FLOOR - TOP) * 0.35;
  steps(context, history.pending, end(), x, pendingY, { name: "waiting", wash: 0.55, width: 0 });
  [...history.resources.entries()].reverse().forEach(([index, { points }]) => {
    steps(context, points, end(), x, y, { name: COLOURS[index], width: index ? 1.25 : 1.75 });
  });
  timeAxis(context, run.begin, end(), x, FLOOR);
  const at = x(held ?? run.time);
  box(context, "card", at, 0, width - at, FLOOR, 0.5);
  box(context, "ink", at - 0.75, TOP, 1.5, FLOOR - TOP + 1);
  context.fillStyle = colour("ink");
  context.beginPath();
  context.roundRect(at - 4, 0, 8, 14, 4);
  context.fill();
}

function update() {
  Object.assign(element, {
    ariaValueMin: run.begin, ariaValueMax: end(), ariaValueNow: run.time, ariaValueText: run.moment,
    ariaDisabled: !run.can_seek || end() === run.begin,
  });
  if (!dragging && (!run.playing || performance.now() - loadedAt > RELOAD_MS_WHILE_PLAYING)) {
    loadedAt = performance.now();
    load();
  }
  draw();
}

hover(canvas, (x) => {
  if (!run || end() === run.begin) return null;
  return [exactMoment(timeAt(x)), ...readings(timeAt(x)).map(([, name, value]) => `${name}: ${value}`)].join("\n");
});
redrawOnChange(element, draw);

export const scrubber = { element, legend, update };
