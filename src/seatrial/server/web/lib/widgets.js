// Small pieces that several views show.

import { h } from "./dom.js";
import { count } from "./format.js";
import { icon } from "./icons.js";
import { linkTo } from "./place.js";

const TONES = { Running: "good", Ready: "good", Bound: "good", Pending: "caution", Cordoned: "caution",
  Terminating: "caution", Failed: "bad", Preempted: "bad", "Not ready": "bad", Starting: "accent" };

export const status = (text) => h("span.pill", { class: TONES[text] }, text);
export const tint = (colour) => ({ "--tint": `var(--${colour})` });
export const swatch = (colour) => h("i.swatch", { style: tint(colour) });
export const key = (colour, ...text) => h("span", swatch(colour), text);
export const skeleton = () => h("div.skeleton", { role: "img", "aria-label": "Loading" }, [1, 2, 3, 4].map(() => h("i")));
export const problem = (error) => h("p.problem", { role: "alert" }, error.message);
export const toPod = (pod) => linkTo({ view: null, pod, node: null });
export const toNode = (node) => linkTo({ view: null, node, pod: null });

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
