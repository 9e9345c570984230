// What is done to the cluster as a whole: import, export, reset, and sharing a link.

import { counted } from "../kit/format.js";
import { send } from "../lib/api.js";
import { openDialog, tell } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { go, linkTo, place } from "../lib/place.js";
import { momentInLinks, refresh, run, seek, setClock } from "../lib/run.js";
import { toast } from "../lib/toast.js";
import { problem } from "../lib/widgets.js";

/** A larger file is compressed for sending, since the server limits the size of a request. */
const LARGEST_PLAIN_BYTES = 8 << 20;
const PACKED = /\.(gz|zst|zstd|parquet)$/i;

const listed = (words) => new Intl.ListFormat("en-GB").format(words);

export function importFile() {
  const picker = h("input", { type: "file", multiple: true, onchange: () => load([...picker.files]) });
  picker.click();
}

async function load(files) {
  const names = files.length > 3 ? `${files.length} files` : files.map((file) => file.name).join(", ");
  toast(`Importing ${names}…`);
  try {
    const form = new FormData();
    for (const file of files) form.append("file", await forSending(file), file.name);
    const imported = await (await send("POST", "import", { query: { cluster: place.cluster }, body: await new Response(form).blob() })).json();
    await refresh();
    if (imported.started_afresh) go({ pod: null, node: null });
    const done = `Imported ${names}${imported.clusters.length ? ` into ${listed(imported.clusters)}` : ""}`;
    toast(`${done}: ${contentsOf(imported)}`);
    if (imported.warnings.length) {
      tell(done, h("p", `It brought ${contentsOf(imported)}.`), h("ul.notes", imported.warnings.map((text) => h("li", text))));
    }
  } catch (error) {
    toast("");
    tell(`${names} ${files.length > 1 ? "were" : "was"} not imported`, problem(error));
    refresh();
  }
}

function forSending(file) {
  if (file.size <= LARGEST_PLAIN_BYTES || PACKED.test(file.name)) return file;
  return new Response(file.stream().pipeThrough(new CompressionStream("gzip"))).blob();
}

function contentsOf({ objects, later_events: later, scheduler_config: config }) {
  const { Node: nodes, Pod: pods, ...others } = objects;
  const rest = Object.values(others).reduce((sum, count) => sum + count, 0);
  const parts = [
    nodes && counted(nodes, "node"),
    pods && counted(pods, "pod"),
    rest && counted(rest, nodes || pods ? "other object" : "object"),
    later && counted(later, "later event"),
    config && "a scheduler configuration",
  ];
  return listed(parts.filter(Boolean)) || "nothing new";
}

/** An export is of one moment, so after going back the user chooses which. */
export async function exportCluster() {
  await refresh();
  if (!run?.later_changes) return download();
  const { moment, last_change: last, later_changes: later } = run;
  const choice = (selector, label, at) => h(selector, { onclick: () => { dialog.close(); download(at); } }, label);
  const title = "Export which moment?";
  const text = `An export of ${moment} would lack ${counted(later, "change")} that you made at a later moment, up to ${last}.`;
  const buttons = [choice("button.push", "This moment"), choice("button.primary", "With all changes", last)];
  const dialog = openDialog("dialog.small", title, h("h2", title), h("p", text), h("div.row", buttons));
}

/** Resolves to whether every file was handed to the browser. With members there is one for each, and for the hub. */
async function download(moment) {
  toast("Exporting…");
  // The members' files must all be of one moment.
  const pauses = !moment && run?.playing && run.can_seek && run.clusters.length > 0;
  try {
    if (moment && !(await seek(moment))) return false;
    if (pauses) await setClock({ playing: false });
    const names = [];
    for (const cluster of run.clusters.length ? ["hub", ...run.clusters] : [null]) {
      const href = URL.createObjectURL(await (await send("GET", "export", { query: { cluster } })).blob());
      names.push(cluster ? `seatrial-export-${cluster}.json` : "seatrial-export.json");
      h("a", { href, download: names.at(-1) }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    }
    toast(`Exported as ${names.join(", ")}`);
    return true;
  } catch (error) {
    toast("");
    tell("The cluster was not exported", problem(error));
    return false;
  } finally {
    if (pauses) setClock({ playing: true });
  }
}

export function resetCluster() {
  const text = "All that was created, edited or imported is discarded. The objects, the scheduler configuration and the clock go back to how they were when the server started.";
  const saved = h("p.soft", { role: "status" }, "An export keeps the cluster with all your changes, and Import brings it back.");
  const save = async () => {
    await refresh();
    const last = run?.last_change;
    if (await download(last)) saved.textContent = `The export is in your downloads${last ? `, as of your last change, at ${last}` : ""}. Import brings it back.`;
  };
  const buttons = [
    h("button", { onclick: save }, "Export first"),
    h("button.push", { onclick: () => dialog.close(), autofocus: true }, "Cancel"),
    h("button.danger", { onclick: () => reset(dialog) }, "Reset"),
  ];
  const dialog = openDialog("dialog.small", "Reset the cluster?", h("h2", "Reset the cluster?"), h("p", text), saved, h("div.row", buttons));
}

async function reset(dialog) {
  dialog.close();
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
  const link = new URL(linkTo({ t: run?.can_rewind ? momentInLinks() : null }), location.href).href;
  try {
    await navigator.clipboard.writeText(link);
    toast("Link copied");
  } catch {
    // Browsers give the clipboard only to pages on localhost or HTTPS.
    tell("Link to this view", h("p.chip", link));
  }
}
