// Each plugin's weighted score for the best nodes, as stacked bars.

import { count } from "../kit/format.js";
import { h } from "../lib/dom.js";
import { key, pairs, section, tint } from "../lib/widgets.js";

const [SHOWN, MOST] = [6, 100];
const COLOURED = ["NodeResourcesFit", "NodeResourcesBalancedAllocation", "PodTopologySpread", "NodeAffinity", "InterPodAffinity", "ImageLocality", "TaintToleration", "VolumeBinding"];
const MOST_DISTINCT = [3, 4, 5, 6, 2, 7, 0, 1];
/** Longer names get a line of their own, since no part of one can be left out safely. */
const LONGEST_BESIDE = 14;
const LABELLED_SHARE = 0.075;

export const total = (byPlugin) => Object.values(byPlugin).reduce((sum, score) => sum + score, 0);

/** A built-in plugin keeps its colour everywhere. Others take those that `plugins` leaves free. */
export function pluginColour(name, plugins) {
  if (COLOURED.includes(name)) return `series-${COLOURED.indexOf(name)}`;
  const free = MOST_DISTINCT.filter((index) => !plugins.includes(COLOURED[index]));
  const rank = plugins.filter((other) => !COLOURED.includes(other)).indexOf(name);
  return `series-${free[rank] ?? rank % COLOURED.length}`;
}

export function scores(entry) {
  const rows = Object.entries(entry.scores).map(([node, byPlugin]) => ({ node, byPlugin, sum: total(byPlugin) }));
  if (!rows.length) return null;
  rows.sort((one, other) => other.sum - one.sum || (other.node === entry.node) - (one.node === entry.node));
  const plugins = [...new Set(rows.flatMap(({ byPlugin }) => Object.keys(byPlugin)))];
  // A plugin that gives every node the same cannot decide, and would only squeeze the bars of those that do.
  const equal = plugins.filter((name) => rows.every(({ byPlugin }) => byPlugin[name] === rows[0].byPlugin[name]));
  const stacked = equal.length === plugins.length ? plugins : plugins.filter((name) => !equal.includes(name));
  const length = ({ byPlugin }) => stacked.reduce((sum, name) => sum + Math.max(byPlugin[name] ?? 0, 0), 0);
  const longest = rows.reduce((most, row) => Math.max(most, length(row)), 1);
  const isLong = rows.some(({ node }) => node.length > LONGEST_BESIDE);
  const bar = (row) => scoreRow(row, entry, stacked, longest, isLong);
  const first = rows.filter(({ node }, rank) => rank < SHOWN || node === entry.node || node === entry.recorded_node);
  const rest = rows.filter((row) => !first.includes(row));
  return section(
    "Scores",
    "weighted, as the scheduler adds them",
    h("div.legend", stacked.map((name) => key(pluginColour(name, stacked), name))),
    h("div", first.map(bar)),
    rest.length > 0 && h(
      "details",
      h("summary", rest.length > MOST ? `The next ${MOST} of ${count(rest.length)} more nodes` : `${rest.length} more`),
      rest.slice(0, MOST).map(bar),
    ),
    stacked !== plugins && equal.length > 0
      && h("p", h("small", `Equal on every node, and in the totals: ${equal.map((name) => `${name} ${rows[0].byPlugin[name]}`).join(", ")}.`)),
  );
}

function scoreRow({ node, byPlugin, sum }, entry, stacked, longest, isLong) {
  const parts = stacked.filter((name) => byPlugin[name] > 0).map((name) => {
    const part = byPlugin[name] / longest;
    const style = { width: `${part * 100}%`, ...tint(pluginColour(name, stacked)) };
    return h("i", { style, title: `${name}: ${byPlugin[name]}` }, part >= LABELLED_SHARE && byPlugin[name]);
  });
  const role = node === entry.node ? "chosen" : node === entry.recorded_node ? "recorded" : null;
  return h(
    "details",
    h("summary.score", { class: [role, isLong && "long"].filter(Boolean).join(" "), title: role ? `${node} (${role})` : node }, h("span.named", node), h("span.stack", parts), h("b.number", sum)),
    pairs(Object.entries(byPlugin)),
  );
}
