// The bar at the bottom: the clock's controls beside the scrubber.

import { count, moment, span } from "../kit/format.js";
import { fill, h, offer } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { run, setClock } from "../lib/run.js";
import { iconButton } from "../lib/widgets.js";
import { scrubber } from "./scrubber.js";
import { transport } from "./transport.js";

const SPEEDS = [0.5, 1, 2, 5, 10, 30, 60, 300, 1800, 3600];

const now = h("p.now", h("b", "0s"));
const play = h("button.primary.square.play", { "aria-label": "Play", onclick: transport.toggle }, icon("play"));
const speed = h("select", { "aria-label": "Speed", title: "Simulated seconds per second", onchange: () => setClock({ speed: Number(speed.value) }) });
const backwards = [iconButton("first", "To the start", transport.first), iconButton("back", "Step back", transport.back)];
const forwards = [iconButton("forward", "Step forward", transport.forward), iconButton("last", "To the end", transport.last)];
const element = h(
  "footer.timeline",
  { "aria-label": "Timeline" },
  h("div.transport", now, h("div.row", backwards, play, forwards, speed)),
  scrubber.legend,
  scrubber.element,
);

/** The reading names the moment exactly. While the clock runs, decimals would only flicker. */
function reading() {
  const [, whole, decimals] = (run.playing ? moment(Math.floor(run.time)) : run.moment).match(/^([^.]*)(.*)$/);
  const length = run.mode === "replay" && h("span.soft", ` of ${span(run.end)}${run.end_known ? "" : "…"}`);
  const clock = (run.playing ? run.clock.slice(0, 19) : run.clock.slice(0, -1)).replace("T", " ");
  return [h("b", whole, decimals && h("span", decimals)), length, h("small", `${clock} UTC`)];
}

function update() {
  fill(now, reading());
  play.ariaLabel = play.title = run.playing ? "Pause" : "Play";
  fill(play, icon(run.playing ? "pause" : "play"));
  const speeds = [...new Set([...SPEEDS, run.speed])].sort((one, other) => one - other);
  offer(speed, speeds.map((factor) => [factor, `${count(factor, 2)}×`]), run.speed);
  for (const control of [play, speed, ...forwards]) control.disabled = !run.can_seek;
  for (const control of backwards) control.disabled = !run.can_seek || !run.can_rewind;
  scrubber.update();
}

export const timeline = { element, update };
