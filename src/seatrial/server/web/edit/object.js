// The dialog that edits or deletes one object.

import { getManifest, send } from "../lib/api.js";
import { confirmed, tell } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { place } from "../lib/place.js";
import { refresh } from "../lib/run.js";
import { toast } from "../lib/toast.js";
import { problem } from "../lib/widgets.js";
import { codeEditor } from "./code.js";
import { draftOf, dropDraft, keepDraft } from "./drafts.js";
import { fixedHint, frame, isEditing, isFixed } from "./frame.js";
import { attempts, bullets, choices } from "./requests.js";

const MOST_LINES_SHOWN = 8;
const METADATA = /^metadata:\n( .*\n|\n)*/m;
const IDENTITY = /^ {2}(resourceVersion|uid): '?([\w-]+)'?$/gm;
const STATUS = /^status:\n( .*\n)*/m;
let isOpening = false;

const identity = (manifest) => [...(METADATA.exec(manifest)?.[0].matchAll(IDENTITY) ?? [])].map(([, key, value]) => [key, value]);
/** The part that the cluster writes. A node's status is the user's. */
const statusOf = (manifest) => (!/^kind: Node$/m.test(manifest) && STATUS.exec(manifest)?.[0]) || "";

/** A text that began as the manifest `old`, as if it had begun as `newer`, or as no object at all. */
function rebased(text, old, newer = "") {
  const values = new Map(identity(newer));
  for (const [key, value] of identity(old)) {
    text = text.replace(new RegExp(`(\\b${key}["']?\\s*:\\s*)(["']?)${value}\\2(?![\\w-])`), `$1"${values.get(key) ?? ""}"`);
  }
  return statusOf(old) ? text.replace(statusOf(old), () => statusOf(newer)) : text;
}

function linesOnlyIn(manifest, other) {
  const known = new Set(other.split("\n"));
  const lines = manifest.replace(statusOf(manifest), "").replace(IDENTITY, "").split("\n");
  return lines.filter((line) => line && !known.has(line)).map((line) => line.trim());
}

export async function openObject({ resource, kind, namespace, name }) {
  if (isOpening || isEditing()) return;
  const { cluster } = place;
  const key = namespace ? `${namespace}/${name}` : name;
  const object = {
    title: `${kind.split(".")[0]} ${key}`,
    draftKey: `edit ${cluster ?? ""} ${kind} ${key}`,
    load: () => getManifest(kind, key, cluster),
    send: (method, body) => send(method, `objects/${encodeURIComponent(resource)}/${encodeURIComponent(name)}`, { query: { cluster, namespace }, body }),
    create: (body) => send("POST", "objects", { query: { cluster }, body }),
  };
  isOpening = true;
  try {
    open(object, await object.load());
  } catch (error) {
    tell(object.title, problem(error));
  }
  isOpening = false;
}

/** The editor's subject is the manifest that the text began as. */
function open(object, manifest) {
  const { title, draftKey } = object;
  const draft = draftOf(draftKey);
  const code = codeEditor("YAML", { text: manifest, subject: manifest, ...draft, submit: () => isFixed() || save(), changed: onEdit });
  const attempt = attempts(code);

  function onEdit() {
    revert.disabled = code.text === code.subject;
    if (revert.disabled) dropDraft(draftKey);
    else keepDraft(draftKey, { text: code.text, subject: code.subject });
  }

  function done(verb, warnings, sent = code.text) {
    refresh();
    if (code.text !== sent && dialog.open) return code.say("caution", `${verb}, but not what you have typed since.`, bullets(warnings));
    if (code.text === sent) dropDraft(draftKey);
    dialog.close();
    if (warnings.length) tell(`${verb} ${title}`, bullets(warnings));
    else toast(`${verb} ${title}`);
  }

  async function put(prepare) {
    const { text } = code;
    try {
      const { headers } = await object.send("PUT", prepare(text));
      const warnings = JSON.parse(headers.get("Seatrial-Warnings") ?? "[]");
      if (headers.get("Seatrial-Result") === "unchanged") code.say("caution", h("b", "Unchanged. "), "The object is as it was.", bullets(warnings));
      else done(warnings.length ? "Accepted the edit of" : "Saved", warnings, text);
    } catch (error) {
      if (error.reason === "Conflict") showConflict(await object.load());
      else if (error.status === 404) code.say("caution", h("b", "Not saved. "), `${title} no longer exists.`, choices({ "Create it from this text": createAgain }));
      else throw error;
    }
  }

  function showConflict(newer) {
    const lines = linesOnlyIn(newer, code.subject);
    const shown = lines.slice(0, MOST_LINES_SHOWN).map((line) => h("code.chip", line));
    code.say(
      "caution",
      h("p", { role: "alert" }, h("b", "Conflict: not saved. "), "The object has changed since you opened it.", lines.length > 0 && " It now has:"),
      h("div.chips", shown, lines.length > shown.length && h("small", `and ${lines.length - shown.length} more lines`)),
      choices({ "Save mine over it": attempt(() => put((text) => rebased(text, code.subject, newer))), "Load the newer one": reload }),
    );
  }

  const save = attempt(() => put((text) => text));
  const createAgain = attempt(async () => {
    const { text } = code;
    done("Created", (await (await object.create(rebased(text, code.subject))).json()).warnings, text);
  });
  const reload = attempt(async () => {
    const newer = await object.load();
    code.replace(newer, { subject: newer });
    code.say("plain", "This is the object as it is now. Undo brings your text back.");
    code.focus();
  });
  const remove = attempt(async () => {
    if (!(await confirmed(`Delete ${title}?`, "It is deleted from the simulated cluster only.", "Delete"))) return;
    const { objects: [{ result }], warnings } = await (await object.send("DELETE")).json();
    done(result === "deleted" ? "Deleted" : "Terminating, not yet deleted:", warnings);
  });
  const revert = h("button.quiet", { onclick: reload, disabled: !draft, title: "Load the object as it is now" }, "Revert");
  const dialog = frame(title, null, code, h(
    "div.row.wrap",
    h("button.danger", { onclick: remove, disabled: isFixed() }, "Delete"), fixedHint(), h("span.push"),
    revert, h("button.primary", { onclick: save, disabled: isFixed() }, "Save"),
  ));
  dialog.addEventListener("close", () => draftOf(draftKey) && toast("Not saved. Your text is kept for when you open it again"));
  if (draft) code.say("plain", "This is your earlier text, which was not saved. Revert loads the object as it is now.");
}
