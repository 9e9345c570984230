// What the panels of a pod and of a node have in common.

import { openObject } from "../edit/editor.js";
import { exactMoment } from "../kit/format.js";
import { h } from "../lib/dom.js";
import { go, linkTo } from "../lib/place.js";
import { iconButton, notKnownYet, status } from "../lib/widgets.js";
import { copyLink } from "../shell/actions.js";

/** `object` is what `openObject` takes, if there is anything to edit. */
export function subject(kind, name, state, object) {
  return h(
    "header.subject",
    h("small", kind),
    state && status(state),
    iconButton("link", "Copy link", copyLink),
    object && iconButton("edit", "Edit YAML", () => openObject(object)),
    iconButton("close", "Close", () => go({ pod: null, node: null })),
    h("h2", name),
  );
}

/** For a pod or node that is not there: when it comes, if that is known. */
export function absence({ arrives, known }, text) {
  if (arrives === undefined) return h("p.empty", text, !known && ` Will one come? ${notKnownYet()}`);
  return h("p.empty", text, " ", h("a", { href: linkTo({ t: arrives }) }, `Go to ${exactMoment(arrives)}`));
}

/** Labels or annotations, folded away. */
export function tags(title, table) {
  const entries = Object.entries(table ?? {});
  const chips = entries.map(([name, value]) => h("span.chip", value ? `${name}=${value}` : name));
  return entries.length > 0 && h("details", h("summary", `${title} (${entries.length})`), h("div.chips", chips));
}
