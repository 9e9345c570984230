// The charts of a comparison, with A and B on each.

import { box, pen, roundUp, shareCeiling, steps, write } from "./kit/canvas.js";
import { count } from "./kit/format.js";
import { charts, data, finePercent, length, timePlot, when } from "./page.js";

const SIDES = [["A", "accent"], ["B", "waiting"]];

const formatOf = (chart) => (chart.share ? finePercent : count);
const ceilingOf = (chart) => (chart.share ? shareCeiling : roundUp)(Math.max(...chart.sides.flat().map(([, value]) => value), 0));

function drawBars(canvas, index) {
  const chart = data.pairs[index];
  const [context, full] = pen(canvas, 50);
  const width = full - 80;
  SIDES.forEach(([name, ink], side) => {
    const [top, value] = [4 + side * 22, chart.sides[side].at(-1)?.[1] ?? 0];
    write(context, name, 0, top + 8);
    box(context, "heat-low", 18, top, width, 16);
    box(context, ink, 18, top, (width * value) / ceilingOf(chart), 16);
    write(context, formatOf(chart)(value), full, top + 8, { align: "right" });
  });
}

function drawPair(canvas, index, cursor) {
  const chart = data.pairs[index];
  const { context, x, y, timeAt } = timePlot(canvas, ceilingOf(chart), formatOf(chart), cursor);
  // A is the wider, so that it still shows where B lies on it.
  chart.sides.forEach((points, side) => steps(context, points, points.at(-1)?.[0], x, y, { name: SIDES[side][1], width: side ? 1.5 : 3 }));
  return (across) => {
    const time = timeAt(across);
    const lines = chart.sides.map((points, side) => {
      const point = time <= points.at(-1)?.[0] && points.findLast(([since]) => since <= time);
      return `${SIDES[side][0]}: ${point ? formatOf(chart)(point[1]) : "none"}`;
    });
    return [`${chart.name} at ${when(time)}`, ...lines].join("\n");
  };
}

charts(".pair", length ? drawPair : drawBars, { follow: true });
