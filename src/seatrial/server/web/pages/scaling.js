import { h } from "../lib/dom.js";
export const scalingView = { element: h("div.scaling"), update() {} };
