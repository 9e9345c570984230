// The tip that follows the pointer.

const tip = document.body.appendChild(Object.assign(document.createElement("div"), { id: "tip", hidden: true }));

/** Shows the open tip again, with the text that it would have now. */
let reread;

/** Show what `read()` gives, whose first line is its heading, beside a point of the window. No text hides it. */
export function showTip(read, x, y) {
  const text = read?.();
  reread = text ? () => showTip(read, x, y) : null;
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = "0";
  tip.style.left = `${Math.max(Math.min(x + 14, document.documentElement.clientWidth - tip.offsetWidth - 8), 0)}px`;
  tip.style.top = `${Math.max(y - tip.offsetHeight - 10, 4)}px`;
}

/** For when what lies under a resting pointer has changed. */
export const refreshTip = () => reread?.();

/** `read(x, y)` gives the text for a point of the element. */
export function hover(element, read) {
  const point = ({ clientX, clientY }) => {
    const frame = element.getBoundingClientRect();
    showTip(() => element.checkVisibility() && read(clientX - frame.left, clientY - frame.top), clientX, clientY);
  };
  element.addEventListener("pointermove", point);
  // A finger does not move before it touches.
  element.addEventListener("pointerdown", (event) => event.pointerType === "touch" && point(event));
  element.addEventListener("pointerleave", () => showTip(null));
}
