// One pod: where it went and why, then what it is.

import { h } from "../lib/dom.js";
import { amount, count, moment, resourceName } from "../lib/format.js";
import { linkTo } from "../lib/place.js";
import { chips, pairs, problem, section, skeleton, toNode, toPod } from "../lib/widgets.js";
import { attempts } from "./attempts.js";
import { extenders } from "./extenders.js";
import { ruledOut } from "./filters.js";
import { subject, tags } from "./parts.js";
import { scores } from "./scores.js";
import { verdict } from "./verdict.js";

/** `entry` is the last of `story`, or stands in for it while that is awaited. */
export function podDetail(key, answer, story, entry) {
  const pod = answer?.data?.pod === key && answer.data;
  if (!pod) return [subject("Pod", key), answer?.error ? h("p.empty", answer.error.message) : skeleton()];
  if (pod.absent && pod.arrives === undefined) return [subject("Pod", key), h("p.empty", "There is no such pod.")];
  const [namespace, name] = pod.pod.split("/");
  if (pod.arrives !== undefined) {
    const link = h("a", { href: linkTo({ t: pod.arrives }) }, `Go to ${moment(pod.arrives)}`);
    return [subject(`Pod in ${namespace}`, name), h("p.empty", "This pod has not been created yet. ", link)];
  }
  const object = pod.present && { resource: "pods", kind: "Pod", namespace, name };
  return [subject(`Pod in ${namespace}`, name, pod.status, object), explanation(story, entry), facts(pod)];
}

function explanation(story, entry) {
  if (story?.error) return section("Decision", null, problem(story.error));
  const waiting = h("section", h("small", "Replaying up to this pod's attempts. In a large run that takes some seconds."), skeleton());
  if (!entry) return waiting;
  const earlier = story?.data.length > 1 && h("small", `This is the last of ${story.data.length} pods of this name.`);
  return [
    h("section", { "aria-label": "Decision" }, verdict(entry), entry.notes?.map((note) => h("p.soft", note)), earlier),
    scores(entry),
    preemption(entry),
    ruledOut(entry),
    extenders(entry),
    story ? attempts(entry.attempts ?? []) : waiting,
  ];
}

function preemption({ victims, nominated }) {
  return victims.length > 0 && section("Preempted", `to make room on ${nominated}`, chips(victims, toPod));
}

function facts(pod) {
  const requests = Object.entries(pod.requests ?? {}).filter(([name]) => name !== "pods");
  return section(
    "Details",
    null,
    pairs([
      ["Node", pod.node && h("a", { href: toNode(pod.node) }, pod.node)],
      ["Requests", requests.map(([name, size]) => `${resourceName(name)} ${amount(name, size)}`).join(", ")],
      ["Priority", pod.priority && count(pod.priority)],
      ["Owner", pod.owner],
      ["Scheduler", pod.scheduler],
      ["Created", moment(pod.created)],
    ]),
    tags("Labels", pod.labels),
    tags("Annotations", pod.annotations),
  );
}
