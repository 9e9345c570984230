// What an Outage has taken down at the present moment.

import { fill, h } from "../lib/dom.js";
import { place } from "../lib/place.js";
import { run } from "../lib/run.js";

const element = h("div.banner.caution", { role: "note", "aria-label": "Outages" });

function sentence(part) {
  const [what, member] = part.split("/");
  const isShown = member === (place.cluster ?? run.clusters[0]);
  return {
    hub: "The hub is down.",
    controller: "The hub's controller is down.",
    cluster: `The cluster ${member} is down${isShown ? ": nothing runs there, and its objects are as it left them" : ""}.`,
    member: `The hub cannot reach ${member}.`,
    metrics: `The metrics ${member ? `of ${member} ` : ""}are down.`,
  }[what];
}

/** For the list of clusters. */
function suffix(name) {
  if (run.down.includes(name === "hub" ? name : `cluster/${name}`)) return " (down)";
  return run.down.includes(`member/${name}`) ? " (unreachable)" : "";
}

export const outages = { element, suffix, update: () => fill(element, run.down.map(sentence).join(" ")) };
