// The panel beside the tiles: the open pod, the open node, or else the queue.

import { fill, h } from "../lib/dom.js";
import { feed } from "../lib/feed.js";
import { linkTo, place } from "../lib/place.js";
import { run } from "../lib/run.js";
import { skeleton } from "../lib/widgets.js";
import { nodeDetail } from "./node.js";
import { podDetail } from "./pod.js";
import { queue } from "./queue.js";

/** How long an outdated explanation stays, before what is known without a replay takes its place. */
const PATIENCE_MS = 700;

const element = h("aside.card.side", { "aria-label": "Details" }, skeleton());
let subject, address;
/** The latest {data, error} of each route, for the present subject. */
let answers = {};
let onDecision = () => {};
let visits = 0;
let awaited;

function source(name, path, then = () => {}, options = {}) {
  return feed(path, (data, error) => {
    answers[name] = { data, error };
    then();
    show();
  }, options);
}

const loadQueue = source("queue", "views/queue");
const loadNode = source("node", "views/node");
const loadPod = source("pod", "views/pod", explain);
const loadStory = source("story", "explain", () => (answers.stale = false), { slow: true });
const loadGlimpse = source("glimpse", "views/glimpse");

/** An explanation can cost a replay of the sources, so it is asked for only when the pod's story has moved on. */
function explain() {
  const pod = answers.pod?.data;
  if (!pod || pod.pod !== place.pod || pod.absent) {
    [awaited, answers] = [null, { pod: answers.pod }];
    return;
  }
  const present = pod.status === "Pending" && `${run.playing || run.time} ${run.revision}`;
  const version = `${visits} ${pod.story} ${!isGlimpsed() && present}`;
  loadGlimpse({ pod: pod.pod }, `${version} ${present}`);
  loadStory({ pod: pod.pod }, version);
  const explainedAt = answers.time;
  answers.time = run.time;
  if (version === awaited) return;
  [awaited, answers.stale] = [version, true];
  // What is told of a later moment has not happened yet.
  if (run.time < explainedAt) answers = { pod: answers.pod, time: run.time, stale: true };
  setTimeout(() => {
    if (awaited !== version || !answers.stale) return;
    delete answers.story;
    show();
  }, PATIENCE_MS);
}

/** While the clock runs, a waiting pod's reason changes more often than a replay can follow. */
const isGlimpsed = () => run.playing && run.can_rewind && answers.pod?.data?.status === "Pending";

function decision() {
  const [told, glimpse] = [answers.story, answers.glimpse].map((answer) => answer?.data?.findLast((each) => each.pod === place.pod));
  if (!told) return answers.story ? undefined : glimpse;
  const nomination = told.nominated && { nominated: told.nominated, victims: told.victims };
  return isGlimpsed() && glimpse?.time > told.time ? { ...told, ...glimpse, ...nomination } : told;
}

function show() {
  const entry = decision();
  if (place.pod) fill(element, podDetail(place.pod, answers.pod, answers.story, entry));
  else if (place.node) fill(element, nodeDetail(place.node, answers.node));
  else fill(element, queue(answers.queue));
  onDecision(entry ?? null);
}

function update() {
  const next = JSON.stringify([place.cluster, place.pod, place.node]);
  if (next !== subject) {
    [subject, answers] = [next, {}];
    visits++;
    element.replaceChildren();
    show();
    if (place.pod || place.node) scrollTo(0, 0);
  }
  // The panel's links carry the rest of the address.
  if (linkTo({}) !== address) show();
  address = linkTo({});
  const version = `${visits} ${run.revision}`;
  if (place.pod) loadPod({ pod: place.pod }, version);
  else if (place.node) loadNode({ name: place.node }, version);
  else loadQueue({}, version);
}

export const sidePanel = { element, update, onDecision: (listener) => (onDecision = listener) };
