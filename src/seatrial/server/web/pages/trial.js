// Where a new pod would go under the configuration in use, so that a change of weights shows at once.

import { pod } from "../edit/templates.js";
import { extenders } from "../inspect/extenders.js";
import { ruledOut } from "../inspect/filters.js";
import { scores } from "../inspect/scores.js";
import { verdict } from "../inspect/verdict.js";
import { getManifest, send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { newest } from "../lib/newest.js";
import { go, linkTo, place } from "../lib/place.js";
import { problem, skeleton } from "../lib/widgets.js";

const field = (label, value) => h("input", { "aria-label": label, value, size: 5, onchange: () => ask() });
const [cpu, memory] = [field("CPU", "500m"), field("Memory", "1Gi")];
const requests = h("section.row", h("label.row.soft", "CPU", cpu), h("label.row.soft", "Memory", memory));
const model = h("section");
const outcome = h("div.outcome", skeleton());
const element = h(
  "section.card.column",
  { "aria-label": "Trial" },
  h("div.card-head", h("h2", "Try a pod"), h("small", "Nothing is created"), h("button.text.push", { onclick: () => ask() }, "Ask again")),
  h("div.side.scroll", requests, model, outcome),
);
let asked;

const ask = newest(async () => {
  try {
    const quoted = [cpu, memory].map((input) => JSON.stringify(input.value.trim()));
    const body = place.pod ? await getManifest("Pod", place.pod, place.cluster) : pod("trial", ...quoted);
    const [entry] = await (await send("POST", "explain", { query: { cluster: place.cluster }, body })).json();
    fill(outcome, h("section", verdict({ ...entry, pod: "It" }, { trial: true })), scores(entry), ruledOut(entry), extenders(entry));
  } catch (error) {
    fill(outcome, h("section", problem(error)));
  }
});

/** Asks again whenever `version`, or the address with its open pod, has changed. */
function update(version) {
  requests.hidden = Boolean(place.pod);
  model.hidden = !place.pod;
  fill(model, h("p", "One more like ", h("code.chip", place.pod), " ", h("button.text", { onclick: () => go({ pod: null }) }, "Try a plain pod")));
  const next = JSON.stringify([version, linkTo({})]);
  if (next !== asked) ask();
  asked = next;
}

export const trial = { element, update };
