"use strict";

// Put before report.js, whose helpers it uses, in the report of a run with autoscalers.

const valueAt = (points, time) => points.findLast((point) => point[0] <= time)?.[1] ?? 0;

function loadText(metric, value) {
  if (metric === "cpu") return amount(metric, value * 1000);
  return metric === "memory" ? amount(metric, value) : number(value, 2);
}

// One lane for each load and for what each pod bears of it, then the replicas: of all clusters together, and of each.
function scalingLanes({ loads, load_per_pod, clusters, total }) {
  const lanes = loads.map(({ metric, cluster, points }) => ({
    title: `${metric} load${cluster ? ` in ${cluster}` : ""}`,
    height: 64,
    line: points,
    text: (value) => loadText(metric, value),
  }));
  for (const { metric, points } of load_per_pod) {
    lanes.push({ title: `${metric} per ready pod`, height: 48, line: points, text: (value) => loadText(metric, value) });
  }
  const replicas = (title, height, { name, desired, ready }) => {
    lanes.push({ title, height, cluster: name, line: desired, ready, text: (value) => number(value, 0) });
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

function stepPath(points, x, y, closed) {
  const path = new Path2D();
  if (closed && points.length) path.moveTo(x(points[0][0]), y(0));
  points.forEach(([time, value], index) => {
    path.lineTo(x(time), y(value));
    path.lineTo(x(points[index + 1]?.[0] ?? data.end), y(value));
  });
  if (closed) path.lineTo(x(data.end), y(0));
  return path;
}

function drawLane(context, lane, x, top) {
  const peak = Math.max(...[...lane.line, ...(lane.ready ?? [])].map((point) => point[1]), 0) || 1;
  const y = (value) => top + lane.height * (1 - value / peak);
  const [left, width] = [x(data.begin), x(data.end) - x(data.begin)];
  label(context, lane.title, left, top - 10, "left");
  for (const value of [0, peak]) {
    box(context, colour("line"), left, Math.round(y(value)), width, 1);
    label(context, value ? lane.text(value) : "0", left - 7, y(value), "right");
  }
  const ink = colour(lane.ready ? "accent" : "soft");
  if (lane.ready) {
    // What is ready covers the shortfall's colour, which then shows only above it.
    context.save();
    const above = stepPath(lane.ready, x, y, true);
    above.rect(left, top, width, lane.height);
    context.clip(above, "evenodd");
    context.fillStyle = `${colour("bad")}99`;
    context.fill(stepPath(lane.line, x, y, true));
    context.restore();
  }
  context.fillStyle = `${ink}33`;
  context.fill(stepPath(lane.ready ?? lane.line, x, y, true));
  Object.assign(context, { strokeStyle: ink, lineWidth: lane.line.length > 300 ? 1 : 1.75, lineJoin: "round" });
  context.stroke(stepPath(lane.line, x, y, false));
}

function drawScaling(canvas, chart, cursor) {
  const [lanes, gap, left] = [scalingLanes(chart), 30, 72];
  const height = lanes.reduce((sum, lane) => sum + gap + lane.height, 0);
  const [context, full] = pen(canvas, height + AXIS);
  const width = full - left - 2;
  const x = (time) => left + ((time - data.begin) / length) * width;

  let top = gap;
  for (const lane of lanes) {
    let free = left + context.measureText(lane.title).width + 12;
    for (const { of, from, to } of chart.outages) {
      const member = of.split("/")[1];
      if (member && lane.cluster !== member) continue;
      box(context, `${colour("caution")}30`, x(from), top, Math.max(x(to ?? data.end) - x(from), 2), lane.height);
      const size = context.measureText(outageTitle(of)).width;
      const start = Math.max(x(from), free);
      if ((!member && top > gap) || start > x(to ?? data.end) || start + size > full) continue;
      Object.assign(context, { fillStyle: colour("caution"), textAlign: "left" });
      context.fillText(outageTitle(of), start, top - 10);
      free = start + size + 12;
    }
    drawLane(context, lane, x, top);
    top += lane.height + gap;
  }
  timeAxis(context, left, width, height);
  if (cursor !== undefined) box(context, colour("soft"), x(cursor), gap, 1, height - gap);

  const read = (across) => {
    const time = data.begin + Math.min(Math.max((across - left) / width, 0), 1) * length;
    drawScaling(canvas, chart, time);
    const values = lanes.map(({ title, line, ready, text }) => {
      return `${title}: ${text(valueAt(line, time))}${ready ? ` desired, ${valueAt(ready, time)} ready` : ""}`;
    });
    const outages = chart.outages.filter(({ from, to }) => from <= time && time < (to ?? Infinity));
    return [`At ${moment(time)}`, ...values, ...outages.map(({ of }) => outageTitle(of))].join("\n");
  };
  hover(canvas, read, () => drawScaling(canvas, chart));
}
