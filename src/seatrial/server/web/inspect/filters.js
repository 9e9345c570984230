// Why each node was ruled out, grouped by plugin and reason.

import { count, counted } from "../kit/format.js";
import { h } from "../lib/dom.js";
import { chips, section, toNode } from "../lib/widgets.js";

const [NAMES, MOST_NAMES, MOST_REASONS] = [6, 300, 30];

export function ruledOut({ filters, recorded_node: recorded }) {
  const groups = new Map();
  for (const [node, { plugin, reasons }] of Object.entries(filters)) {
    const reason = reasons.join(", ");
    const identity = `${plugin} ${reason}`;
    if (!groups.has(identity)) groups.set(identity, { plugin, reason, nodes: [] });
    groups.get(identity).nodes[node === recorded ? "unshift" : "push"](node);
  }
  const ranked = [...groups.values()].sort((one, other) => other.nodes.length - one.nodes.length);
  const rest = ranked.length - MOST_REASONS;
  return groups.size > 0 && section(
    "Ruled out",
    counted(Object.keys(filters).length, "node"),
    ranked.slice(0, MOST_REASONS).map(group),
    rest > 0 && h("p.soft", `and ${counted(rest, "other reason")}; point at a tile to see its own`),
  );
}

function group({ plugin, reason, nodes }) {
  const more = nodes.slice(NAMES);
  return h(
    "div.reason",
    h("b", count(nodes.length)),
    h("p", reason, " ", h("small", plugin)),
    h(
      "div",
      chips(nodes.slice(0, NAMES), toNode),
      more.length > 0 && h("details", h("summary", `${count(more.length)} more`), chips(more.slice(0, MOST_NAMES), toNode, more.length)),
    ),
  );
}
