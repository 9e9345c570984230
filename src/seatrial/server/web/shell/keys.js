import { openCreator } from "../edit/editor.js";
import { tell } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { go } from "../lib/place.js";
import { toggleTheme } from "../lib/theme.js";
import { transport } from "../timeline/transport.js";
import { search } from "./search.js";

const showView = (view) => () => go({ view });
const KEYS = [
  ["Search", { "/": () => search.focus() }],
  ["Create objects", { c: () => openCreator() }],
  ["Play or pause", { Space: transport.toggle }],
  ["Step back, step forward", { "←": transport.back, "→": transport.forward }],
  ["A twentieth of the run back, forward", { j: () => transport.jump(-0.05), l: () => transport.jump(0.05) }],
  ["To the start, to the end", { "[": transport.first, "]": transport.last }],
  ["Cluster, objects, scheduler", { 1: showView(null), 2: showView("objects"), 3: showView("scheduler") }],
  ["Close the pod or node", { Esc: () => go({ pod: null, node: null }) }],
  ["Light or dark", { t: toggleTheme }],
  ["These keys", { "?": showKeys }],
];
const NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };
const actions = new Map(KEYS.flatMap(([, keys]) => Object.entries(keys)));

export function showKeys() {
  const rows = KEYS.map(([meaning, keys]) => [h("dt", Object.keys(keys).map((key) => h("kbd", key))), h("dd", meaning)]);
  tell("Keys", h("dl.keys", rows), h("p.soft", "On the tiles, the arrows move and Enter opens a node. In an editor, Ctrl+Enter applies."));
}

export function listenForKeys() {
  addEventListener("keydown", (event) => {
    const name = NAMES[event.key] ?? event.key;
    const taken = event.defaultPrevented || event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"));
    const owner = name === "Space" ? "input, textarea, select, button, summary" : "input, textarea, select";
    if (taken || !actions.has(name) || event.target.closest(owner) || document.querySelector("dialog[open], :popover-open")) return;
    event.preventDefault();
    actions.get(name)();
  });
}
