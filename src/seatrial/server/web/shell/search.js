// The search box. While it has text, the tiles dim the nodes that neither match nor hold a pod that does.

import { tiles } from "../cluster/tiles.js";
import { fill, h } from "../lib/dom.js";
import { feed } from "../lib/feed.js";
import { count, moment } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { go } from "../lib/place.js";
import { run } from "../lib/run.js";
import { status } from "../lib/widgets.js";

const list = h("ul.found", { id: "found", role: "listbox", "aria-label": "Matches", hidden: true, onmousedown: (event) => event.preventDefault() });
const input = h("input", {
  role: "combobox", "aria-label": "Search", "aria-controls": "found", "aria-autocomplete": "list", placeholder: "Pod, node or label=value",
  autocomplete: "off", spellcheck: "false", maxlength: 400, oninput: onInput, onfocus: show, onblur: show, onkeydown: onKey,
});
let found = null;
let failure = null;
let cursor = 0;
let openWhenFound = false;

const text = () => input.value.trim();
const load = feed("views/search", (answer, error) => {
  [found, failure] = [answer, error];
  show();
  if (openWhenFound) open(options()[0]);
});
const options = () => (found?.query === text() ? [...found.nodes.items, ...found.pods.items] : []);

function onInput() {
  [cursor, openWhenFound] = [0, false];
  update();
  show();
}

function update() {
  if (run && text()) load({ q: text() });
}

function open(match) {
  openWhenFound = false;
  if (!match) return;
  go({ view: null, pod: match.pod, node: match.pod ? null : match.node, t: run.can_seek ? match.arrives : null });
  leave();
}

function leave() {
  input.value = "";
  input.blur();
}

function onKey(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    event.preventDefault();
    cursor = (cursor + step + options().length) % Math.max(options().length, 1);
    show();
    list.querySelector('[aria-selected="true"]')?.scrollIntoView({ block: "nearest" });
  } else if (event.key === "Enter") {
    if (found?.query === text()) open(options()[cursor]);
    else openWhenFound = true;
  } else if (event.key === "Escape") leave();
}

function group(title, { total, items }, offset) {
  const heading = total > items.length ? `${title}: the first ${items.length} of ${count(total)}` : title;
  return total > 0 && [
    h("li", { role: "presentation" }, heading),
    items.map((match, index) => h(
      "li",
      { id: `found-${offset + index}`, role: "option", "aria-selected": offset + index === cursor, onclick: () => open(match) },
      h("span.clip", match.pod ?? match.node),
      h("small.push.clip", match.pod && match.node),
      status(match.arrives === undefined ? match.status : `Arrives at ${moment(match.arrives)}`),
    )),
  ];
}

function show() {
  list.hidden = !text() || document.activeElement !== input;
  input.setAttribute("aria-expanded", !list.hidden);
  input.setAttribute("aria-activedescendant", options().length ? `found-${cursor}` : "");
  tiles.highlight(text() && found ? found.on_nodes : null);
  if (found?.nodes.total || found?.pods.total) fill(list, group("Nodes", found.nodes, 0), group("Pods", found.pods, found.nodes.items.length));
  else fill(list, h("li", { role: "presentation" }, failure?.message ?? (found?.query === text() ? "No pod or node matches." : "Searching…")));
}

export const search = { element: h("div.search", icon("search"), input, h("kbd", "/"), list), update, focus: () => input.focus() };
