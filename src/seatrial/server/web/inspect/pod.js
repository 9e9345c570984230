// One pod: where it went and why, then what it is.

import { amount, count, exactMoment, resourceName } from "../kit/format.js";
import { h } from "../lib/dom.js";
import { momentLink, pairs, problem, section, skeleton, toNode } from "../lib/widgets.js";
import { attempts } from "./attempts.js";
import { extenders } from "./extenders.js";
import { ruledOut } from "./filters.js";
import { absence, subject, tags } from "./parts.js";
import { preemptedBy, victims } from "./preemptions.js";
import { scores } from "./scores.js";
import { verdict } from "./verdict.js";

/** `entry` is the last of `story`, or stands in for it while that is awaited. */
export function podDetail(key, answer, story, entry) {
  const pod = answer?.data?.pod === key && answer.data;
  if (!pod) return [subject("Pod", key), answer?.error ? h("p.empty", answer.error.message) : skeleton()];
  if (pod.absent) return [subject("Pod", key), absence(pod, pod.arrives === undefined ? `There is no such pod${pod.known ? "" : " so far"}.` : "This pod has not been created yet.")];
  const [namespace, name] = pod.pod.split("/");
  const object = pod.present && { resource: "pods", kind: "Pod", namespace, name };
  return [subject(`Pod in ${namespace}`, name, pod.status, object), fate(pod), explanation(story, entry, pod), facts(pod)];
}

function fate({ preempted, arrives }) {
  return (preempted.length > 0 || arrives !== undefined) && h(
    "section",
    { "aria-label": "Fate" },
    preempted.map((each) => h("p", preemptedBy(each))),
    arrives !== undefined && h("p.soft", "Another pod of this name arrives at ", momentLink(arrives), "."),
  );
}

function explanation(story, entry, pod) {
  if (story?.error) return section("Decision", null, problem(story.error));
  const waiting = h("section", h("small", "Replaying up to this pod's attempts. In a large run that takes some seconds."), skeleton());
  if (!entry) return waiting;
  const earlier = story?.data.length > 1 && h("small", `${story.data.length} pods have had this name so far, and this is the latest.`);
  return [
    h("section", { "aria-label": "Decision" }, verdict(entry), entry.notes?.map((note) => h("p.soft", note)), earlier),
    scores(entry),
    victims(pod.victims),
    ruledOut(entry),
    extenders(entry),
    story ? attempts(entry.attempts ?? [], pod.victims) : waiting,
  ];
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
      ["Created", pod.created < 0 ? "before the run" : exactMoment(pod.created)],
    ]),
    tags("Labels", pod.labels),
    tags("Annotations", pod.annotations),
  );
}
