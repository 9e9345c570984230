import { h } from "./dom.js";

const element = document.body.appendChild(h("div", { id: "toast", role: "status" }));
let timer;

export function toast(text) {
  element.textContent = text;
  clearTimeout(timer);
  timer = setTimeout(() => (element.textContent = ""), 2500 + 30 * text.length);
}
