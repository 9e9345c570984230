// Where each tile goes: the largest tiles at which every group fits, with small groups side by side.

const LABELLED = [[168, 96], [148, 88], [132, 78], [118, 66], [104, 58], [92, 52], [84, 48]];
const SQUARE = [44, 38, 32, 27, 23, 20, 17, 15, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4].map((side) => [side, side]);
/** For when not even the smallest fit. */
const SCROLLED = [8, 8];
const [HEADING, BETWEEN, NARROWEST, TALLEST, MARGIN] = [24, 14, 170, 104, 4];

/** `groups` have a `size` each. Gives {tiles: [{x, y}], headings: [{x, y, width}], width, height, gap, labelled, total}. */
export function layOut(groups, width, height) {
  const at = (size) => place(groups, width - 2 * MARGIN, size);
  let layout = at([...LABELLED, ...SQUARE].find((size) => at(size).total <= height) ?? SCROLLED);
  // Labelled tiles grow taller into what is left over.
  for (let taller = layout.height + 4; layout.labelled && taller <= Math.min(layout.width * 0.85, TALLEST); taller += 4) {
    const next = at([layout.width, taller]);
    if (next.total <= height) layout = next;
  }
  const tiles = layout.headings.flatMap(({ x, y, columns }, index) => Array.from({ length: groups[index].size }, (_, number) => ({
    x: x + (number % columns) * (layout.width + layout.gap),
    y: y + HEADING + Math.floor(number / columns) * (layout.height + layout.gap),
  })));
  return { ...layout, tiles };
}

function place(groups, room, [least, height]) {
  const gap = height > 44 ? 6 : height > 16 ? 3 : 1;
  const most = Math.max(Math.floor((room + gap) / (least + gap)), 1);
  const width = least === height ? least : Math.floor((room + gap) / most - gap);
  const headings = [];
  let [x, y, shelf] = [0, 0, 0];
  for (const { size } of groups) {
    const columns = Math.min(size, most);
    const taken = Math.min(Math.max(columns * (width + gap) - gap, NARROWEST), room);
    if (x && x + taken > room) [x, y, shelf] = [0, y + shelf + BETWEEN / 2, 0];
    headings.push({ x: x + MARGIN, y, width: taken, columns });
    shelf = Math.max(shelf, HEADING + Math.ceil(size / columns) * (height + gap));
    x += taken + BETWEEN;
  }
  return { headings, width, height, gap, labelled: least !== height, total: y + shelf + MARGIN };
}
