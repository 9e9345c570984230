// Puts the page together, and tells its parts whenever the run or the address changes.

import { clusterView } from "./cluster/view.js";
import { refreshTip } from "./kit/tip.js";
import { h } from "./lib/dom.js";
import { note, onPlace, place, viewName } from "./lib/place.js";
import { momentInLinks, onRun, refresh, run } from "./lib/run.js";
import { toast } from "./lib/toast.js";
import { objectsView } from "./pages/objects.js";
import { scalingView } from "./pages/scaling.js";
import { schedulerView } from "./pages/scheduler.js";
import { header } from "./shell/header.js";
import { listenForKeys } from "./shell/keys.js";
import { outages } from "./shell/outages.js";
import { timeline } from "./timeline/timeline.js";
import { transport } from "./timeline/transport.js";

const views = new Map([["cluster", clusterView], ["objects", objectsView], ["scheduler", schedulerView], ["autoscaling", scalingView]]);
const main = h("main", clusterView.element);
let followingLink = true;

function update() {
  header.update();
  if (!run || followingLink) return;
  const view = views.get(viewName()) ?? clusterView;
  if (main.firstChild !== view.element) {
    main.replaceChildren(view.element);
    scrollTo(0, 0);
  }
  outages.update();
  view.update();
  timeline.update();
  refreshTip();
  note({ t: run.can_rewind && !run.playing && run.end > run.begin ? momentInLinks() : null });
}

/** Go to the link's moment before showing anything of it. */
async function followLink() {
  followingLink = true;
  if (place.cluster && !(run.clusters.length && [...run.clusters, "hub"].includes(place.cluster))) {
    toast(`This server has no cluster called ${place.cluster}.`);
    note({ cluster: null, pod: null, node: null });
  }
  await transport.follow(place.t);
  followingLink = false;
  update();
}

document.body.prepend(header.element, header.banner, outages.element, main, timeline.element);
let opened = false;
onRun(() => {
  if (opened || !run) return update();
  opened = true;
  followLink();
});
onPlace(() => (run ? followLink() : refresh()));
listenForKeys();
refresh();
