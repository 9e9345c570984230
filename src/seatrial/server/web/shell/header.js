// The top bar: views, what is being shown, search and the menu.

import { openCreator } from "../edit/editor.js";
import { counted } from "../kit/format.js";
import { tell } from "../lib/dialogs.js";
import { fill, h, offer } from "../lib/dom.js";
import { feed } from "../lib/feed.js";
import { icon } from "../lib/icons.js";
import { atHub, go, linkTo, place, viewName } from "../lib/place.js";
import { moves, outage, run } from "../lib/run.js";
import { fit } from "./fit.js";
import { menu, menuButton } from "./menu.js";
import { outages } from "./outages.js";
import { search } from "./search.js";

const LONGEST_NAME = 14;

const nav = h("nav", { "aria-label": "Views" });
const about = h("div.row");
const facts = h("div.row.facts", about, fit.pill);
const clusters = h("select", { "aria-label": "Cluster", hidden: true, onchange: () => go({ cluster: clusters.value, pod: null, node: null, kind: null }) });
const banner = h("div.banner", { role: "alert" });
const create = h("span", "Create");
const element = h(
  "header.top",
  h("h1.brand", h("img", { src: "static/icon.svg", alt: "" }), "seatrial"),
  nav,
  facts,
  clusters,
  search.element,
  h("button.primary", { onclick: () => openCreator() }, icon("plus"), create),
  menuButton,
  menu,
);

let autoscaled = false;
let shortForms = {};
const loadContents = feed("views/contents", (contents) => {
  autoscaled = contents?.autoscaled || (autoscaled && !contents?.known);
  shortForms = contents?.clusters ?? shortForms;
  showViews();
  showClusters();
});

function showClusters() {
  clusters.hidden = !run.clusters.length;
  if (clusters.hidden) return;
  const short = (name) => (Object.hasOwn(shortForms, name) && shortForms[name].find((form) => form.length <= LONGEST_NAME)) || name;
  clusters.title = place.cluster ?? run.clusters[0];
  offer(clusters, [...run.clusters, "hub"].map((name) => [name, short(name) + outages.suffix(name)]), clusters.title);
}

function showViews() {
  const names = [...(atHub() ? ["Objects"] : ["Cluster", "Objects", "Scheduler"]), ...(autoscaled ? ["Autoscaling"] : [])];
  fill(nav, names.map((name) => {
    const view = name.toLowerCase();
    return h("a", { href: linkTo({ view: view === "cluster" ? null : view }), "aria-current": view === viewName() ? "page" : null }, name);
  }));
}

function mode() {
  if (run.as_recorded) return "As recorded: what happened";
  return { replay: "Replay: what would happen", sync: "Following a cluster" }[run.mode] ?? "Sandbox";
}

function showWarnings() {
  tell(counted(run.warnings.length, "warning"), h("ul.notes", run.warnings.map((text) => h("li", text))));
}

function trouble() {
  if (outage?.status === 401) return "This server needs a token. Open the link that seatrial serve printed, which has it.";
  if (outage) return run ? `${outage.message} What is shown is its last answer, at ${run.moment}.` : outage.message;
  return run?.error;
}

function update() {
  fill(banner, trouble());
  document.body.classList.toggle("offline", Boolean(outage));
  showViews();
  element.classList.toggle("busy", run ? run.busy || moves > 0 : !outage);
  if (!run) return;
  const names = run.sources.map((source) => source.split("/").pop());
  const sources = names.length > 2 ? `${names[0]} and ${names.length - 1} more` : names.join(", ");
  const real = run.backend === "real" && `kubectl --kubeconfig ${run.kubeconfig}`;
  const configuration = run.scheduler_config ? `scheduler configuration ${run.scheduler_config}` : `default scheduler configuration${run.scheduler_config_given ? "" : " assumed"}`;
  document.title = [place.pod ?? place.node, sources, "seatrial"].filter(Boolean).join(" · ");
  fill(
    about,
    h("small.source.clip", { title: run.sources.join("\n") }, sources),
    h("span.pill.accent", { title: `${mode()}; ${configuration}` }, mode().split(":")[0]),
    real && h("span.pill", { title: real }, "Real control plane"),
    run.warnings.length > 0 && h("button.pill.caution", { onclick: showWarnings }, counted(run.warnings.length, "warning")),
  );
  showClusters();
  fill(create, run.as_recorded ? "Try a pod" : "Create");
  search.element.hidden = atHub();
  loadContents();
  fit.update();
  search.update();
}

export const header = { element, banner, update };
