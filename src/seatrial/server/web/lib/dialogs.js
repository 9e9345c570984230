import { h } from "./dom.js";

/** Open a modal dialog that leaves the page when it is closed. */
export function openDialog(selector, label, ...content) {
  const dialog = h(selector, { "aria-label": label, onclose: () => dialog.remove() }, content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function tell(title, ...content) {
  const close = h("button.push", { onclick: () => dialog.close() }, "Close");
  const dialog = openDialog("dialog.small", title, h("h2", title), content, h("div.row", close));
}

/** Resolves to whether the user chose `action`. */
export function confirmed(title, text, action, tone = "danger") {
  const cancel = h("button.push", { onclick: () => dialog.close() }, "Cancel");
  const proceed = h("button", { class: tone, onclick: () => dialog.close("yes") }, action);
  const dialog = openDialog("dialog.small", title, h("h2", title), h("p.soft", text), h("div.row", cancel, proceed));
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes")));
}
