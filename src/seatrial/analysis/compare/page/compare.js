
// Follows report.js, and draws with its helpers.
const SIDES = [["A", "accent"], ["B", "waiting"]];

const reading = (chart, value) => (chart.share ? `${number(value * 100, 1)}%` : number(value, 0));

function ceilingOf(chart) {
  const peak = Math.max(...chart.sides.flat().map(([, value]) => value), 0);
  if (chart.share) return [0.02, 0.04, 0.2].find((limit) => peak * 1.1 < limit) ?? Math.max(Math.ceil(peak), 1);
  const unit = 2 * 10 ** Math.max(Math.floor(Math.log10(peak / 4)), 0);
  return Math.max(Math.ceil(peak / unit), 1) * unit;
}

function drawBars(canvas, chart) {
  const [context, full] = pen(canvas, 50);
  const width = full - 80;
  SIDES.forEach(([name, ink], side) => {
    const [top, value] = [4 + side * 22, chart.sides[side].at(-1)?.[1] ?? 0];
    label(context, name, 0, top + 8, "left");
    box(context, colour("heat-low"), 18, top, width, 16);
    box(context, colour(ink), 18, top, (width * value) / ceilingOf(chart), 16);
    label(context, reading(chart, value), full, top + 8, "right");
  });
}

function drawPair(canvas, chart, cursor) {
  const [left, top, height] = [44, 12, 130];
  const [context, full] = pen(canvas, top + height + AXIS);
  const [width, ceiling] = [full - left - 2, ceilingOf(chart)];
  const x = (time) => left + ((time - data.begin) / length) * width;
  const y = (value) => top + height * (1 - value / ceiling);
  for (const value of [0, ceiling / 2, ceiling]) {
    box(context, colour("line"), left, Math.round(y(value)), width, 1);
    label(context, reading(chart, value), left - 7, y(value), "right");
  }
  timeAxis(context, left, width, top + height);
  chart.sides.forEach((points, side) => {
    const line = new Path2D();
    points.forEach(([time, value], index) => {
      line.lineTo(x(time), y(value));
      line.lineTo(x(points[index + 1]?.[0] ?? time), y(value));
    });
    // A is the wider, so that it still shows where B lies on it.
    Object.assign(context, { strokeStyle: colour(SIDES[side][1]), lineWidth: side ? 1.5 : 3, lineJoin: "round" });
    context.stroke(line);
  });
  if (cursor !== undefined) box(context, colour("soft"), x(cursor), top, 1, height);

  const read = (across) => {
    const time = data.begin + Math.min(Math.max((across - left) / width, 0), 1) * length;
    drawPair(canvas, chart, time);
    const lines = chart.sides.map((points, side) => {
      const point = time <= points.at(-1)?.[0] && points.findLast(([since]) => since <= time);
      return `${SIDES[side][0]}: ${point ? reading(chart, point[1]) : "none"}`;
    });
    return [`${chart.name} at ${moment(time)}`, ...lines].join("\n");
  };
  hover(canvas, read, () => drawPair(canvas, chart));
}

function drawPairs() {
  document.querySelectorAll(".pair").forEach((canvas, index) => (length ? drawPair : drawBars)(canvas, data.pairs[index]));
}

addEventListener("resize", drawPairs);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawPairs);
drawPairs();
