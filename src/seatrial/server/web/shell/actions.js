// What is done to the cluster as a whole: import, export, reset, and sharing a link.

import { openCreator } from "../edit/editor.js";
import { send } from "../lib/api.js";
import { confirmed, tell } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { go, linkTo, place } from "../lib/place.js";
import { refresh, run } from "../lib/run.js";
import { toast } from "../lib/toast.js";
import { problem } from "../lib/widgets.js";

const LARGEST_EDITED_BYTES = 200_000;

export function importFile() {
  const picker = h("input", { type: "file", accept: ".json,.yaml,.yml", onchange: () => load(picker.files[0]) });
  picker.click();
}

async function load(file) {
  const text = await file.text();
  const exported = isExport(text);
  toast(`Importing ${file.name}…`);
  try {
    if (exported) await send("POST", "import", { query: { cluster: place.cluster }, body: new Blob([text], { type: "application/json" }) });
    else await send("POST", "objects", { query: { cluster: place.cluster }, body: text });
    toast(`Imported ${file.name}`);
  } catch (error) {
    toast("");
    if (!exported && error.line && file.size <= LARGEST_EDITED_BYTES) openCreator({ text, error });
    else tell(`${file.name} was not imported`, problem(error));
  }
  refresh();
}

/** An export is one JSON object of lists. Anything else is taken for manifests. */
function isExport(text) {
  try {
    const body = JSON.parse(text);
    return !body.kind && ["nodes", "pods", "schedulerConfig"].some((name) => name in body);
  } catch {
    return false;
  }
}

export async function exportCluster() {
  toast("Exporting…");
  try {
    const href = URL.createObjectURL(await (await send("GET", "export", { query: { cluster: place.cluster } })).blob());
    h("a", { href, download: "seatrial-export.json" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    toast("Exported as seatrial-export.json");
  } catch (error) {
    tell("The cluster was not exported", problem(error));
  }
}

export async function resetCluster() {
  const text = "The objects and the scheduler configuration go back to how they were when the server started. Export first to keep your changes.";
  if (!(await confirmed("Reset the cluster?", text, "Reset"))) return;
  try {
    await send("PUT", "reset");
    await refresh();
    go({ pod: null, node: null });
    toast("The cluster was reset");
  } catch (error) {
    tell("The cluster was not reset", problem(error));
  }
}

export async function copyLink() {
  const link = new URL(linkTo({ t: run?.can_rewind ? run.time : null }), location.href).href;
  try {
    await navigator.clipboard.writeText(link);
    toast("Link copied");
  } catch {
    // Browsers give the clipboard only to pages on localhost or HTTPS.
    tell("Link to this view", h("p.chip", link));
  }
}
