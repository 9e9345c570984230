// Small pieces that several views show.

import { count, exactMoment } from "../kit/format.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { linkTo } from "./place.js";
import { run } from "./run.js";

const TONES = { Running: "good", Ready: "good", Bound: "good", Pending: "caution", Cordoned: "caution",
  Terminating: "caution", Failed: "bad", Preempted: "bad", "Not ready": "bad", Down: "bad", "Node down": "bad", "Cluster down": "bad",
  Starting: "accent" };

export const status = (text) => h("span.pill", { class: TONES[text] }, text);
export const tint = (colour) => ({ "--tint": `var(--${colour})` });
export const swatch = (colour) => h("i.swatch", { style: tint(colour) });
export const key = (colour, ...text) => h("span", swatch(colour), text);
export const skeleton = () => h("div.skeleton", { role: "img", "aria-label": "Loading" }, [1, 2, 3, 4].map(() => h("i")));
export const problem = (error) => h("p.problem", { role: "alert" }, error.message);
export const toPod = (pod) => linkTo({ view: null, pod, node: null });
/** `t` is a moment of this pod's life, given where a later pod has its name. */
export const toLife = ({ pod, t }) => linkTo({ view: null, pod, node: null, t: run.can_rewind ? t : null });
export const podLink = (life) => h("a", { href: toLife(life) }, life.pod);
export const toState = (state) => linkTo({ view: "objects", kind: null, state });
export const toNode = (node) => linkTo({ view: null, node, pod: null });

export function momentLink(time) {
  return run.can_rewind ? h("a.number", { href: linkTo({ t: time }), title: "Go to this moment" }, exactMoment(time)) : exactMoment(time);
}

/** For what the run has not shown so far, and may still bring. */
export const notKnownYet = () => `Not known yet: ${run.can_rewind ? "the rest of the run is still being worked out" : "the rest of this run is known only once the clock gets there"}.`;

export function iconButton(name, label, onclick) {
  return h("button.quiet.square", { "aria-label": label, title: label, onclick }, icon(name));
}

export function meter(share, colour = "accent") {
  const style = { width: `${Math.min(share, 1) * 100}%`, ...tint(share > 1 ? "bad" : colour) };
  return h("span.meter", h("i", { style }));
}

/** Links to the first names, and how many of `total` are left out. */
export function chips(names, to, total = names.length) {
  const rest = total - names.length;
  const links = names.map((name) => h("a.chip", { href: to(name) }, name));
  return h("div.chips", links, rest > 0 && h("small", `and ${count(rest)} more`));
}

export function section(title, aside, ...content) {
  return h("section", { "aria-label": title }, h("div.row", h("h3", title), aside && h("small.push", aside)), content);
}

export function pairs(entries) {
  return h("dl.pairs", entries.filter(([, value]) => value || value === 0).map(([name, value]) => [h("dt", name), h("dd", value)]));
}
