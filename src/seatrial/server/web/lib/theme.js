// Light and dark, and the style sheet's colours for canvases.

import { h } from "./dom.js";

const STORED = "seatrial-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;
const probe = document.body.appendChild(h("i", { hidden: true }));
const colours = new Map();
const listeners = [];

export const onTheme = (listener) => listeners.push(listener);

/** A custom property, resolved to rgb(). */
export function colour(name) {
  if (!colours.has(name)) {
    probe.style.color = `var(--${name})`;
    colours.set(name, getComputedStyle(probe).color);
  }
  return colours.get(name);
}

/** The colour of a node that is this full, on the report's scale. */
export function heat(share) {
  if (share > 1) return colour("bad");
  const step = Math.round(share * 50);
  if (!colours.has(step)) {
    const names = step < 25 ? ["heat-low", "heat-middle"] : ["heat-middle", "heat-high"];
    const [from, to] = names.map((name) => colour(name).match(/[\d.]+/g).map(Number));
    const part = step < 25 ? step / 25 : step / 25 - 1;
    colours.set(step, `rgb(${from.map((value, index) => Math.round(value + (to[index] - value) * part))})`);
  }
  return colours.get(step);
}

/** Choosing the system's own scheme goes back to following the system. */
export function toggleTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : system.matches;
  if (dark === system.matches) localStorage.setItem(STORED, dark ? "light" : "dark");
  else localStorage.removeItem(STORED);
  apply();
}

function apply() {
  root.dataset.theme = localStorage.getItem(STORED) ?? "";
  colours.clear();
  listeners.forEach((listener) => listener());
}

system.addEventListener("change", apply);
apply();
