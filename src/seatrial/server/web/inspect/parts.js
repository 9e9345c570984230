// What the panels of a pod and of a node have in common.

import { openObject } from "../edit/editor.js";
import { h } from "../lib/dom.js";
import { go } from "../lib/place.js";
import { iconButton, status } from "../lib/widgets.js";
import { copyLink } from "../shell/actions.js";

/** `object` is what `openObject` takes, if there is anything to edit. */
export function subject(kind, name, state, object) {
  return h(
    "header.subject",
    h("div", h("small", kind), h("h2", name)),
    state && status(state),
    iconButton("link", "Copy link", copyLink),
    object && iconButton("edit", "Edit YAML", () => openObject(object)),
    iconButton("close", "Close", () => go({ pod: null, node: null })),
  );
}

/** Labels or annotations, folded away. */
export function tags(title, table) {
  const entries = Object.entries(table ?? {});
  const chips = entries.map(([name, value]) => h("span.chip", value ? `${name}=${value}` : name));
  return entries.length > 0 && h("details", h("summary", `${title} (${entries.length})`), h("div.chips", chips));
}
