// Sending an editor's text, and saying what came of it.

import { h } from "../lib/dom.js";
import { toast } from "../lib/toast.js";

/** Runs one request at a time, and shows a refusal in the editor. */
export function attempts(code) {
  let busy = false;
  return (request) => async (event) => {
    if (busy || event?.detail > 1) return;
    code.element.ariaBusy = busy = true;
    code.showError(null);
    toast("");
    try {
      await request();
    } catch (error) {
      code.showError(error);
      if (!code.element.isConnected) toast(`Not applied: ${error.message}`);
    }
    code.element.ariaBusy = busy = false;
  };
}

export const bullets = (texts) => texts.length > 0 && h("ul.bullets", texts.map((each) => h("li", each)));

/** Buttons, given as `{label: action}`. */
export const choices = (actions) => h("div.row.wrap", Object.entries(actions).map(([label, onclick]) => h("button", { onclick }, label)));
