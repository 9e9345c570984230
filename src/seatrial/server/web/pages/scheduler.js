// The scheduler's configuration. The draft is the YAML text; the form shows its weights, and writes into it.

import { codeEditor } from "../edit/code.js";
import { draftOf, dropDraft, keepDraft } from "../edit/drafts.js";
import { attempts, bullets, choices } from "../edit/requests.js";
import { send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { feed } from "../lib/feed.js";
import { newest } from "../lib/newest.js";
import { place } from "../lib/place.js";
import { refresh, run } from "../lib/run.js";
import { toast } from "../lib/toast.js";
import { problem } from "../lib/widgets.js";
import { trial } from "./trial.js";
import { weightFields } from "./weights.js";

const [DRAFT, APPLIED] = ["scheduler", "scheduler applied"];
const TYPING_MS = 250;

const fields = weightFields((...weight) => {
  unwritten.set(JSON.stringify(weight.slice(0, 2)), weight);
  sync();
});
const aside = h("div");
const effect = h("small");
const form = h(
  "form.card.column",
  { "aria-label": "Score weights", novalidate: true, onsubmit: (event) => { event.preventDefault(); if (code) applyDraft(); } },
  h("div.card-head", h("h2", "Score weights"), h("button.primary.push", { onclick: (event) => { if (event.detail > 1) event.preventDefault(); } }, "Apply weights")),
  fields.element,
  h("div.foot", aside, effect),
);
const edited = h("span.pill.caution", { hidden: true }, "Not applied");
const revert = h("button.push", { disabled: true, onclick: showInUse }, "Revert");
const apply = h("button.primary", { disabled: true, onclick: (event) => applyDraft(event) }, "Apply YAML");
const card = h("section.card.column", { "aria-label": "Configuration" }, h("div.card-head", h("h2", "Configuration"), edited, revert, apply));
const element = h("div.scheduler", form, trial.element, card);

/** Weights from the form that are not yet in the text. */
const unwritten = new Map();
/** The configuration in use, and the one that the draft began as: each `{digest, text}`. */
let inUse;
let base;
let code;
let attempt;
let timer;
let isApplying = false;
let applications = 0;

const isEdited = () => code.text !== base.text;
const applyDraft = (event) => attempt(() => put(base.digest))(event);

const load = feed("views/scheduler", (answer, error) => {
  if (error) return fill(aside, problem(error));
  if (!answer.text || answer.digest === inUse?.digest || isApplying) return;
  // The text that was applied has the user's comments and order, which the server's has not.
  const applied = draftOf(APPLIED);
  inUse = applied?.digest === answer.digest ? applied : { digest: answer.digest, text: answer.text };
  if (!code) begin();
  else if (!isEdited() && !unwritten.size) showInUse();
  if (!isEdited()) fields.show(answer.profiles);
  onEdit();
  update();
});

function begin() {
  const draft = draftOf(DRAFT) ?? { text: inUse.text, base: inUse };
  base = draft.base;
  code = codeEditor("Scheduler configuration", { text: draft.text, submit: applyDraft, changed: onEdit });
  attempt = attempts(code);
  card.append(code.element);
  card.onkeydown = code.onUndoKey;
}

function showInUse() {
  base = inUse;
  code.replace(inUse.text);
  onEdit();
}

function onEdit() {
  if (code.text === inUse.text) base = inUse;
  if (isEdited()) keepDraft(DRAFT, { text: code.text, base });
  else dropDraft(DRAFT);
  edited.hidden = revert.disabled = apply.disabled = code.text === inUse.text;
  if (!edited.hidden) code.element.querySelector(".remark .good")?.remove();
  clearTimeout(timer);
  timer = setTimeout(sync, TYPING_MS);
}

/** Writes the form's new weights into the text, and shows the text's weights in the form. */
const sync = newest(async () => {
  const [{ text }, weights] = [code, new Map(unwritten)];
  const answer = await send("POST", "views/draft", { body: { text, weights: [...weights.values()] } })
    .then((response) => response.json(), (error) => ({ mistake: error.message }));
  if (code.text !== text) return void sync();
  for (const [key, weight] of weights) if (unwritten.get(key) === weight) unwritten.delete(key);
  const { top } = card.getBoundingClientRect();
  fields.element.disabled = !answer.profiles;
  fill(aside, answer.mistake && h("p.waiting", answer.profiles ? "The weight was not changed: " : "The form waits for the YAML: ", answer.mistake));
  if (answer.profiles && answer.text !== text) code.replace(answer.text, { follow: true });
  if (answer.profiles && !unwritten.size) fields.show(answer.profiles);
  // On a phone the form is above the editor, which must not move under one who types.
  if (card.contains(document.activeElement)) scrollBy(0, card.getBoundingClientRect().top - top);
});

async function put(digest) {
  const wrong = form.querySelector("input:invalid");
  if (wrong) return code.say("caution", h("b", "Not applied. "), `The weight of ${wrong.ariaLabel} must be a whole number, from 1 up.`);
  if (unwritten.size) await sync();
  const { text } = code;
  isApplying = true;
  try {
    const answer = await (await send("PUT", "schedulerconfiguration", { query: { cluster: place.cluster, base: digest }, body: text })).json();
    base = inUse = { digest: answer.digest, text };
    keepDraft(APPLIED, inUse);
    onEdit();
    report(answer);
  } catch (error) {
    if (error.reason !== "Conflict") throw error;
    code.say("caution", h("p", { role: "alert" }, h("b", "Conflict: not applied. "), error.message),
      choices({ "Apply mine over it": attempt(() => put()), "Load the one in use": showInUse }));
  } finally {
    isApplying = false;
    applications++;
    refresh();
  }
}

function report({ result, changes, warnings }) {
  const heading = changes.length ? "Applied." : `${result === "unchanged" ? "Unchanged" : "Accepted"}: the scheduler behaves as before.`;
  code.say(changes.length && !warnings.length ? "good" : "caution", h("b", heading), bullets([...warnings, ...changes]));
  toast(changes.length ? "The scheduler has the new configuration" : "The scheduler behaves as before");
}

function reach() {
  if (run.as_recorded) return "With --as-recorded it moves no pod, but you can see where the trial pod would go.";
  const rest = run.can_rewind && run.mode === "replay" ? "; go to the start first to try it on the whole replay." : ": pods that have a node keep it.";
  return `A change holds from this moment on${rest}`;
}

function update() {
  fill(effect, "Either button applies the form and the YAML. ", reach());
  if (!isApplying) load({ known: inUse?.digest }, `${run.revision} ${applications}`);
  // Asking a real scheduler or an extender is work for others, so they are asked only about a new configuration.
  if (inUse) trial.update(run.can_rewind ? run.revision : inUse.digest);
}

export const schedulerView = { element, update };
