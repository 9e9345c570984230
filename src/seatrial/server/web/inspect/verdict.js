import { count, counted, exactMoment } from "../kit/format.js";
import { h } from "../lib/dom.js";
import { run } from "../lib/run.js";
import { toNode } from "../lib/widgets.js";
import { total } from "./scores.js";

/** An explanation's outcome in a few words. A `trial` is about a pod that was not created. */
export function verdict(entry, { trial = false } = {}) {
  const { node, nominated, recorded_node: recorded } = entry;
  const link = (name) => (trial ? name : h("a", { href: toNode(name) }, name));
  // A trial follows the clock only where asking troubles no other program.
  const when = trial && run.can_rewind ? "" : ` at ${exactMoment(entry.time)}`;
  let heading = [trial ? `${entry.pod} would get no node${when}` : `Has no node${when}`];
  if (node) heading = [trial ? `${entry.pod} would go to ` : "Went to ", link(node), when];
  else if (entry.reserved) heading = [trial ? `${entry.pod} would wait for a permit on ` : "Holds room, unbound, on ", link(entry.reserved), when];
  else if (nominated) heading = [trial ? `${entry.pod} would preempt on ` : "Waits for room on ", link(nominated), when];
  return h(
    "div.verdict",
    { class: node ? "good" : "caution" },
    h("b", heading),
    h("small", entry.message ?? `${fitting(entry)} ${standing(entry)}`),
    recorded && recorded !== node && h("small", "In the recording it went to ", link(recorded), "."),
  );
}

function fitting({ feasible, nodes, unchecked }) {
  if (!feasible.length) return "";
  if (!unchecked) return `It fits ${count(feasible.length)} of ${counted(nodes, "node")}.`;
  if (nodes - unchecked === 1) return `It fits ${feasible[0]}, which was tried first, so the scheduler looked at no other node.`;
  return `It fits ${count(feasible.length)} of the ${counted(nodes - unchecked, "node")} checked; the scheduler stopped there.`;
}

function standing({ node, scores, best, feasible }) {
  const totals = Object.values(scores).map(total).sort((one, other) => other - one);
  if (!totals.length) return feasible.length ? "There was nothing to score." : "";
  const behind = node && Object.hasOwn(scores, node) ? totals[0] - total(scores[node]) : 0;
  if (behind) return `It is ${counted(behind, "point")} behind ${best[0]}.`;
  if (best.length > 1) return `${count(best.length)} tie for the top score, and one is picked at random.`;
  return totals.length > 1 ? `${best[0]} leads by ${counted(totals[0] - totals[1], "point")}.` : "";
}
