import { h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { toggleTheme } from "../lib/theme.js";
import { copyLink, exportCluster, importFile, resetCluster } from "./actions.js";
import { showKeys } from "./keys.js";

function item(name, label, action) {
  const onclick = () => {
    menu.hidePopover();
    action();
  };
  return h("button.quiet", { onclick }, icon(name), label);
}

export const menu = h(
  "div.menu",
  { id: "menu", popover: "auto" },
  item("link", "Copy link", copyLink),
  item("upload", "Import files…", importFile),
  item("download", "Export", exportCluster),
  item("reset", "Reset…", resetCluster),
  h("hr"),
  item("theme", "Light or dark", toggleTheme),
  item("keys", "Keys", showKeys),
);
export const menuButton = h("button.quiet.square", { popovertarget: "menu", "aria-label": "Menu", title: "Menu" }, icon("more"));
