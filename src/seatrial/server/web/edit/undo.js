// An editor's undo history. The browser's own is emptied when a script sets the text, and when a dialog closes.

const PAUSE_MS = 1000;

/** Where two texts differ: `removed` stands at `at` in the first, and `added` in the second. */
export function difference(before, after) {
  const shared = Math.min(before.length, after.length);
  let [at, tail] = [0, 0];
  while (at < shared && before[at] === after[at]) at++;
  while (tail < shared - at && before[before.length - 1 - tail] === after[after.length - 1 - tail]) tail++;
  // Copied, since a slice would keep the whole text in memory.
  const part = (text) => structuredClone(text.slice(at, text.length - tail));
  return { at, removed: part(before), added: part(after) };
}

const spliced = (text, at, out, put) => text.slice(0, at) + put + text.slice(at + out.length);

/** A state is `{text, selection, subject}`. */
export function undoHistory() {
  const [past, future] = [[], []];
  let burst = {};
  return {
    get canUndo() {
      return past.length > 0;
    },
    get canRedo() {
      return future.length > 0;
    },
    /** Keys of one `kind` in a row, at one place, are one step. */
    record({ text: old, ...before }, { text, ...after }, kind) {
      const last = past.at(-1);
      if (kind && kind === burst.kind && Date.now() - burst.time < PAUSE_MS && before.selection[0] === last.after.selection[0]) {
        [old, before] = [spliced(old, last.at, last.added, last.removed), past.pop().before];
      }
      past.push({ ...difference(old, text), before, after });
      future.length = 0;
      burst = { kind, time: Date.now() };
    },
    undo(text) {
      const step = past.pop();
      future.push(step);
      burst = {};
      return { text: spliced(text, step.at, step.added, step.removed), ...step.before };
    },
    redo(text) {
      const step = future.pop();
      past.push(step);
      return { text: spliced(text, step.at, step.removed, step.added), ...step.after };
    },
  };
}
