// The load and the replicas of each autoscaled workload, in a replay's report.

import { box, fitted, stepPaths, steps, valueAt, valueAxis, write } from "./kit/canvas.js";
import { count, loadAmount } from "./kit/format.js";
import { charts, data, overTime, when } from "./page.js";

// One lane for each load and for what each pod bears of it, then the replicas: of all clusters together, and of each.
function scalingLanes({ loads, load_per_pod, clusters, total }) {
  const lanes = loads.map(({ metric, cluster, points }) => ({
    title: `${metric} load${cluster ? ` in ${cluster}` : ""}`,
    height: 64,
    line: points,
    text: (value) => loadAmount(metric, value),
  }));
  for (const { metric, points } of load_per_pod) {
    lanes.push({ title: `${metric} per ready pod`, height: 48, line: points, text: (value) => loadAmount(metric, value) });
  }
  const replicas = (title, height, { name, desired, ready }) => {
    lanes.push({ title, height, cluster: name, line: desired, ready, text: count });
  };
  if (clusters.length > 1) replicas("replicas in all clusters", 84, total);
  for (const each of clusters) replicas(each.name || "replicas", clusters.length > 1 ? 48 : 110, each);
  return lanes;
}

function outageTitle(of) {
  const [what, member] = of.split("/");
  const titles = { member: `${member} unreachable`, cluster: `${member} down`, metrics: `${member ?? ""} metrics down` };
  return (titles[what] ?? `${what} down`).trim();
}

function drawLane(context, { title, height, line, ready, text }, x, top) {
  const peak = Math.max(...[...line, ...(ready ?? [])].map((point) => point[1]), 0) || 1;
  const [left, right] = [x(data.begin), x(data.end)];
  write(context, title, left, top - 10);
  const y = valueAxis(context, { left, right, top, floor: top + height }, peak, (value) => (value ? text(value) : "0"), 1);
  if (ready) {
    // The shortfall's colour shows only above what is ready.
    context.save();
    const above = stepPaths(ready, data.end, x, y).area;
    above.rect(left, top, right - left, height);
    context.clip(above, "evenodd");
    steps(context, line, data.end, x, y, { name: "bad", wash: 0.6, width: 0 });
    context.restore();
  }
  const name = ready ? "accent" : "soft";
  steps(context, ready ?? line, data.end, x, y, { name, wash: 0.2, width: 0 });
  steps(context, line, data.end, x, y, { name, width: line.length > 300 ? 1 : 1.75 });
}

function drawScaling(canvas, index, cursor) {
  const chart = data.scaling[index];
  const [lanes, gap, left] = [scalingLanes(chart), 30, 72];
  const floor = lanes.reduce((sum, lane) => sum + gap + lane.height, 0);
  const { context, right, x, timeAt } = overTime(canvas, left, floor);

  let top = gap;
  for (const lane of lanes) {
    let free = left + fitted(context, lane.title).width + 12;
    for (const { of, from, to } of chart.outages) {
      const member = of.split("/")[1];
      if (member && lane.cluster !== member) continue;
      box(context, "caution", x(from), top, Math.max(x(to ?? data.end) - x(from), 2), lane.height, 0.19);
      const start = Math.max(x(from), free);
      if ((!member && top > gap) || start > x(to ?? data.end) || start + fitted(context, outageTitle(of)).width > right) continue;
      free = start + write(context, outageTitle(of), start, top - 10, { ink: "caution" }) + 12;
    }
    drawLane(context, lane, x, top);
    top += lane.height + gap;
  }
  if (cursor !== undefined) box(context, "soft", x(timeAt(cursor)), gap, 1, floor - gap);

  return (across) => {
    const time = timeAt(across);
    const values = lanes.map(({ title, line, ready, text }) => {
      return `${title}: ${text(valueAt(line, time))}${ready ? ` desired, ${valueAt(ready, time)} ready` : ""}`;
    });
    const outages = chart.outages.filter(({ from, to }) => from <= time && time < (to ?? Infinity));
    return [`At ${when(time)}`, ...values, ...outages.map(({ of }) => outageTitle(of))].join("\n");
  };
}

charts(".scaling", drawScaling, { follow: true });
