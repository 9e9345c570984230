// The verdict of the present moment: a pill for the top bar, a strip for the cluster view, and the whole of it in a dialog.

import { count } from "../kit/format.js";
import { openDialog } from "../lib/dialogs.js";
import { fill, h } from "../lib/dom.js";
import { feed } from "../lib/feed.js";
import { run } from "../lib/run.js";
import { toState } from "../lib/widgets.js";

const TONES = { fits: "good", short: "bad", unknown: "caution" };
/** A verdict takes a look at every pod, so a running clock waits this many times as long before it asks for the next. */
const REST = 5;

const pill = h("span.row");
const strip = h("section.card.fit", { "aria-label": "Verdict" });
const whole = h("div.whole");
let askedAt = 0;
let restUntil = 0;
let asked;

const load = feed("verdict", (answer) => {
  restUntil = performance.now() + REST * (performance.now() - askedAt);
  if (answer) return show(answer);
  fill(pill);
  fill(strip);
});

function objects(group, most = Infinity) {
  const names = group.examples.slice(0, most);
  const rest = group.objects - names.length;
  return `${names.join(", ")}${rest > 0 ? ` and ${count(rest)} more` : ""}${group.cluster ? ` in ${group.cluster}` : ""}`;
}

function fillWhole({ verdict, headline, short_reasons: groups, pods_short: total, unknowns }) {
  const rest = total - groups.reduce((sum, group) => sum + group.count, 0);
  fill(whole, [
    h("h2", `Verdict: ${verdict}`),
    h("p", headline, " ", h("span.soft", "That is what a run that ended at this moment would say.")),
    total > 0 && h("p", h("a", { href: toState("short"), onclick: (event) => event.target.closest("dialog").close() }, "List the pods that are short")),
    h(
      "ul.notes.causes",
      groups.map((group) => h("li.reason", h("b", count(group.count)), h("p", group.reason), h("small", objects(group)))),
      rest > 0 && h("li.reason", h("b", count(rest)), h("p", "for other reasons")),
      unknowns.map((text) => h("li.reason", h("b", "?"), h("p", text))),
    ),
  ]);
}

function showWhole() {
  const close = h("button.push", { onclick: () => dialog.close() }, "Close");
  const dialog = openDialog("dialog.small", "Verdict", whole, h("div.row", close));
}

function show(answer) {
  fillWhole(answer);
  const { verdict, headline, short_reasons: [first, ...others], unknowns } = answer;
  const [tone, onclick] = [TONES[verdict], showWhole];
  const cause = first ? `${objects(first, 1)}: ${first.reason}` : unknowns[0];
  const more = others.length + unknowns.length - (first ? 0 : 1);
  fill(pill, h("button.pill", { class: tone, title: headline, "aria-label": `Verdict: ${verdict}`, onclick }, verdict));
  fill(
    strip,
    h("b.word", { class: tone }, verdict),
    h("div", h("b", { title: headline }, headline), h("small", { title: cause }, cause ?? "Nothing is short at this moment.")),
    cause && h("button.text", { onclick }, more > 0 ? `${count(more)} more` : "Details"),
  );
}

function update() {
  if (run.playing && performance.now() < restUntil) return;
  if (run.revision !== asked) askedAt = performance.now();
  asked = run.revision;
  load({ cluster: null });
}

export const fit = { pill, strip, update };
