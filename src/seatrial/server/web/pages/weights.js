// The score weights of a scheduler configuration, as a form.

import { pluginColour } from "../inspect/scores.js";
import { fill, h } from "../lib/dom.js";
import { meter, skeleton } from "../lib/widgets.js";

const FAVOURS = new Map(Object.entries({
  TaintToleration: "Nodes without PreferNoSchedule taints",
  NodeAffinity: "Nodes that match preferred affinity",
  NodeResourcesFit: "Emptier or fuller nodes, by its strategy",
  VolumeBinding: "Nodes whose volumes fit well",
  PodTopologySpread: "An even spread over zones and hosts",
  InterPodAffinity: "Nodes near, or far from, chosen pods",
  NodeResourcesBalancedAllocation: "CPU and memory used in step",
  ImageLocality: "Nodes that have the images already",
}));

/** `changed(profile, plugin, weight)` is called for each valid weight that is typed. */
export function weightFields(changed) {
  const element = h("fieldset.weights.scroll", skeleton());

  function profileFields({ name: profile, weights }) {
    const most = Math.max(...Object.values(weights));
    const rows = Object.entries(weights).map(([name, weight]) => h(
      "label.weight",
      h("span", h("b", name), h("small", FAVOURS.get(name)), meter(Math.max(weight, 0) / most, pluginColour(name, Object.keys(weights)))),
      h("input", {
        type: "number", min: Math.min(weight, 1), max: 2 ** 31 - 1, required: true, value: weight, "aria-label": name,
        oninput: ({ target }) => target.validity.valid && changed(profile, name, target.valueAsNumber),
      }),
    ));
    return h("div", h("small", "Profile ", h("code.chip", profile)), rows.length ? rows : h("p.soft", "No score plugin is enabled."));
  }

  function show(profiles) {
    fill(element, profiles.map(profileFields));
    for (const input of element.querySelectorAll("input")) {
      const isBeingTyped = input === document.activeElement && !input.validity.valid;
      if (!isBeingTyped && input.value !== input.defaultValue) input.value = input.defaultValue;
    }
  }

  return { element, show };
}
