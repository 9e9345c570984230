// The cluster at a glance: figures and tiles, and beside them the queue or whatever is open.

import { sidePanel } from "../inspect/panel.js";
import { count, counted, exactMoment, percent, resourceName, share, usage } from "../kit/format.js";
import { fill, h, offer } from "../lib/dom.js";
import { feed } from "../lib/feed.js";
import { go, place } from "../lib/place.js";
import { key, meter, problem, skeleton } from "../lib/widgets.js";
import { fit } from "../shell/fit.js";
import { tiles } from "./tiles.js";
import { welcome } from "./welcome.js";

const RESOURCE_FIGURES = 3;

const figures = h("div.card.figures", skeleton());
const resources = h("div.switch", { role: "group", "aria-label": "Fill by" });
const grouping = h("select", { onchange: () => go({ group: grouping.value }) });
const legend = h("div.legend");
const placeholder = h("div", skeleton());
const map = h(
  "section.card.map",
  { "aria-label": "Nodes" },
  h("div.card-head", h("h2", "Nodes"), resources, h("label.row.push", "Group by", grouping)),
  placeholder,
  tiles.element,
  legend,
);
const element = h("div.cluster", fit.strip, figures, map, welcome.element, sidePanel.element);
let overview = null;
let decision = null;
let drawn = [];

const load = feed("views/overview", (answer, error) => {
  overview = answer;
  if (error) fill(placeholder, problem(error));
  show();
});
sidePanel.onDecision((entry) => {
  decision = entry;
  show();
});

function figure(label, value, detail, ...extra) {
  return h("div", h("span.soft.clip", label), h("div.row", h("b", value), extra), h("small.clip", { title: detail }, detail));
}

function showFigures() {
  const { nodes, pods, totals } = overview;
  const unwell = ["Down", "Not ready", "Cordoned"]
    .map((state) => [nodes.status.filter((each) => each === state).length, state.toLowerCase()])
    .filter(([number]) => number);
  const pending = figure("Pending", count(pods.pending), pods.pending ? "with no node" : "none waiting");
  pending.classList.toggle("alarm", pods.pending > 0);
  fill(
    figures,
    figure("Nodes", count(nodes.name.length), unwell.map(([number, state]) => `${count(number)} ${state}`).join(", ") || "all ready"),
    figure("Pods", count(pods.placed), nodes.status.includes("Down") ? "none running" : "on nodes"),
    pending,
    totals.filter(({ name }) => name !== "pods").slice(0, RESOURCE_FIGURES).map(({ name, requested, allocatable }) => {
      const full = share(requested, allocatable);
      return figure(resourceName(name), percent(full), usage(name, requested, allocatable), meter(full));
    }),
  );
}

function showLegend(resource) {
  const { status } = overview.nodes;
  const { requested, allocatable } = overview.resources[resource];
  const ruledOut = (decision?.node || decision?.nominated) && Object.keys(decision.filters).length;
  const over = requested.some((amount, index) => amount > allocatable[index]);
  fill(
    legend,
    h("span", `${resourceName(resource)} requested`, h("span.row.scale", "0%", h("i.ramp"), "100%")),
    over && key("bad", "over 100%"),
    status.includes("Cordoned") && key("waiting", "cordoned"),
    status.includes("Not ready") && key("bad", "not ready"),
    status.includes("Down") && key("bad", "down"),
    decision?.node && key("good", "chosen"),
    ruledOut > 0 && h("span", `Dimmed: ${counted(ruledOut, "node")} ruled out at ${exactMoment(decision.time)}`),
  );
}

function show() {
  const empty = overview?.nodes.name.length === 0;
  placeholder.hidden = Boolean(overview);
  tiles.element.hidden = !overview;
  fit.strip.hidden = figures.hidden = map.hidden = empty;
  welcome.show(empty);
  const inputs = [overview, decision, place.resource, place.node];
  if (!overview || empty || inputs.every((input, index) => input === drawn[index])) return;
  drawn = inputs;
  const names = Object.keys(overview.resources);
  const resource = names.includes(place.resource) ? place.resource : names[0];
  fill(resources, names.map((name) => h("button", { "aria-pressed": name === resource, onclick: () => go({ resource: name }) }, resourceName(name))));
  const labels = overview.labels.map((label) => [label, label === "topology.kubernetes.io/zone" ? "Zone" : label]);
  offer(grouping, [["none", "Nothing"], ...labels], overview.group ?? "none");
  showFigures();
  showLegend(resource);
  tiles.show(overview, resource, decision);
}

function update() {
  element.classList.toggle("inspecting", Boolean(place.pod || place.node));
  load({ group: place.group });
  sidePanel.update();
  show();
}

export const clusterView = { element, update };
