// A YAML editor: a text area over a coloured copy of its text, with indentation, undo, and errors at their line.

import { fill, h } from "../lib/dom.js";
import { indent, newLine, outdent } from "./indent.js";
import { paperCopy } from "./paper.js";
import { difference, undoHistory } from "./undo.js";

const MARGIN = { x: 64, y: 10 };
const TYPING = /^(insertText|insertCompositionText|deleteContent)/;

/**
 * It begins with `text`. `submit` is called on Ctrl+Enter, and `changed` after each edit. `subject` is whatever the
 * owner says that the text is of; it is undone and redone with the text.
 */
export function codeEditor(label, { text = "", subject, submit, changed }) {
  const area = h("textarea", {
    "aria-label": label, "aria-description": "Tab indents. To leave, press Control+M and then Tab.",
    spellcheck: "false", autocapitalize: "off", autocomplete: "off", wrap: "off",
    onbeforeinput: beforeInput, oninput: onInput, onkeydown: onKey, onblur: () => (tabLeaves = false),
  });
  const paper = paperCopy();
  const sheet = h("div.sheet", { tabindex: -1 }, h("div.frame", paper.element, area));
  const message = h("p.problem", { role: "alert" });
  const remark = h("div.remark", { "aria-live": "polite" });
  const undo = h("button.text", { onclick: () => travel("undo") }, "Undo");
  const redo = h("button.text", { onclick: () => travel("redo") }, "Redo");
  const keys = h("small.hint.clip", "Ctrl+Enter applies · Ctrl+M, then Tab, leaves");
  const history = undoHistory();
  let state;
  let tabLeaves = false;

  const selection = () => [area.selectionStart, area.selectionEnd];
  const present = () => ({ ...state, selection: selection() });

  function show(next) {
    if (area.value !== next.text) area.value = next.text;
    if (String(selection()) !== String(next.selection)) area.setSelectionRange(...next.selection);
    state = { ...next, text: area.value };
    paper.paint(state.text);
    [undo.disabled, redo.disabled] = [!history.canUndo, !history.canRedo];
    if (!area.isConnected) return;
    area.scrollTo(0, 0);
    reveal(area.selectionEnd);
  }

  function reveal(offset) {
    const [caret, { top, left }] = [paper.boxAt(offset), sheet.getBoundingClientRect()];
    const beyond = (low, high) => Math.min(low, 0) || Math.max(high, 0);
    sheet.scrollBy(
      beyond(caret.left - left - MARGIN.x, caret.left - left - sheet.clientWidth + MARGIN.y),
      beyond(caret.top - top - MARGIN.y, caret.bottom - top - sheet.clientHeight + MARGIN.y),
    );
  }

  function edit(before, changes, kind) {
    const next = { ...before, ...changes };
    if (next.text === before.text && next.subject === before.subject) return;
    history.record(before, next, kind);
    show(next);
    changed();
  }

  function travel(way) {
    if (!(way === "undo" ? history.canUndo : history.canRedo)) return;
    show(history[way](state.text));
    // A button that is now disabled would take the keys with it.
    if (document.activeElement.disabled) area.focus({ preventScroll: true });
    showError(null);
    changed();
  }

  function beforeInput(event) {
    state = present();
    const way = { historyUndo: "undo", historyRedo: "redo" }[event.inputType];
    if (!way) return;
    event.preventDefault();
    travel(way);
  }

  function onInput({ inputType }) {
    const isTyping = TYPING.test(inputType) && Math.abs(area.value.length - state.text.length) <= 2;
    edit(state, { text: area.value, selection: selection() }, isTyping && inputType.slice(0, 6));
  }

  /** Also for keys pressed on the buttons around the editor. */
  function onUndoKey(event) {
    const key = event.key.toLowerCase();
    if (event.defaultPrevented || event.altKey || !((key === "z" && event.metaKey) || (["z", "y"].includes(key) && event.ctrlKey))) return;
    event.preventDefault();
    travel(key === "y" || event.shiftKey ? "redo" : "undo");
  }

  function onKey(event) {
    const { key, shiftKey, ctrlKey, metaKey, altKey } = event;
    if (event.isComposing || key === "Shift") return;
    const leaves = tabLeaves;
    tabLeaves = key === "Escape" || (ctrlKey && key.toLowerCase() === "m");
    if (key === "Enter" && (ctrlKey || metaKey)) event.repeat || submit();
    else if (key === "Enter") edit(present(), newLine(present()));
    else if (key === "Tab" && !(leaves || ctrlKey || metaKey || altKey)) edit(present(), (shiftKey ? outdent : indent)(present()));
    else if (!(tabLeaves && ctrlKey)) return onUndoKey(event);
    event.preventDefault();
  }

  /** In place of any earlier error or remark. */
  function showError(error) {
    const end = paper.mark(error?.line);
    fill(message, error?.line && h("b", `Line ${error.line}: `), error?.message.replace(/^line \d+: /, ""));
    remark.replaceChildren();
    area.ariaInvalid = Boolean(error);
    if (error) message.scrollIntoView({ block: "nearest" });
    if (end === null || !area.isConnected) return;
    area.setSelectionRange(end, end);
    area.focus({ preventScroll: true });
    sheet.scrollTo(0, sheet.scrollTop + paper.boxAt(end).top - sheet.getBoundingClientRect().top - sheet.clientHeight / 2);
  }

  show({ text, selection: [0, 0], subject });
  return {
    element: h("div.code", sheet, message, remark, h("div.tools.row", keys, h("span.push"), undo, redo)),
    showError,
    onUndoKey,
    /** Something other than an error, in place of any earlier one. */
    say(tone, ...content) {
      showError(null);
      remark.append(h("div", { class: tone }, content));
      if (tone === "caution") remark.scrollIntoView({ block: "nearest" });
    },
    focus: () => area.focus({ preventScroll: true }),
    /** As one step that can be undone. With `follow` the caret goes to the change, and else to the top. */
    replace(next, { subject = state.subject, follow = false } = {}) {
      const whole = next.replace(/\r\n?/g, "\n");
      const caret = follow ? difference(state.text, whole).at : 0;
      edit(present(), { text: whole, selection: [caret, caret], subject });
      showError(null);
    },
    get text() {
      return state.text;
    },
    get subject() {
      return state.subject;
    },
  };
}
