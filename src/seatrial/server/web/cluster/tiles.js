// The canvas of nodes, with its pointer and keyboard.

import { total } from "../inspect/scores.js";
import { pen, redrawOnChange } from "../kit/canvas.js";
import { counted, percent, resourceName, usage } from "../kit/format.js";
import { hover, refreshTip, showTip } from "../kit/tip.js";
import { h } from "../lib/dom.js";
import { go, place } from "../lib/place.js";
import { layOut } from "./layout.js";
import { paint } from "./paint.js";

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const NARROW = matchMedia("(max-width: 900px)");

const spoken = h("span.unseen", { "aria-live": "polite" });
const canvas = h("canvas", {
  tabindex: 0, role: "application", "aria-label": "Nodes. The arrows move, and Enter opens one.",
  onclick: (event) => open(tileAt(event.offsetX, event.offsetY)), onkeydown: onKey, onfocus: draw, onblur: leave,
});
const element = h("div.tiles", canvas, spoken);
let overview, resource, layout;
let matches = null;
let decision = null;
let cursor = 0;

function draw() {
  if (!overview?.nodes.name.length || !element.clientWidth) return refreshTip();
  layout = layOut(overview.groups, canvas.clientWidth, NARROW.matches ? innerHeight * 0.6 - 22 : element.clientHeight - 22);
  cursor = Math.min(cursor, layout.tiles.length - 1);
  const focused = canvas.matches(":focus-visible") && overview.nodes.name[cursor];
  const chosen = decision?.node ?? decision?.nominated;
  paint(pen(canvas, layout.total)[0], layout, overview, resource, {
    dimmed: (name) => (matches ? !matches.has(name) : chosen && name !== chosen && refusalOf(name)),
    ring: (name) => (name === focused ? "ink" : name === place.node ? "accent" : name === chosen && (decision.node ? "good" : "waiting")),
    caption: (name) => (scoresOf(name) ? `score ${total(scoresOf(name))}` : refusalOf(name) ? "ruled out" : undefined),
  });
}

const own = (table, name) => (table && Object.hasOwn(table, name) ? table[name] : undefined);
const refusalOf = (name) => own(decision?.filters, name);
const scoresOf = (name) => own(decision?.scores, name);

function tileAt(x, y) {
  const within = (offset, size) => offset >= 0 && offset < size + layout.gap;
  return layout?.tiles.findIndex((tile) => within(x - tile.x, layout.width) && within(y - tile.y, layout.height)) ?? -1;
}

function describe(index) {
  const { name, status, pods } = overview.nodes;
  const lines = Object.entries(overview.resources)
    .filter(([each, { allocatable }]) => each !== "pods" && allocatable[index])
    .map(([each, amounts]) => {
      const [requested, allocatable] = [amounts.requested[index], amounts.allocatable[index]];
      return `${resourceName(each)} ${percent(requested / allocatable)}: ${usage(each, requested, allocatable)}`;
    });
  const [refusal, scores] = [refusalOf(name[index]), scoresOf(name[index])];
  const verdict = refusal ? `Ruled out: ${refusal.reasons.join(", ")}` : scores && `Score ${total(scores)}`;
  return [name[index], `${status[index]} · ${counted(pods[index], "pod")}`, ...lines, verdict].filter(Boolean).join("\n");
}

function open(index) {
  if (index < 0) return;
  cursor = index;
  go({ node: overview.nodes.name[index], pod: null });
}

/** The next tile in reading order, or the nearest in the row above or below. */
function neighbour([across, down]) {
  if (across) return Math.min(Math.max(cursor + across, 0), layout.tiles.length - 1);
  const from = layout.tiles[cursor];
  const distances = layout.tiles.map(({ x, y }) => ((y - from.y) * down > 0 ? Math.abs(y - from.y) * 1000 + Math.abs(x - from.x) : Infinity));
  const least = distances.reduce((one, other) => Math.min(one, other));
  return least === Infinity ? cursor : distances.indexOf(least);
}

function onKey(event) {
  if (event.key === "Enter") return open(cursor);
  if (!layout || !Object.hasOwn(DIRECTIONS, event.key)) return;
  event.preventDefault();
  cursor = neighbour(DIRECTIONS[event.key]);
  const { x, y } = layout.tiles[cursor];
  element.scrollTop = Math.min(Math.max(element.scrollTop, y + layout.height + 24 - element.clientHeight), y - 24);
  const frame = canvas.getBoundingClientRect();
  spoken.textContent = describe(cursor);
  showTip(() => element.checkVisibility() && cursor < overview.nodes.name.length && describe(cursor), frame.left + x + layout.width / 2, frame.top + y);
  draw();
}

function leave() {
  showTip(null);
  draw();
}

hover(canvas, (x, y) => {
  const index = tileAt(x, y);
  canvas.style.cursor = index < 0 ? "" : "pointer";
  return index < 0 || index >= overview.nodes.name.length ? null : describe(index);
});
redrawOnChange(element, draw);

export const tiles = {
  element,
  /** `entry` is the explanation of the open pod, if there is one. */
  show(nodes, shownResource, entry) {
    [overview, resource, decision] = [nodes, shownResource, entry];
    draw();
  },
  highlight(names) {
    if (!names && !matches) return;
    matches = names && new Set(names);
    draw();
  },
};
