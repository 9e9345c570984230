// Pending pods by reason, and the pods that were placed last.

import { openCreator } from "../edit/editor.js";
import { count, counted, exactMoment } from "../kit/format.js";
import { h } from "../lib/dom.js";
import { chips, problem, section, skeleton, toLife, toPod, toState } from "../lib/widgets.js";

const EXAMPLES = 4;

export function queue(answer) {
  if (!answer) return skeleton();
  if (answer.error) return section("Pending pods", null, problem(answer.error));
  const { pending, reasons, removed, latest } = answer.data;
  const rest = pending - reasons.reduce((sum, reason) => sum + reason.count, 0);
  const removals = Object.entries(removed).filter(([, total]) => total);
  return [
    section(
      "Pending pods",
      pending > 0 && h("a", { href: toState("pending") }, `List ${counted(pending, "pod")}`),
      !pending && h("p.soft", "No pod is waiting for a node."),
      reasons.map((group) => h(
        "div.reason.waiting",
        h("b", count(group.count)),
        h("p", { title: group.message }, group.reasons[0], group.reasons.length > 1 && h("small", ` · ${group.reasons.slice(1).join(" · ")}`)),
        h("div", chips(group.examples.slice(0, EXAMPLES), toPod), more(group)),
      )),
      rest > 0 && h("p.soft", `and ${counted(rest, "pod")} for other reasons`),
      removals.length > 0 && h("p.soft", "So far: ", removals.map(([state, total], index) => [index > 0 && ", ", h("a", { href: toState(state) }, `${count(total)} ${state}`)])),
    ),
    section("Placed last", latest.length > 0 && "Click a pod to see why", latest.length ? listing(latest) : nothingPlaced()),
  ];
}

function more({ examples, count: total }) {
  const rest = total - EXAMPLES;
  return rest > 0 && h("details", h("summary", `${count(rest)} more`), chips(examples.slice(EXAMPLES), toPod, rest));
}

function listing(latest) {
  return h("div.listing", latest.map((life) => h(
    "a",
    { href: toLife(life) },
    h("span.named", h("span", life.pod), h("small", life.node)),
    h("small.number", life.time < 0 ? "before the run" : exactMoment(life.time)),
  )));
}

function nothingPlaced() {
  return [
    h("p.soft", "Pods appear here as they get a node."),
    h("button", { onclick: () => openCreator({ template: "Pod" }) }, "Create a pod"),
  ];
}
