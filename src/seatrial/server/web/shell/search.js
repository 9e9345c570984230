// The search box. While it has text, the tiles dim the nodes that neither match nor hold a pod that does.

import { tiles } from "../cluster/tiles.js";
import { count, exactMoment } from "../kit/format.js";
import { fill, h } from "../lib/dom.js";
import { feed } from "../lib/feed.js";
import { icon } from "../lib/icons.js";
import { go } from "../lib/place.js";
import { run } from "../lib/run.js";
import { notKnownYet, status, toState } from "../lib/widgets.js";

const list = h("ul.found", { id: "found", role: "listbox", "aria-label": "Matches", hidden: true, onmousedown: (event) => event.preventDefault() });
const input = h("input", {
  role: "combobox", "aria-label": "Search", "aria-controls": "found", "aria-autocomplete": "list", placeholder: "Name, state or label",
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
  go({ view: null, pod: match.pod, node: match.pod ? null : match.node, t: run.can_seek ? match.arrives ?? (run.can_rewind ? match.t : null) : null });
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
      h("span.named", h("span", match.pod ?? match.node), match.pod && h("small", match.node)),
      status(match.arrives === undefined ? match.status : `Arrives at ${exactMoment(match.arrives)}`),
    )),
  ];
}

function show() {
  list.hidden = !text() || document.activeElement !== input;
  input.setAttribute("aria-expanded", !list.hidden);
  input.setAttribute("aria-activedescendant", options().length ? `found-${cursor}` : "");
  tiles.highlight(text() && found ? found.on_nodes : null);
  const note = (...content) => h("li", { role: "presentation" }, content);
  if (found?.query !== text()) return fill(list, note(failure?.message ?? "Searching…"));
  const { nodes, pods, known, state } = found;
  // A label or a state is of the present moment, so the rest of the run adds nothing.
  const isOpen = !known && !state && !text().includes("=");
  fill(
    list,
    group("Nodes", nodes, 0),
    group("Pods", pods, nodes.items.length),
    state && pods.total > 0 && note(h("a", { href: toState(state), onclick: leave }, `List all ${state} pods`)),
    !nodes.total && !pods.total ? note(isOpen ? notKnownYet() : "No pod or node matches.") : isOpen && note("More may come later in the run."),
  );
}

export const search = { element: h("div.search", icon("search"), input, h("kbd", "/"), list), update, focus: () => input.focus() };
