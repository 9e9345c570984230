// What Tab, Shift+Tab and Enter do to YAML. Each takes and gives `{text, selection}`.

const STEP = 2;
const lineStart = (text, at) => (at ? text.lastIndexOf("\n", at - 1) + 1 : 0);

function inserted({ text, selection: [start, end] }, added) {
  return { text: text.slice(0, start) + added + text.slice(end), selection: [start + added.length, start + added.length] };
}

/** Changes the start of each line that the selection touches, and keeps the same text selected. */
function shifted({ text, selection: [start, end] }, change) {
  const first = lineStart(text, start);
  const stop = `${text}\n`.indexOf("\n", Math.max(start, end - 1));
  const lines = text.slice(first, stop).split("\n");
  const changed = lines.map(change);
  const next = text.slice(0, first) + changed.join("\n") + text.slice(stop);
  const from = start === first ? first : Math.max(first, start + changed[0].length - lines[0].length);
  return { text: next, selection: [from, Math.max(from, end + next.length - text.length)] };
}

/** Selected text is moved, never replaced. */
export function indent(state) {
  const { text, selection: [start, end] } = state;
  if (start < end) return shifted(state, (line) => line && " ".repeat(STEP) + line);
  return inserted(state, " ".repeat(STEP - ((start - lineStart(text, start)) % STEP)));
}

export const outdent = (state) => shifted(state, (line) => line.replace(/^( {1,2}|\t)/, ""));

/** In line with the key above, or a step further in after a key or a block that has just been opened. */
export function newLine(state) {
  const { text, selection: [start] } = state;
  const before = text.slice(lineStart(text, start), start);
  const opens = !before.trimStart().startsWith("#") && /:( +[|>][-+]?)? *( #.*)?$/.test(before);
  return inserted(state, `\n${" ".repeat(/^ *(- +)*/.exec(before)[0].length + (opens ? STEP : 0))}`);
}
