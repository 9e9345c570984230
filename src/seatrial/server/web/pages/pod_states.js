// The pods in one state, among them those that are gone.

import { preemptedBy } from "../inspect/preemptions.js";
import { h } from "../lib/dom.js";
import { go, place } from "../lib/place.js";
import { podLink, status, toNode } from "../lib/widgets.js";

const NONE = {
  pending: "No pod is waiting for a node at this moment.",
  preempted: "No pod has been preempted up to this moment.",
  displaced: "No pod has been displaced and queued again up to this moment.",
  short: "No pod is short at this moment. A workload whose pods were never made can be: the verdict lists those.",
};

export const chosenState = () => (Object.hasOwn(NONE, place.state) ? place.state : null);
export const noneInState = () => NONE[chosenState()];

export function stateButtons() {
  const title = (state) => (state ? state[0].toUpperCase() + state.slice(1) : "All");
  return [null, ...Object.keys(NONE)].map((state) => h("button", { "aria-pressed": state === chosenState(), onclick: () => go({ state }) }, title(state)));
}

export function stateTable(items) {
  const head = h("tr", ["Name", "Status", "Node", "What happened"].map((column) => h("th", column)));
  return h("table.states", h("thead", head), h("tbody", items.map((item) => h(
    "tr",
    h("td", podLink(item)),
    h("td", status(item.status)),
    h("td", item.node && h("a", { href: toNode(item.node) }, item.node)),
    h("td", item.preempted.map((each) => [preemptedBy(each), " "]), item.reason),
  ))));
}
