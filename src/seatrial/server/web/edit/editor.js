// The dialogs that create objects and that edit or delete one.

import { verdict } from "../inspect/verdict.js";
import { getManifest, send } from "../lib/api.js";
import { confirmed, openDialog, tell } from "../lib/dialogs.js";
import { fill, h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { atHub, go, place } from "../lib/place.js";
import { refresh, run } from "../lib/run.js";
import { toast } from "../lib/toast.js";
import { iconButton, problem } from "../lib/widgets.js";
import { codeEditor } from "./code.js";
import { TEMPLATES, templateText } from "./templates.js";

/** What was typed and not created, by template, so that closing the dialog loses nothing. */
const drafts = new Map();
let lastTemplate = "Pod";

function frame(title, nav, code, ...foot) {
  const close = () => dialog.dispatchEvent(new Event("cancel", { cancelable: true })) && dialog.close();
  const head = h("div.card-head", h("h2.clip", title), h("span.push", iconButton("close", "Close", close)));
  const dialog = openDialog("dialog.editor", title, head, nav, code.element, h("div.foot", foot));
  code.focus();
  return dialog;
}

/** Runs one request at a time, and shows a refusal in the editor. */
function attempts(code) {
  let busy = false;
  return (request) => async () => {
    if (busy) return;
    busy = true;
    code.showError(null);
    code.element.ariaBusy = true;
    await request().catch(code.showError);
    code.element.ariaBusy = busy = false;
  };
}

const isFixed = () => Boolean(run?.as_recorded);
const hint = () => h("small.hint", isFixed() ? "With --as-recorded, objects cannot be changed" : [h("kbd", "Ctrl"), " ", h("kbd", "Enter"), " applies"]);

/** Opens on a template, or on `text` with the `error` that it caused. */
export function openCreator({ template = atHub() ? "Deployment" : lastTemplate, text, error } = {}) {
  const query = { cluster: place.cluster };
  const nav = h("nav.picker", { "aria-label": "Templates" });
  const answers = h("div.answers");
  const code = codeEditor("YAML", { submit: () => (isFixed() ? ask() : create()), changed: onEdit });
  const attempt = attempts(code);
  const create = attempt(async () => {
    const { objects, warnings } = await (await send("POST", "objects", { query, body: code.text })).json();
    drafts.delete(template);
    dialog.close();
    const [{ kind, namespace, name }] = objects;
    toast(`Created ${objects.length > 1 ? counted(objects.length, "object") : `${kind} ${name}`}`);
    if (warnings.length) tell(`Created, with ${counted(warnings.length, "warning")}`, h("ul.notes", warnings.map((each) => h("li", each))));
    await refresh();
    if (objects.length === 1 && kind === "Pod") go({ view: null, pod: `${namespace}/${name}`, node: null });
  });
  const ask = attempt(async () => {
    fill(answers);
    const entries = await (await send("POST", "explain", { query, body: code.text })).json();
    fill(answers, entries.map((entry) => verdict(entry, { trial: true })));
  });
  const trial = h("button", { onclick: ask, title: "Ask the scheduler, and create nothing" }, "Where would it go?");
  const restore = h("button.quiet", { onclick: () => { drafts.delete(template); choose(template); } }, "Start over");

  function offerTrial() {
    trial.hidden = atHub() || !code.text.includes("containers");
    fill(answers);
  }

  function onEdit() {
    drafts.set(template, code.text);
    offerTrial();
  }

  function choose(name) {
    lastTemplate = template = name;
    code.text = drafts.get(name) ?? templateText(name);
    offerTrial();
    fill(nav, Object.entries(TEMPLATES).map(([heading, group]) => [
      h("h3", heading),
      Object.keys(group).map((each) => h("button", { "aria-pressed": each === name, onclick: () => choose(each) }, each)),
    ]));
  }

  choose(template);
  const buttons = h("div.row.wrap", hint(), h("span.push"), restore, trial, h("button.primary", { onclick: create, disabled: isFixed() }, "Create"));
  const dialog = frame("Create objects", nav, code, answers, buttons);
  if (text === undefined) return;
  code.text = text;
  offerTrial();
  code.showError(error);
}

export async function openObject({ resource, kind, namespace, name }) {
  const path = `objects/${encodeURIComponent(resource)}/${encodeURIComponent(name)}`;
  const query = { cluster: place.cluster, namespace };
  const key = namespace ? `${namespace}/${name}` : name;
  const title = `${kind.split(".")[0]} ${key}`;
  let original;
  try {
    original = await getManifest(kind, key, place.cluster);
  } catch (error) {
    return tell(title, problem(error));
  }
  const code = codeEditor("YAML", { submit: () => save() });
  const attempt = attempts(code);
  const done = (verb) => {
    dialog.close();
    toast(`${verb} ${title}`);
    refresh();
  };
  const save = attempt(async () => {
    await send("PUT", path, { query, body: code.text });
    done("Saved");
  });
  const remove = attempt(async () => {
    if (!(await confirmed(`Delete ${title}?`, "It is deleted from the simulated cluster only.", "Delete"))) return;
    await send("DELETE", path, { query });
    done("Deleted");
  });
  code.text = original;
  const buttons = h("div.row", h("button.danger", { onclick: remove, disabled: isFixed() }, "Delete"), h("span.push"), hint(), h("button.primary", { onclick: save, disabled: isFixed() }, "Save"));
  const dialog = frame(title, null, code, buttons);
  dialog.oncancel = async (event) => {
    if (code.text === original) return;
    event.preventDefault();
    if (await confirmed("Discard your changes?", `${title} stays as it was.`, "Discard")) dialog.close();
  };
}
