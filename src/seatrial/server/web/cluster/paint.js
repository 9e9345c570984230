// Draws the tiles. All are coloured by how full they are; large ones also fill from the left, and carry text.

import { write } from "../kit/canvas.js";
import { colour, heat } from "../kit/colours.js";
import { counted, percent, resourceName, share } from "../kit/format.js";

const TROUBLE = { Cordoned: "waiting", "Not ready": "bad", Down: "bad" };

/** `marks` has `dimmed(name)`, `ring(name)`, a colour or nothing, and `caption(name)`, a text or nothing. */
export function paint(context, layout, overview, resource, marks) {
  const { requested, allocatable } = overview.resources[resource];
  const { nodes, short } = overview;
  let first = 0;
  overview.groups.forEach(({ size }, index) => {
    const { x, y, width } = layout.headings[index];
    const [used, offered] = [requested, allocatable].map((amounts) => amounts.slice(first, first + size).reduce((sum, each) => sum + each, 0));
    const figures = counted(size, "node") + (offered ? ` · ${percent(used / offered)}` : "");
    const taken = write(context, short.groups[index], x, y + 11, { ink: "ink", size: 12, weight: 600, room: Math.max(width - 6.2 * figures.length - 8, 60) });
    write(context, figures, x + taken + 8, y + 11.5);
    first += size;
  });
  const draw = layout.labelled ? labelled : square;
  layout.tiles.forEach((tile, index) => {
    const name = nodes.name[index];
    const full = allocatable[index] ? share(requested[index], allocatable[index]) : null;
    context.globalAlpha = marks.dimmed(name) ? (layout.labelled ? 0.45 : 0.16) : 1;
    draw(context, tile, layout, { name: short.nodes[index] ?? name, full, resource, state: nodes.status[index], pods: nodes.pods[index], caption: marks.caption(name) });
  });
  context.globalAlpha = 1;
  layout.tiles.forEach((tile, index) => {
    const ring = marks.ring(nodes.name[index]);
    if (!ring) return;
    // Among thousands, a ring needs a clearing to be found.
    if (layout.height < 20) outline(context, tile, layout, "card", 4, 8);
    outline(context, tile, layout, ring, layout.height < 20 ? 3 : 1, layout.height < 20 ? 3 : 2);
  });
}

function shape(context, { x, y }, { width, height }, grow = 0) {
  context.beginPath();
  context.roundRect(x - grow, y - grow, width + 2 * grow, height + 2 * grow, Math.min(height / 6, 8) + grow);
}

function outline(context, tile, layout, name, grow, lineWidth) {
  shape(context, tile, layout, grow);
  Object.assign(context, { strokeStyle: colour(name), lineWidth });
  context.stroke();
}

function square(context, tile, layout, { full, state }) {
  const side = layout.width;
  context.fillStyle = full === null ? colour("sunk") : heat(full);
  if (side < 12) context.fillRect(tile.x, tile.y, side, side);
  else {
    shape(context, tile, layout);
    context.fill();
  }
  if (side >= 32 && full !== null) {
    write(context, percent(full), tile.x + side / 2, tile.y + side / 2 + 0.5, { ink: full > 0.68 ? "card" : "ink", size: 10, align: "center" });
  }
  if (TROUBLE[state]) outline(context, tile, layout, TROUBLE[state], -1, 2);
}

function labelled(context, tile, layout, { name, full, resource, state, pods, caption }) {
  const { width, height } = layout;
  const filled = Math.min(full ?? 0, 1) * width;
  const [pad, bar] = height > 70 ? [10, 7] : [7, 4];
  context.save();
  shape(context, tile, layout);
  context.clip();
  context.fillStyle = colour("tile");
  context.fill();
  context.fillStyle = heat(full ?? 0);
  context.fillRect(tile.x, tile.y + height - bar, filled, bar);
  context.fillStyle = colour(full > 1 ? "bad" : "heat-middle");
  context.globalAlpha *= 0.16 + 0.26 * Math.min(full ?? 0, 1) ** 2;
  context.fillRect(tile.x, tile.y, filled, height - bar);
  context.restore();
  outline(context, tile, layout, TROUBLE[state] ?? "line", -0.5, 1);
  write(context, name, tile.x + pad, tile.y + pad + 7, { ink: "ink", size: height > 70 ? 12 : 11, weight: 500, room: width - 2 * pad });
  const base = tile.y + height - bar - pad - 6;
  const size = height > 90 ? 20 : height > 60 ? 16 : 13;
  const taken = full === null
    ? write(context, `no ${resourceName(resource)}`, tile.x + pad, base, { room: width / 2 })
    : write(context, percent(full), tile.x + pad, base, { ink: "ink", size, weight: 600 });
  const aside = caption ?? (TROUBLE[state] ? state.toLowerCase() : counted(pods, "pod"));
  const room = width - 2 * pad - taken - 4;
  if (height >= 78) write(context, aside, tile.x + pad, tile.y + pad + 23, { size: 11, room: width - 2 * pad });
  else if (room > 5.9 * aside.length) write(context, aside, tile.x + width - pad, base + 1, { ink: "ink", size: 10.5, align: "right" });
}
