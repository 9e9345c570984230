// The choice between light and dark.

import { themeChanged } from "../kit/colours.js";

const STORED = "seatrial-theme";
const system = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;

/** Choosing the system's own scheme goes back to following the system. */
export function toggleTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : system.matches;
  if (dark === system.matches) localStorage.setItem(STORED, dark ? "light" : "dark");
  else localStorage.removeItem(STORED);
  apply();
}

function apply() {
  root.dataset.theme = localStorage.getItem(STORED) ?? "";
  themeChanged();
}

apply();
