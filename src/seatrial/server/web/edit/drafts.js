// What was typed and not applied. It lasts as long as the tab does, so a reload loses nothing.

const PREFIX = "seatrial-draft ";
/** Those that the browser would not store. */
const unstored = new Map();

export const draftOf = (key) => unstored.get(key) ?? JSON.parse(sessionStorage.getItem(PREFIX + key));

export function dropDraft(key) {
  unstored.delete(key);
  sessionStorage.removeItem(PREFIX + key);
}

export function keepDraft(key, draft) {
  dropDraft(key);
  try {
    sessionStorage.setItem(PREFIX + key, JSON.stringify(draft));
  } catch {
    unstored.set(key, draft);
  }
}

addEventListener("beforeunload", (event) => {
  if (unstored.size) event.preventDefault();
});
