// The colours of kit.css, for canvases.

const probe = document.body.appendChild(Object.assign(document.createElement("i"), { hidden: true }));
const colours = new Map();
const themeListeners = [];

export const onTheme = (listener) => themeListeners.push(listener);

export function themeChanged() {
  colours.clear();
  themeListeners.forEach((listener) => listener());
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", themeChanged);

/** A custom property, resolved to rgb(). */
export function colour(name) {
  if (!colours.has(name)) {
    probe.style.color = `var(--${name})`;
    colours.set(name, getComputedStyle(probe).color);
  }
  return colours.get(name);
}

/** The colour of a node that is this full. */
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
