import { get } from "./api.js";
import { newest } from "./newest.js";
import { place } from "./place.js";
import { run } from "./run.js";

/**
 * A route that is fetched again when its query or its version changes; by default that is the run's revision.
 * `show(data, error)` gets each answer that is still to the query last given.
 */
export function feed(path, show) {
  let asked = {};
  const load = newest(async (query, subject) => {
    const [data, error] = await get(path, query).then((answer) => [answer], (refusal) => [null, refusal]);
    if (subject !== asked.subject) return;
    if (error?.status === 0) asked = {}; // The banner says so, and the next poll that succeeds asks again.
    else show(data, error);
  });
  return (given = {}, version = run.revision) => {
    const query = { cluster: place.cluster, ...given };
    const subject = JSON.stringify(query);
    if (subject === asked.subject && version === asked.version) return;
    asked = { subject, version };
    load(query, subject);
  };
}
