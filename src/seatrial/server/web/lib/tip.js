import { h } from "./dom.js";

const tip = document.body.appendChild(h("div", { id: "tip", hidden: true }));

/** Show text, whose first line is its heading, beside a point of the window. No text hides it. */
export function showTip(text, x, y) {
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = "0";
  tip.style.left = `${Math.max(Math.min(x + 14, document.documentElement.clientWidth - tip.offsetWidth - 8), 0)}px`;
  tip.style.top = `${Math.max(y - tip.offsetHeight - 10, 4)}px`;
}

/** `read(x, y)` gives the text for a point of the element. */
export function hover(element, read) {
  element.addEventListener("pointermove", (event) => {
    const frame = element.getBoundingClientRect();
    showTip(read(event.clientX - frame.left, event.clientY - frame.top), event.clientX, event.clientY);
  });
  element.addEventListener("pointerleave", () => showTip(null));
}
