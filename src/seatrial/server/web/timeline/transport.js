// What the timeline's buttons and keys do.

import { run, seek, setClock } from "../lib/run.js";

export const canGoTo = (time) => Boolean(run?.can_seek) && (time >= run.time || run.can_rewind);
export const atEnd = () => run.mode === "replay" && run.end_known && run.time >= run.end;

function goTo(time) {
  const within = Math.min(Math.max(time, run.begin), Math.max(run.end, run.time));
  return canGoTo(within) && seek(within);
}

const whenSeekable = (action) => (...given) => run?.can_seek && action(...given);

export const transport = {
  goTo: whenSeekable(goTo),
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
