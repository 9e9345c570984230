// What a cluster without nodes shows.

import { openCreator } from "../edit/editor.js";
import { SAMPLE } from "../edit/sample.js";
import { send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { place } from "../lib/place.js";
import { refresh, run } from "../lib/run.js";
import { importFile } from "../shell/actions.js";
import { transport } from "../timeline/transport.js";

const element = h("section.card.welcome", { hidden: true });

async function addSample() {
  await send("POST", "objects", { query: { cluster: place.cluster }, body: SAMPLE }).catch((error) => openCreator({ text: SAMPLE, error }));
  refresh();
}

const choice = (name, title, detail, onclick) => h("button", { onclick }, icon(name), h("span", title, h("small", detail)));

function start() {
  return [
    h("div", h("h2", "Start with a few nodes"), h("p.soft", "Add nodes and pods, then click a pod to see why the scheduler put it where it did.")),
    h(
      "div.choices",
      choice("tiles", "Add a sample cluster", "Six nodes in three zones, two Deployments, and a pod that fits nowhere.", addSample),
      choice("edit", "Write your own", "Begin from a template for a node, a pod or a workload.", () => openCreator({ template: "Node" })),
      choice("upload", "Import a file", "Manifests, the output of kubectl get -o yaml, or an export.", importFile),
    ),
    h("small", "To replay a recording, start the server with it: ", h("code.chip", "seatrial serve recording.jsonl.gz")),
  ];
}

function nothingYet() {
  const text = run.clusters?.length > 1 ? "Choose another cluster at the top, or move the clock." : "The sources may add some later.";
  return [
    h("div", h("h2", "No nodes at this moment"), h("p.soft", text)),
    h(
      "div.choices",
      run.can_seek && choice("forward", "Step forward", "Go to the next moment at which anything happens.", transport.forward),
      choice("edit", "Add a node", "Begin from a template.", () => openCreator({ template: "Node" })),
    ),
  ];
}

function show(visible) {
  element.hidden = !visible;
  if (!visible) return;
  const sketch = h("div.sketch", [70, 35, 90, 50, 0].map((full) => h("i", { style: { "--full": `${full}%` } })));
  fill(element, sketch, run.mode === "sandbox" ? start() : nothingYet());
}

export const welcome = { element, show };
