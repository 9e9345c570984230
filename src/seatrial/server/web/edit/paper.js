// The coloured and numbered copy of an editor's text.

import { h } from "../lib/dom.js";

const MOST_COLOURED_LINES = 3000;
const PARTS = /^(\s*(?:- +)*)([\w./"'-]+(?=:(?:\s|$)))?(.*?)((?:^|\s)#[^"']*)?$/s;

function coloured(line) {
  if (line.length > 500) return line;
  if (line.trimStart().startsWith("#")) return h("span.comment", line);
  const [, indent, key, value, comment] = PARTS.exec(line);
  return [indent, key && h("span.key", key), value, comment && h("span.comment", comment)];
}

export function paperCopy() {
  const element = h("div.paper", { "aria-hidden": true });
  let lines = [];

  /** Only the lines between the first and the last that changed are made again, so a mark stays with its line. */
  function paint(text) {
    const next = text.split("\n");
    const shared = Math.min(lines.length, next.length);
    let [head, tail] = [0, 0];
    while (head < shared && lines[head] === next[head]) head++;
    while (tail < shared - head && lines.at(-1 - tail) === next.at(-1 - tail)) tail++;
    const rows = [...element.children];
    rows.slice(head, lines.length - tail).forEach((row) => row.remove());
    const fresh = new DocumentFragment();
    for (const line of next.slice(head, next.length - tail)) fresh.append(h("div", next.length > MOST_COLOURED_LINES ? line : coloured(line)));
    element.insertBefore(fresh, rows[lines.length - tail] ?? null);
    lines = next;
  }

  /** Marks a line, counted from 1, or none. Gives the offset of its end. */
  function mark(line) {
    element.querySelector(".wrong")?.classList.remove("wrong");
    if (!line) return null;
    element.children[Math.min(line, lines.length) - 1].classList.add("wrong");
    return lines.slice(0, line).join("\n").length;
  }

  /** Where on the screen an offset of the text is. */
  function boxAt(offset) {
    let index = 0;
    while (offset > lines[index].length) offset -= lines[index++].length + 1;
    const row = element.children[index];
    const { top, bottom, left } = row.getBoundingClientRect();
    const texts = document.createTreeWalker(row, NodeFilter.SHOW_TEXT);
    while (texts.nextNode() && offset > texts.currentNode.length) offset -= texts.currentNode.length;
    const range = new Range();
    range.setStart(texts.currentNode, offset);
    return { top, bottom, left: lines[index] ? range.getBoundingClientRect().left : left };
  }

  return { element, paint, mark, boxAt };
}
