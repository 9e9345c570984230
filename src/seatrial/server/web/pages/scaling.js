// For an autoscaled workload: its load, and desired and ready replicas in each cluster.

import { count, loadAmount, resourceName } from "../kit/format.js";
import { fill, h, offer } from "../lib/dom.js";
import { feed } from "../lib/feed.js";
import { go, place } from "../lib/place.js";
import { run } from "../lib/run.js";
import { key, notKnownYet, problem, skeleton } from "../lib/widgets.js";
import { plot } from "./plot.js";

const chooser = h("select", { "aria-label": "Workload", onchange: () => go({ workload: chooser.value }) });
const title = h("h2.named", "Autoscaling");
const legend = h("div.legend.push");
const notice = h("div", skeleton());
const grid = h("div.plots");
const element = h("section.card.column.scaling", h("div.card-head", title, chooser, legend), h("div.scroll", notice, grid));
const plots = [];
let chart = null;

const load = feed("views/scaling", (answer, error) => {
  chart = answer?.chart ?? null;
  fill(notice, error ? problem(error) : !chart && h("p.empty", answer.known ? "No workload has an autoscaler in this run." : notKnownYet()));
  chooser.hidden = !(answer?.workloads.length > 1);
  if (chart) offer(chooser, answer.workloads.map((name) => [name, name]), answer.workload);
  title.textContent = chart ? `${chart.kind} ${chart.namespace}/${chart.name}` : "Autoscaling";
  show();
});

function loadPlots() {
  return [...Map.groupBy(chart.loads, (each) => each.metric)].map(([metric, loads]) => ({
    title: `Load: ${resourceName(metric)}`,
    wide: true,
    outages: chart.outages,
    format: (value) => loadAmount(metric, value),
    lines: loads.map((load, index) => ({ label: load.cluster ?? "demand", points: load.points, now: chart.now.loads[chart.loads.indexOf(load)], name: `series-${(index + 1) % 8}`, wash: 0.08 })),
  }));
}

function replicaPlot(name, { desired, ready }, now, outages, wide) {
  const lines = [
    { label: "ready", points: ready, now: now.ready, name: "series-0", wash: 0.15 },
    { label: "desired", points: desired, now: now.desired, name: "ink", width: 1.25, dash: [4, 3] },
  ];
  return { title: name, lines, before: "no autoscaler yet", since: chart.scaled_from, outages, wide, format: (value) => count(value, 1) };
}

/** An outage of the hub or its controller touches every member; any other names its own. */
const touching = (name) => chart.outages.filter(({ of }) => !of.includes("/") || of.endsWith(`/${name}`));

function show() {
  const several = chart?.clusters.length > 1;
  const wanted = chart ? [
    ...loadPlots(),
    replicaPlot(several ? "Replicas in all clusters" : "Replicas", chart.total, chart.now.total, chart.outages, true),
    ...(several ? chart.clusters.map((cluster, index) => replicaPlot(cluster.name, cluster, chart.now.clusters[index], touching(cluster.name), false)) : []),
  ] : [];
  fill(legend, chart?.outages.length > 0 && key("bad", "Outage"));
  while (plots.length < wanted.length) grid.append(plots[plots.push(plot()) - 1].element);
  plots.forEach((each, index) => each.show(wanted[index] && { ...wanted[index], begin: chart.begin, end: Math.max(chart.end, run.time) }));
}

function update() {
  load({ workload: place.workload }, `${run.revision} ${Math.floor(run.time)}`);
  show();
}

export const scalingView = { element, update };
