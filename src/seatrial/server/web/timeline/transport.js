// What the timeline's buttons and keys do.

import { confirmed } from "../lib/dialogs.js";
import { momentInLinks, run, seek, setClock } from "../lib/run.js";
import { toast } from "../lib/toast.js";

export const canGoTo = (time) => Boolean(run?.can_seek) && (time >= run.time || run.can_rewind);
export const atEnd = () => run.mode === "replay" && run.end_known && run.time >= run.end;

function goTo(time) {
  const within = Math.min(Math.max(time, run.begin), Math.max(run.end, run.time));
  return canGoTo(within) && seek(within);
}

/** A link's moment as the server takes it. An address turns a zone's + into a space, and a time of day lacks its date. */
function spelled(text) {
  if (/^[\d.]+e-\d$/.test(text)) return Number(text);
  if (!/^\d\d:\d\d:\d\d/.test(text)) return text.replace(/(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$/, "$1+$2");
  const day = new Date(Date.parse(run.start) + (text.slice(0, 8) < run.start.slice(11, 19) ? 86_400_000 : 0));
  return `${day.toISOString().slice(0, 11)}${text.replace(/ ?UTC$|Z$/, "")}Z`;
}

async function follow(text) {
  if (!text || (text === momentInLinks() && !run.playing)) return;
  const state = await setClock({ time: spelled(text.trim()), within_run: true, playing: false });
  if (!state?.beyond_end) return;
  if (state.mode === "replay") toast(`The run ends at ${state.moment}.`);
  else offerToRunOn(state);
}

/** A sandbox has no end, but time that has passed stays on its plot, and the link may be an earlier server's. */
async function offerToRunOn({ beyond_end: wanted, moment }) {
  const text = `The link is to a moment that this sandbox has not reached. Its clock has run to ${moment}.`;
  if (await confirmed(`Run on to ${wanted}?`, text, "Run on", "primary")) seek(wanted);
}

const whenSeekable = (action) => (...given) => run?.can_seek && action(...given);

export const transport = {
  goTo: whenSeekable(goTo),
  follow: whenSeekable(follow),
  first: whenSeekable(() => goTo(run.begin)),
  last: whenSeekable(() => goTo(run.end)),
  jump: whenSeekable((part) => goTo(run.time + part * (run.end - run.begin))),
  back: whenSeekable(() => run.can_rewind && setClock({ step: -1, playing: false })),
  forward: whenSeekable(() => setClock({ step: 1, playing: false })),
  toggle: whenSeekable(() => {
    const again = !run.playing && atEnd() && run.can_rewind;
    setClock(again ? { time: run.begin, playing: true } : { playing: !run.playing });
  }),
};
