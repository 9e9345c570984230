// Building and updating elements. Strings only ever become text nodes, so nothing that a user wrote is parsed as HTML.

const handlersOf = new WeakMap();

/** h("a.chip", {href}, "text"). `on...` sets a handler and `style` takes an object. Empty values are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const handlers = {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null || (value === false && !name.startsWith("aria-"))) continue;
    if (name.startsWith("on")) element[name] = handlers[name] = value;
    else if (name === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else element.setAttribute(name, value);
  }
  handlersOf.set(element, handlers);
  if (classes.length) element.classList.add(...classes);
  for (const child of nodes(children)) element.append(child);
  return element;
}

/** Make the parent's content look like `children`, in place, so that focus, clicks and open details survive. */
export function fill(parent, ...children) {
  const wanted = nodes(children);
  wanted.forEach((next, index) => {
    const present = parent.childNodes[index];
    if (!present) parent.append(next);
    else if (present.nodeName !== next.nodeName) present.replaceWith(next);
    else if (next instanceof Text) present.data === next.data || (present.data = next.data);
    else patch(present, next);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function patch(present, next) {
  for (const name of new Set([...present.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === present.getAttribute(name)) continue;
    if (name === "style") present.style.cssText = next.style.cssText; // The content policy refuses the attribute.
    else if (value === null) present.removeAttribute(name);
    else present.setAttribute(name, value);
  }
  for (const name in handlersOf.get(present)) present[name] = null;
  Object.assign(present, handlersOf.get(next));
  handlersOf.set(present, handlersOf.get(next));
  fill(present, ...next.childNodes);
}

function nodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : new Text(child)));
}

/** Set a select's options, given as [value, label] pairs. */
export function offer(select, options, chosen) {
  fill(select, options.map(([value, label]) => h("option", { value }, label)));
  if (select.value !== String(chosen)) select.value = chosen;
}
