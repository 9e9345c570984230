// Pending pods by reason, and the pods that were placed last.

import { openCreator } from "../edit/editor.js";
import { h } from "../lib/dom.js";
import { count, counted, moment } from "../lib/format.js";
import { chips, problem, section, skeleton, toPod } from "../lib/widgets.js";

const EXAMPLES = 4;

export function queue(answer) {
  if (!answer) return skeleton();
  if (answer.error) return section("Pending pods", null, problem(answer.error));
  const { pending, reasons, latest } = answer.data;
  const rest = pending - reasons.reduce((sum, reason) => sum + reason.count, 0);
  return [
    section(
      "Pending pods",
      pending > 0 && counted(pending, "pod"),
      !pending && h("p.soft", "No pod is waiting for a node."),
      reasons.map((group) => h(
        "div.reason.waiting",
        h("b", count(group.count)),
        h("p", { title: group.message }, group.reasons[0], group.reasons.length > 1 && h("small", ` · ${group.reasons.slice(1).join(" · ")}`)),
        h("div", chips(group.examples.slice(0, EXAMPLES), toPod), more(group)),
      )),
      rest > 0 && h("p.soft", `and ${counted(rest, "pod")} for other reasons`),
    ),
    section("Placed last", latest.length > 0 && "Click a pod to see why", latest.length ? listing(latest) : nothingPlaced()),
  ];
}

function more({ examples, count: total }) {
  const rest = total - EXAMPLES;
  return rest > 0 && h("details", h("summary", `${count(rest)} more`), chips(examples.slice(EXAMPLES), toPod, rest));
}

function listing(latest) {
  return h("div.listing", latest.map(({ pod, node, time }) => h(
    "a",
    { href: toPod(pod), title: `${pod} on ${node}` },
    h("span.clip", pod),
    h("small.clip", node),
    h("small.number", moment(time, time < 3600 ? 1 : 0)),
  )));
}

function nothingPlaced() {
  return [
    h("p.soft", "Pods appear here as they get a node."),
    h("button", { onclick: () => openCreator({ template: "Pod" }) }, "Create a pod"),
  ];
}
