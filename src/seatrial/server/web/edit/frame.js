// The dialog around an editor.

import { openDialog } from "../lib/dialogs.js";
import { h } from "../lib/dom.js";
import { run } from "../lib/run.js";
import { iconButton } from "../lib/widgets.js";

export const isFixed = () => Boolean(run?.as_recorded);
export const fixedHint = () => isFixed() && h("small", "With --as-recorded, objects cannot be changed");
export const isEditing = () => Boolean(document.querySelector("dialog.editor[open]"));

export function frame(title, nav, code, ...foot) {
  const head = h("div.card-head", h("h2", title), h("span.push", iconButton("close", "Close", () => dialog.close())));
  const dialog = openDialog("dialog.editor", title, head, nav, code.element, h("div.foot", foot));
  dialog.onkeydown = code.onUndoKey;
  // The second half of the double click that opened it must not press, or select, whatever is now under the pointer.
  let wasClicked = false;
  for (const type of ["mousedown", "click"]) {
    dialog.addEventListener(type, (event) => {
      if ((wasClicked ||= event.detail <= 1)) return;
      event.preventDefault();
      event.stopPropagation();
    }, { capture: true });
  }
  code.focus();
  return dialog;
}
