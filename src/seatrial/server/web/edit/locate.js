// The line that an error is about. The server gives the line of a syntax error, but for a bad field only its path
// and the line at which its document begins.

const PATH = /\w+(?:\.\w+|\[\d+\]|\['[^']*'\])+/g;
const STEP = /\['([^']*)'\]|\[(\d+)\]|(\w+)/g;
const NAMED = /(?:there is no \w+|does not have these plugins:) ([\w-]+(?:\.[\w-]+)*)/;

/** Counts from 1. Undefined if the message points nowhere. */
export function locate(lines, { message, line }) {
  if (/not valid (YAML|JSON)|written twice/.test(message)) return line;
  const all = entries(lines, (line ?? 1) - 1);
  const plugin = /in the args of (\w+)/.exec(message)?.[1];
  const named = plugin ? all.findLastIndex(({ key, value }) => key === "name" && value === plugin) : -1;
  const item = all.findLast(({ key }, index) => key === "-" && index < named);
  const scope = item ? within(all, item) : all;
  const found = (message.match(PATH) ?? []).map((path) => follow(scope, item ? `args.${path}` : path));
  const deepest = found.sort((one, other) => other.length - one.length)[0]?.at(-1);
  const name = NAMED.exec(message)?.[1];
  return (deepest ?? (name && all.findLast(({ value }) => value === name)) ?? item)?.line ?? line;
}

/** The keys and list items of one document in block style, each with its column. */
function entries(lines, first) {
  const found = [];
  for (let index = first; index < lines.length && !(found.length && lines[index].startsWith("---")); index++) {
    const [lead, key, value] = /^( *(?:- +)*)(?:["']?([^\s#"':{[]+)["']?:(?:\s+["']?([^\s"']*)|$))?/.exec(lines[index]).slice(1);
    // A list may stand at its key's own column, so its dashes count as a little further in.
    for (const dash of lead.matchAll(/-/g)) found.push({ key: "-", column: dash.index + 0.5, line: index + 1 });
    if (key) found.push({ key, value, column: lead.length, line: index + 1 });
  }
  return found;
}

function within(scope, parent) {
  const rest = scope.slice(scope.indexOf(parent) + 1);
  const end = rest.findIndex(({ column }) => column <= parent.column);
  return end < 0 ? rest : rest.slice(0, end);
}

/** The entries along a path, as far as the text has them. */
function follow(all, path) {
  const trail = [];
  let scope = all;
  for (const [, quoted, position, word] of path.matchAll(STEP)) {
    const children = scope.filter(({ column }) => column === scope[0].column);
    const next = position ? children.filter(({ key }) => key === "-")[position] : children.find(({ key }) => key === (quoted ?? word));
    if (!next) break;
    trail.push(next);
    scope = within(scope, next);
  }
  return trail;
}
