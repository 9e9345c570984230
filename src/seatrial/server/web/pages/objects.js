// Every object of one kind, a page at a time.

import { openCreator, openObject } from "../edit/editor.js";
import { hasTemplate } from "../edit/templates.js";
import { count } from "../kit/format.js";
import { fill, h } from "../lib/dom.js";
import { feed } from "../lib/feed.js";
import { atHub, go, linkTo, place } from "../lib/place.js";
import { run } from "../lib/run.js";
import { iconButton, problem, skeleton, status, toNode, toPod } from "../lib/widgets.js";
import { chosenState, noneInState, stateButtons, stateTable } from "./pod_states.js";

const PAGE = 50;
const LONGEST_UNBROKEN = 24;

const kinds = h("nav.card.picker", { "aria-label": "Kinds" }, skeleton());
const title = h("h2");
const filter = h("input", { type: "search", "aria-label": "Filter by name", placeholder: "Filter by name", oninput: () => turnTo(0) });
const states = h("div.switch", { role: "group", "aria-label": "State" });
const pager = h("div.row.push");
const body = h("div.scroll");
const element = h("div.objects", kinds, h("section.card.column", h("div.card-head", title, states, filter, pager), body));
let contents = [];
let offset = 0;
let listed;

const kind = () => place.kind ?? (atHub() ? "Deployment" : "Pod");
const state = () => (kind() === "Pod" && !atHub() ? chosenState() : null);
const withoutGroup = (name) => name.split(".")[0];
const loadKinds = feed("views/contents", (answer) => {
  contents = answer?.kinds ?? contents;
  showKinds();
});
const loadPage = feed("views/objects", (page, error) => {
  if (error) fill(body, problem(error));
  else if (offset && offset >= page.total) turnTo(0);
  else showPage(page);
});

function turnTo(first) {
  offset = first;
  body.scrollTop = 0;
  update();
}

function showKinds() {
  if (!contents.length) return;
  fill(kinds, contents.map((each) => h(
    "button",
    { "aria-pressed": each.kind === kind(), title: each.kind, onclick: () => go({ kind: each.kind, state: null }) },
    h("span.clip", withoutGroup(each.kind)),
    h("small.number", count(each.count)),
  )));
}

function showPage({ total, columns, items, resource }) {
  const [previous, next] = [iconButton("back", "Previous page", () => turnTo(offset - PAGE)), iconButton("forward", "Next page", () => turnTo(offset + PAGE))];
  previous.disabled = offset === 0;
  next.disabled = offset + PAGE >= total;
  fill(pager, total > PAGE && [h("small.number", `${count(offset + 1)}–${count(offset + items.length)} of ${count(total)}`), previous, next]);
  if (!total) return fill(body, nothing());
  if (!columns) return fill(body, stateTable(items));
  const head = h("tr", h("th", "Name"), columns.map((column) => h("th", column)), h("th", h("span.unseen", "Edit")));
  fill(body, h("table", h("thead", head), h("tbody", items.map((item) => row(item, columns, resource)))));
}

function row({ namespace, name, cells }, columns, resource) {
  const key = namespace ? `${namespace}/${name}` : name;
  const edit = () => openObject({ resource, kind: kind(), namespace, name });
  const to = { Pod: toPod, Node: toNode }[kind()];
  return h(
    "tr",
    h("td", to ? h("a", { href: to(key) }, key) : key),
    cells.map((cell, index) => h("td", { class: cell.length > LONGEST_UNBROKEN ? "long" : null }, columns[index] === "Status" && cell ? status(cell) : cell)),
    h("td", h("button.text", { "aria-label": `Edit ${key}`, onclick: edit }, "Edit")),
  );
}

function nothing() {
  if (filter.value) return h("p.empty", `No ${state() ? `${state()} pod` : withoutGroup(kind())} has that in its name.`);
  if (state()) return h("p.empty", noneInState());
  const create = hasTemplate(kind()) && h("button.text", { onclick: () => openCreator({ template: kind() }) }, "Create one");
  return h("div.empty", h("p", `There is no ${withoutGroup(kind())} at this moment.`), create);
}

function update() {
  const subject = `${kind()} ${state()} ${place.cluster}`;
  if (listed !== subject) {
    [listed, offset, filter.value, title.textContent] = [subject, 0, "", withoutGroup(kind())];
    fill(body, skeleton());
    fill(pager);
    showKinds();
  }
  states.hidden = kind() !== "Pod" || atHub();
  fill(states, stateButtons());
  loadKinds();
  loadPage({ kind: kind(), state: state(), q: filter.value.trim(), offset, limit: PAGE }, `${run.revision} ${linkTo({})}`);
}

export const objectsView = { element, update };
