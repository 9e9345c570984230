// The scheduler's configuration: the score weights as a form, and the whole of it as YAML.

import { codeEditor } from "../edit/code.js";
import { pluginColour } from "../inspect/scores.js";
import { get, getYaml, send } from "../lib/api.js";
import { confirmed } from "../lib/dialogs.js";
import { fill, h } from "../lib/dom.js";
import { feed } from "../lib/feed.js";
import { refresh, run } from "../lib/run.js";
import { toast } from "../lib/toast.js";
import { meter, problem, skeleton } from "../lib/widgets.js";
import { trial } from "./trial.js";

const ROUTE = "schedulerconfiguration";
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

const fields = h("div.weights.scroll", skeleton());
const refusal = h("div");
const effect = h("small");
const form = h(
  "form.card.column",
  { "aria-label": "Score weights", onsubmit: applyWeights },
  h("div.card-head", h("h2", "Score weights"), h("button.primary.push", "Apply weights")),
  fields,
  h("div.foot", refusal, effect),
);
const code = codeEditor("Scheduler configuration", { submit: applyText, changed: showEdited });
const revert = h("button.push", { disabled: true, onclick: () => setText(applied) }, "Revert");
const apply = h("button.primary", { disabled: true, onclick: applyText }, "Apply YAML");
const element = h("div.scheduler", form, trial.element, h("section.card.column", h("div.card-head", h("h2", "Configuration"), revert, apply), code.element));
let applied = "";
let shown;

const edited = () => code.text !== applied;
const load = feed("views/weights", async (answer, error) => {
  if (error) return fill(fields, problem(error));
  if (answer.digest === shown) return;
  shown = answer.digest;
  update();
  fields.replaceChildren(...answer.profiles.map(profileFields));
  try {
    const text = await getYaml(ROUTE);
    const keep = edited();
    applied = text;
    if (!keep) setText(text);
  } catch (failure) {
    code.showError(failure);
  }
});

function setText(text) {
  code.text = text;
  showEdited();
}

function showEdited() {
  revert.disabled = apply.disabled = !edited();
}

function profileFields({ name: profile, weights }) {
  const most = Math.max(...Object.values(weights));
  const rows = Object.entries(weights).map(([name, weight]) => h(
    "label.weight",
    h("span", h("b", name), h("small", FAVOURS.get(name)), meter(weight / most, pluginColour(name, Object.keys(weights)))),
    h("input", { type: "number", min: 1, required: true, value: weight, "aria-label": name, "data-profile": profile, "data-plugin": name }),
  ));
  return h("div", h("small", "Profile ", h("code.chip", profile)), rows.length ? rows : h("p.soft", "No score plugin is enabled."));
}

/** A weight at the score extension point overrides the one under multiPoint, so that is all there is to write. */
function setWeight(config, profileName, name, weight) {
  if (!config.profiles?.length) config.profiles = [{ schedulerName: profileName }];
  const profile = config.profiles.find((each) => each.schedulerName === profileName) ?? config.profiles[0];
  const enabled = (((profile.plugins ??= {}).score ??= {}).enabled ??= []);
  const entry = enabled.find((each) => each.name === name);
  if (entry) entry.weight = weight;
  else enabled.push({ name, weight });
}

async function post(body) {
  await send("POST", ROUTE, { body });
  [applied, shown] = [code.text, undefined];
  showEdited();
  toast("The scheduler has the new configuration");
  await refresh();
}

async function applyWeights(event) {
  event.preventDefault();
  fill(refusal);
  const changed = [...fields.querySelectorAll("input")].filter((input) => input.value !== input.defaultValue);
  if (!changed.length) return toast("No weight was changed");
  if (edited() && !(await confirmed("Discard your changes to the YAML?", "The weights are applied to the configuration that is in use.", "Discard"))) return;
  try {
    const config = await get(ROUTE);
    for (const { dataset, valueAsNumber } of changed) setWeight(config, dataset.profile, dataset.plugin, valueAsNumber);
    await post(config);
  } catch (error) {
    fill(refusal, problem(error));
  }
}

function applyText() {
  code.showError(null);
  post(code.text).catch(code.showError);
}

function update() {
  fill(effect, "A change holds from this moment on",
    run.can_rewind && run.mode === "replay" ? "; go to the start first to try it on the whole replay." : ": pods that have a node keep it.");
  load();
  // Asking a real scheduler or an extender is work for others, so they are asked only about a new configuration.
  if (shown) trial.update(run.can_rewind ? run.revision : shown);
}

export const schedulerView = { element, update };
