// What is open, kept in the address so that a link reopens it: view, pod, node, t, cluster, group, resource, kind, state, workload.

import { keepToken } from "./api.js";

const listeners = [];
export let place = read();

function read() {
  const { token, ...rest } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (token) {
    keepToken(token);
    history.replaceState(null, "", address(rest));
  }
  return rest;
}

function address(fields) {
  const given = Object.entries(fields).filter(([, value]) => value !== null && value !== undefined);
  return `#${new URLSearchParams(given).toString().replaceAll("%2F", "/")}`;
}

/** Without the moment, unless one is given: following it leaves the clock alone. */
export const linkTo = (changes) => address({ ...place, t: null, ...changes });
/** The hub runs no pods, so it has only objects and autoscalers to show. */
export const atHub = () => place.cluster === "hub";
export const viewName = () => (atHub() && place.view !== "autoscaling" ? "objects" : (place.view ?? "cluster"));
export const onPlace = (listener) => listeners.push(listener);

export function go(changes) {
  location.hash = linkTo(changes);
}

/** Change the address without a step in the history, and without telling anyone. */
export function note(changes) {
  // A link that was just followed has changed the address, but its event is still to come.
  if (address(read()) !== address(place)) return;
  const next = address({ ...place, ...changes });
  if (next !== address(place)) history.replaceState(null, "", next);
  place = read();
}

addEventListener("hashchange", () => {
  place = read();
  listeners.forEach((listener) => listener());
});
