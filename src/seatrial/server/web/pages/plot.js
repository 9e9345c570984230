// A few stepped lines over the run, with outages shaded and the present moment marked. A click goes to a moment.

import { box, momentAlong, pen, redrawOnChange, roundUp, steps, timeAxis, timeScale, valueAt, valueAxis, write } from "../kit/canvas.js";
import { exactMoment } from "../kit/format.js";
import { hover } from "../kit/tip.js";
import { fill, h } from "../lib/dom.js";
import { run } from "../lib/run.js";
import { key } from "../lib/widgets.js";
import { transport } from "../timeline/transport.js";

const [HEIGHT, TOP, FLOOR, LEFT] = [150, 8, 128, 62];

export function plot() {
  const caption = h("figcaption");
  const canvas = h("canvas", { role: "img", onclick: (event) => run.can_rewind && transport.goTo(timeAt(event.offsetX)) });
  const element = h("figure", caption, canvas);
  let shown;

  const timeAt = (x) => momentAlong(shown.begin, shown.end, (x - LEFT) / (canvas.clientWidth - LEFT));
  const reading = (label, value) => `${label} ${shown.format(value)}`;
  const readings = (time) => [...shown.lines.map(({ label, points }) => reading(label, valueAt(points, time))), ...(time < shown.since ? [shown.before] : [])];

  function draw() {
    if (!shown) return;
    const { begin, lines, outages, format } = shown;
    const end = Math.max(shown.end, begin + 1);
    const [context, width] = pen(canvas, HEIGHT);
    if (width <= LEFT) return;
    const top = roundUp(Math.max(0, ...lines.flatMap(({ points }) => points.map(([, value]) => value))));
    const x = timeScale(begin, end, LEFT, width - 1);
    for (const { from, to } of outages) {
      const length = Math.max(x(to ?? end) - x(from), 1);
      box(context, "bad", x(from), TOP, length, FLOOR - TOP, 0.07);
      box(context, "bad", x(from), TOP - 3, length, 3, 0.7);
    }
    const y = valueAxis(context, { left: LEFT, right: width, top: TOP, floor: FLOOR }, top, format);
    for (const line of lines) steps(context, line.points, end, x, y, line);
    // Outages may overlap, so each label goes in the first line that is free.
    const taken = [];
    for (const { of, from } of outages.filter((each) => x(each.to ?? end) - x(each.from) > 6 * each.of.length + 8)) {
      const line = [...taken, 0].findIndex((until) => until <= x(from));
      taken[line] = x(from) + 8 + write(context, of, x(from) + 4, TOP + 9 + 13 * line, { ink: "bad", size: 10.5 });
    }
    if (x(shown.since) - LEFT > 6 * shown.before?.length) write(context, shown.before, LEFT + 6, TOP + 10, { size: 10.5 });
    timeAxis(context, begin, end, x, FLOOR);
    box(context, "ink", x(run.time) - 0.5, TOP, 1, FLOOR - TOP);
  }

  hover(canvas, (x) => {
    const time = timeAt(x);
    const down = shown.outages.filter(({ from, to }) => from <= time && time < (to ?? Infinity)).map(({ of }) => `outage of ${of}`);
    return [exactMoment(time), ...readings(time), ...down].join("\n");
  });
  redrawOnChange(element, draw);

  return {
    element,
    /** {title, wide, begin, end, lines, outages, format, before, since}, or nothing to hide the plot. `before` is said of the time until `since`. */
    show(content) {
      shown = content;
      element.hidden = !content;
      if (!content) return;
      element.classList.toggle("wide", content.wide);
      canvas.ariaLabel = `${content.title} over time`;
      fill(caption, h("h3", content.title), h("div.legend", content.lines.map(({ name, label, now }) => key(name, reading(label, now)))));
      draw();
    },
  };
}
