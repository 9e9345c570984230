// A YAML editor: a text area over a coloured copy of its text, with line numbers and errors at their line.

import { fill, h } from "../lib/dom.js";
import { locate } from "./locate.js";

const LINE_HEIGHT = 20;
const MOST_COLOURED_LINES = 3000;
const PARTS = /^(\s*(?:- +)*)([\w./"'-]+(?=:(?:\s|$)))?(.*?)((?:^|\s)#[^"']*)?$/s;

function coloured(line) {
  if (line.length > 500) return line;
  if (line.trimStart().startsWith("#")) return h("span.comment", line);
  const [, indent, key, value, comment] = PARTS.exec(line);
  return [indent, key && h("span.key", key), value, comment && h("span.comment", comment)];
}

/** `submit` is called on Ctrl+Enter, and `changed` after each edit. */
export function codeEditor(label, { submit, changed = () => {} }) {
  const area = h("textarea", { "aria-label": label, spellcheck: "false", autocapitalize: "off", wrap: "off", oninput: onInput, onkeydown: onKey });
  const paper = h("div.paper", { "aria-hidden": true });
  const sheet = h("div.sheet", h("div.frame", paper, area));
  const message = h("p.problem", { role: "alert" });
  let lines = [];

  /** Only the lines between the first and the last that changed are made again. */
  function paint() {
    const next = area.value.split("\n");
    const shared = Math.min(lines.length, next.length);
    let [head, tail] = [0, 0];
    while (head < shared && lines[head] === next[head]) head++;
    while (tail < shared - head && lines.at(-1 - tail) === next.at(-1 - tail)) tail++;
    const rows = [...paper.children];
    rows.slice(head, lines.length - tail).forEach((row) => row.remove());
    const fresh = new DocumentFragment();
    for (const line of next.slice(head, next.length - tail)) fresh.append(h("div", next.length > MOST_COLOURED_LINES ? line : coloured(line)));
    paper.insertBefore(fresh, rows[lines.length - tail] ?? null);
    lines = next;
    area.scrollTo(0, 0);
  }

  function onInput() {
    paint();
    paper.querySelector(".wrong")?.classList.remove("wrong");
    changed();
  }

  function onKey(event) {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (event.ctrlKey || event.metaKey) return submit();
    const before = area.value.slice(0, area.selectionStart).split("\n").at(-1);
    const indent = /^ *(- +)?/.exec(before)[0].length + (before.endsWith(":") ? 2 : 0);
    // The only way of inserting text that keeps the browser's undo history.
    document.execCommand("insertText", false, `\n${" ".repeat(indent)}`);
  }

  function showError(error) {
    paper.querySelector(".wrong")?.classList.remove("wrong");
    const line = (error && Math.min(locate(lines, error), lines.length)) || null;
    fill(message, line && h("b", `Line ${line}: `), error?.message.replace(/^(line \d+|the given scheduler configuration): /, ""));
    area.ariaInvalid = Boolean(error);
    if (!line) return;
    paper.children[line - 1].classList.add("wrong");
    const end = lines.slice(0, line).join("\n").length;
    area.setSelectionRange(end, end);
    area.focus({ preventScroll: true });
    sheet.scrollTo(0, line * LINE_HEIGHT - sheet.clientHeight / 2);
  }

  return {
    element: h("div.code", sheet, message),
    showError,
    focus: () => area.focus({ preventScroll: true }),
    get text() {
      return area.value;
    },
    set text(text) {
      area.value = text;
      area.setSelectionRange(0, 0);
      paint();
      showError(null);
      sheet.scrollTo(0, 0);
    },
  };
}
