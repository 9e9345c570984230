// A pod's attempts: each change of reason, and what made the scheduler try again.

import { counted } from "../kit/format.js";
import { h } from "../lib/dom.js";
import { chips, momentLink, section, toLife } from "../lib/widgets.js";

const [FIRST, LAST, MOST_FOLDED] = [2, 3, 300];

/** `preemptions` are the pod's, and tell which life of a victim's name is meant. */
export function attempts(all, preemptions) {
  if (!all.length) return null;
  const folded = all.length > FIRST + LAST + 1 ? all.slice(FIRST, -LAST) : [];
  const list = (some) => h("ol.attempts", some.map((each) => attempt(each, preemptions)));
  const heading = folded.length > MOST_FOLDED ? `The first ${MOST_FOLDED} of ${folded.length} between` : `${folded.length} between`;
  return section(
    "Attempts",
    all.length > 1 && counted(all.length - 1, "change"),
    folded.length
      ? [list(all.slice(0, FIRST)), h("details", h("summary", heading), list(folded.slice(0, MOST_FOLDED))), list(all.slice(-LAST))]
      : list(all),
  );
}

// What preemption made of each node is in the verdict; repeated here, it would bury what changed.
const brief = (message) => message.replace(/( no new claims to deallocate,)? preemption: 0\/\d+ nodes are available: .*/s, "");

function attempt({ time, trigger, node, message, nominated, victims, recorded_message: recorded }, preemptions) {
  const toVictim = (pod) => toLife(preemptions.find((each) => each.time === time && each.victim.pod === pod)?.victim ?? { pod });
  return h(
    "li",
    { class: node ? "placed" : null },
    h("div.row", h("b", momentLink(time)), h("small", trigger)),
    h("p", { title: message }, node ? `Placed on ${node}.` : brief(message ?? "")),
    nominated && h("p", victims.length ? `Nominated to ${nominated}, preempting:` : `Nominated to ${nominated}, where pods are already leaving.`),
    victims.length > 0 && chips(victims, toVictim),
    recorded && brief(recorded) !== brief(message ?? "") && h("p.soft", `Production said: ${brief(recorded)}`),
  );
}
