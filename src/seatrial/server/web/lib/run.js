// The server's state, followed by polling, and the clock that the page can move.

import { exactMoment } from "../kit/format.js";
import { get, send } from "./api.js";
import { toast } from "./toast.js";

const POLL_MS = { active: 250, idle: 500 };
const listeners = [];
let requests = 0;
let timer;

/** GET /state. Undefined until it first answers. */
export let run;
/** Why the server's state cannot be had, or null. */
export let outage = null;
/** How often the server has come back. It may then be another, whose revisions begin again. */
export let returns = 0;
/** How many requests to the clock are under way. */
export let moves = 0;
export const onRun = (listener) => listeners.push(listener);

/** Seconds, unless the run is so long that a number loses the last decimals. */
export const momentInLinks = () => (exactMoment(run.time) === run.moment ? String(run.time) : run.moment);

async function adopt(request) {
  const number = ++requests;
  const state = await request;
  if (number === requests) [run, outage, returns] = [state, null, returns + (outage ? 1 : 0)];
}

function publish() {
  clearTimeout(timer);
  timer = setTimeout(poll, run?.busy || (run?.playing && (run.mode === "replay" || run.speed > 1)) ? POLL_MS.active : POLL_MS.idle);
  listeners.forEach((listener) => listener());
}

function poll() {
  if (document.hidden || moves) timer = setTimeout(poll, POLL_MS.idle);
  else refresh();
}

export async function refresh() {
  await adopt(get("state")).catch((error) => (outage = error));
  publish();
}

/** Resolves to the state that the server answered, or null if it refused. */
export async function setClock(body) {
  moves++;
  publish();
  const state = send("PUT", "clock", { body }).then((response) => response.json());
  await adopt(state).catch((error) => toast(error.message));
  moves--;
  publish();
  return state.catch(() => null);
}

/** Go to a moment and stay there. The server drops a seek that is under way for a later one. */
export const seek = (time) => setClock({ time, playing: false });
