// Who preempted whom, where and when, with a link to each.

import { h } from "../lib/dom.js";
import { momentLink, podLink, section, toNode } from "../lib/widgets.js";

const when = (time) => (time === null ? "before the run" : ["at ", momentLink(time)]);
const where = (node) => node && [" on ", h("a", { href: toNode(node) }, node)];

export const preemptedBy = ({ time, node, preemptor }) => ["Preempted ", when(time), where(node), preemptor && [" by ", podLink(preemptor)], "."];

export function victims(all) {
  return all.length > 0 && section("Preempted", "to make room for this pod", all.map(({ time, node, victim }) => h("p", podLink(victim), " ", h("small", when(time), where(node)))));
}
