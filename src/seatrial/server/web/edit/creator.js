// The dialog that creates objects, as `kubectl apply` does.

import { verdict } from "../inspect/verdict.js";
import { counted } from "../kit/format.js";
import { send } from "../lib/api.js";
import { tell } from "../lib/dialogs.js";
import { fill, h } from "../lib/dom.js";
import { atHub, go, place } from "../lib/place.js";
import { onRun, refresh, run } from "../lib/run.js";
import { toast } from "../lib/toast.js";
import { codeEditor } from "./code.js";
import { draftOf, dropDraft, keepDraft } from "./drafts.js";
import { fixedHint, frame, isEditing, isFixed } from "./frame.js";
import { attempts, bullets } from "./requests.js";
import { hasTemplate, TEMPLATES, templateText } from "./templates.js";

/** The place in the list for a text that no template began. */
const OTHER = "Other";
const CHOSEN = "template";
const VERBS = { created: "Created", configured: "Configured", unchanged: "Unchanged:" };

const nav = h("nav.picker", { "aria-label": "Templates" });
const answers = h("div.answers");
// One editor serves every opening, so that its undo history outlasts the dialog.
let code;
let attempt;
let dialog;
let trial;
/** The state in which the answers that are shown were given. */
let answeredIn;

const keyOf = (template) => `create ${template}`;
const fresh = (template) => ({ template, blank: hasTemplate(template) ? templateText(template) : "" });

function begun(template) {
  const { text, subject = fresh(template) } = draftOf(keyOf(template)) ?? {};
  return { text: text ?? subject.blank, subject };
}

function begin({ text, subject }) {
  code.replace(text, { subject });
}

function startOver() {
  const subject = fresh(code.subject.template);
  begin({ text: subject.blank, subject });
}

function onEdit() {
  const { text, subject } = code;
  if (text === subject.blank) dropDraft(keyOf(subject.template));
  else keepDraft(keyOf(subject.template), { text, subject });
  keepDraft(CHOSEN, subject.template);
  if (trial) trial.hidden = atHub() || !text.includes("containers");
  fill(answers);
  const button = (name) => h("button", {
    "aria-pressed": name === subject.template,
    class: draftOf(keyOf(name)) && "drafted",
    onclick: () => name === code.subject.template || begin(begun(name)),
  }, name);
  fill(nav, Object.entries(TEMPLATES).map(([heading, group]) => [h("h3", heading), Object.keys(group).map(button)]),
    (subject.template === OTHER || draftOf(keyOf(OTHER))) && button(OTHER));
}

function report({ objects, warnings }) {
  const results = Object.keys(VERBS).filter((result) => objects.some((each) => each.result === result));
  const [{ kind, name }] = objects;
  const summary = results.length > 1
    ? results.map((result) => `${objects.filter((each) => each.result === result).length} ${result}`).join(", ")
    : `${VERBS[results[0]]} ${objects.length > 1 ? counted(objects.length, "object") : `${kind} ${name}`}`;
  if (results.length === 1 && !warnings.length) return toast(summary);
  const rows = objects.map((each) => h("li.row", h("span", `${each.kind} ${each.namespace ? `${each.namespace}/` : ""}${each.name}`), h("span.pill.push", each.result)));
  tell(warnings.length ? `${summary}, with ${counted(warnings.length, "warning")}` : summary, bullets(warnings), objects.length > 1 && h("ul.results", rows));
}

async function create() {
  const { text, subject } = code;
  const answer = await (await send("POST", "objects", { query: { cluster: place.cluster, apply: true }, body: text })).json();
  // What was typed while the server worked has not been applied, so it stays.
  const isDone = code.text === text && code.subject === subject;
  if (isDone) {
    startOver();
    dialog.close();
  }
  report(answer);
  await refresh();
  const [{ kind, namespace, name }, ...others] = answer.objects;
  if (isDone && !others.length && kind === "Pod" && !atHub()) go({ view: null, pod: `${namespace}/${name}`, node: null });
}

async function ask() {
  const { text } = code;
  fill(answers);
  const state = run;
  const entries = await (await send("POST", "explain", { query: { cluster: place.cluster }, body: text })).json();
  if (code.text !== text) return;
  answeredIn = state;
  fill(answers, h("small"), entries.map((entry) => verdict(entry, { trial: true })));
}

onRun(() => {
  if (!answers.firstChild || !answeredIn || (run.moment === answeredIn.moment && run.revision === answeredIn.revision)) return;
  fill(answers.firstChild, `This was the answer at ${answeredIn.moment}. Ask again for the present one.`);
});

/** Opens on a template, or on `text` with the `error` that it caused. */
export function openCreator({ template = draftOf(CHOSEN) ?? (atHub() ? "Deployment" : "Pod"), text, error } = {}) {
  if (isEditing()) return;
  code ??= codeEditor("YAML", { ...begun(template), submit: () => attempt(isFixed() ? ask : create)(), changed: onEdit });
  attempt ??= attempts(code);
  if (text !== undefined) begin({ text, subject: fresh(OTHER) });
  else if (template !== code.subject.template) begin(begun(template));
  trial = h("button", { onclick: attempt(ask), title: "Ask the scheduler, and create nothing" }, "Where would it go?");
  onEdit();
  const restore = h("button.quiet", { onclick: startOver, title: "Back to the template. Undo brings your text back" }, "Start over");
  const apply = h("button.primary", { onclick: attempt(create), disabled: isFixed(), title: "Create the objects, and update those that exist" }, "Create");
  dialog = frame("Create objects", nav, code, answers, h("div.row.wrap", fixedHint(), h("span.push"), restore, trial, apply));
  nav.querySelector("[aria-pressed=true]").scrollIntoView({ block: "nearest", inline: "nearest" });
  code.showError(error);
}
