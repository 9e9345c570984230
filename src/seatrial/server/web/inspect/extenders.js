// What the extenders answered in the last attempt.

import { count, counted } from "../kit/format.js";
import { h } from "../lib/dom.js";
import { pairs, section } from "../lib/widgets.js";

const NAMES = 6;

const some = (items) => items.slice(0, NAMES).join(", ") + (items.length > NAMES ? ` and ${count(items.length - NAMES)} more` : "");

const ANSWERS = {
  filter({ passed, failed, unresolvable }) {
    const refused = Object.entries({ ...failed, ...unresolvable }).map(([node, why]) => `${node} (${why})`);
    return `passed ${counted(passed.length, "node")}${refused.length ? `; refused ${some(refused)}` : ""}`;
  },
  prioritize: ({ scores }) => some(Object.entries(scores).sort(([, one], [, other]) => other - one).map((pair) => pair.join(" "))) || "gave no scores",
  preempt: ({ victims }) => `agreed to ${some(Object.entries(victims).map(([node, pods]) => `${node} (evicting ${some(pods)})`)) || "no node"}`,
  bind: ({ node }) => `accepted the binding to ${node}`,
};

function answer(call) {
  return "error" in call ? `failed${call.ignored ? ", which was ignored" : ""}: ${call.error}` : ANSWERS[call.verb](call);
}

export function extenders({ extenders: calls = [] }) {
  return calls.length > 0 && section(
    "Extenders",
    null,
    [...Map.groupBy(calls, (call) => call.extender)].map(([name, own]) => [
      h("p", h("code.chip", name)),
      pairs(own.map((call) => [call.verb, answer(call)])),
    ]),
  );
}
