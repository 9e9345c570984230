import { amount, count, counted, percent, resourceName, share, usage } from "../kit/format.js";
import { h } from "../lib/dom.js";
import { meter, section, skeleton, status, toPod } from "../lib/widgets.js";
import { absence, subject, tags } from "./parts.js";

export function nodeDetail(name, answer) {
  const node = answer?.data?.name === name && answer.data;
  if (!node) return [subject("Node", name), answer?.error ? h("p.empty", answer.error.message) : skeleton()];
  if (node.absent) return [subject("Node", name), absence(node, "There is no such node at this moment.")];
  const { total, items } = node.pods;
  return [
    subject("Node", name, node.status, { resource: "nodes", kind: "Node", name }),
    section("Requested", null, node.resources.map(resourceUse)),
    section(
      "Labels and taints",
      null,
      node.taints.length > 0 && h("div.chips", node.taints.map((taint) => h("span.chip.taint", { title: "Taint" }, taint))),
      h("div.chips", Object.entries(node.labels).map(([key, value]) => h("span.chip", `${key}=${value}`))),
      tags("Annotations", node.annotations),
    ),
    section(
      counted(total, "pod"),
      total > 0 && "CPU and memory requested",
      h("div.listing", items.map(podRow)),
      total > items.length && h("p.soft", `and ${count(total - items.length)} smaller ones`),
    ),
  ];
}

function resourceUse({ name, requested, allocatable }) {
  const full = share(requested, allocatable);
  const figures = h("small.push", usage(name, requested, allocatable));
  return h("div.usage", h("div.row", h("span.clip", resourceName(name)), figures, h("b.number", percent(full))), meter(full));
}

function podRow({ pod, status: state, requests }) {
  return h(
    "a",
    { href: toPod(pod) },
    h("span.named", pod),
    state !== "Running" && status(state),
    h("small.number", requests.cpu ? count(requests.cpu / 1000, 3) : "–"),
    h("small.number", requests.memory ? amount("memory", requests.memory) : "–"),
  );
}
