import { get } from "./api.js";
import { newest } from "./newest.js";
import { place } from "./place.js";
import { returns, run } from "./run.js";

let awaited = 0;

/** While a paused page waits for the present moment's data, what it shows is of another moment, and fades. */
function waitFor(change) {
  awaited += change;
  document.body.classList.toggle("behind", awaited > 0 && !run.playing);
}

/**
 * A route that is fetched again when its query or its version changes; by default that is the run's revision.
 * `show(data, error)` gets each answer that is still to the query last given. A `slow` one says itself that it is awaited.
 */
export function feed(path, show, { slow = false } = {}) {
  let asked = {};
  let shownAt;
  const load = newest(async (query, subject) => {
    const weight = slow || run.moment === (shownAt ?? run.moment) ? 0 : 1;
    shownAt = run.moment;
    waitFor(weight);
    const [data, error] = await get(path, query).then((answer) => [answer], (refusal) => [null, refusal]);
    waitFor(-weight);
    if (subject !== asked.subject) return;
    if (error?.status === 0) asked = {}; // The banner says so, and the next poll that succeeds asks again.
    else show(data, error);
  });
  return (given = {}, version = run.revision) => {
    const query = { cluster: place.cluster, ...given };
    const subject = JSON.stringify(query);
    if (subject === asked.subject && version === asked.version && returns === asked.returns) return;
    asked = { subject, version, returns };
    load(query, subject);
  };
}
