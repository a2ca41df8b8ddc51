import { change, get, keepFresh } from "./api.js";
import { button, byId, confirming, day, element, icon, option, patch, say, t, toast } from "./dom.js";
import {
  audience, keepPlace, keptPlace, mayWrite, me, PERSONAL, sharedMark, sharedSpace, sharedSpaces, spaceName, spacePicker,
} from "./household.js";
import { startShell } from "./shell.js";

const TASKS = "tasks";
const OWN_AND_SHARED = "";
const spaces = byId("space");
const showPicker = spacePicker(byId("where"));
const cards = new Map(); // by space and name. They are kept, so that a refresh does not disturb typing.
const justTicked = new Set(); // these stay in place, so that the next row does not move under a finger
let space = keptPlace().space ?? (sharedSpaces.length ? OWN_AND_SHARED : PERSONAL);

const titleOf = (name) => (name === TASKS ? t("list_tasks") : name.replaceAll("-", " "));

function row({ id, title, done, due, overdue, private: isPrivate, space, by }) {
  const box = Object.assign(element("input"), { type: "checkbox", checked: done, disabled: !mayWrite(space) });
  box.addEventListener("change", async () => {
    if (box.checked) justTicked.add(id);
    try {
      await change("PATCH", `items/${id}`, { done: box.checked, channel: "web" });
    } catch (error) {
      box.checked = done;
      toast(error.message);
    }
  });
  const date = due && day(`${due}T12:00`);
  const label = overdue ? element("span.label.strong", `${t("overdue")} · ${date}`) : due && element("span.label", date);
  const lock = isPrivate && element("span.label.strong", icon("lock"), t("private"));
  const remove = button("button.icon", icon("close"), () => change("DELETE", `items/${id}`));
  remove.ariaLabel = t("remove_item", { text: title });
  const author = sharedSpace(space) && element("span.label", by === me.name ? t("speaker_owner") : by);
  return element("li", element("label", box, element("span.words", title), label, lock, author), mayWrite(space) && remove);
}

// Sends what is typed in a form's one field. The words are put back if that fails.
function onSubmit(form, send) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const input = form.querySelector("input");
    const text = input.value.trim();
    input.value = "";
    try {
      if (text) await send(text);
    } catch (error) {
      input.value ||= text;
      toast(error.message);
    }
  });
}

function newCard(name, space) {
  const hint = t(name === TASKS ? "task_hint" : "item_hint");
  const input = Object.assign(element("input"), { placeholder: hint, maxLength: 2000, autocomplete: "off" });
  input.ariaLabel = t("add_to", { name: sharedSpace(space) ? `${titleOf(name)}, ${spaceName(space)}` : titleOf(name) });
  const form = element("form.row", input, element("button", t("add_item")));
  onSubmit(form, async (text) => {
    const items = name === TASKS ? [text] : text.split(/,\s/).filter((each) => each.trim());
    const { added } = await change("POST", "lists", { name, space, items, channel: "web" });
    if (!added.length) toast(t("already_listed"));
  });
  const clear = confirming(sharedSpace(space) ? "clear_shared_list" : "clear_list", () => change("POST", "lists/clear", { name, space }));
  const clearDone = button("button", t("clear_done"), () => change("POST", "lists/clear", { name, space, only_done: true }));
  const [open, done, summary] = [element("ul.checklist"), element("ul.checklist"), element("summary")];
  const details = element("details", summary, done, clearDone);
  const mark = element("span.labels");
  const node = element("section.card", element("header", element("div", element("h2", titleOf(name)), mark), clear), open, form, details);

  function show(items) {
    const isFolded = (item) => item.done && !justTicked.has(item.id);
    const byDate = (one, other) => (one.due ?? "9999").localeCompare(other.due ?? "9999");
    patch(open, items.filter((item) => !isFolded(item)).sort(byDate), row);
    patch(done, items.filter(isFolded), row);
    const count = t("done_items", { count: done.children.length });
    if (summary.textContent !== count) summary.textContent = count;
    details.hidden = !done.children.length;
    patch(mark, sharedSpace(space) ? [space] : [], sharedMark);
    form.hidden = clearDone.hidden = node.classList.toggle("is-read-only", !mayWrite(space));
    clear.hidden = form.hidden || (name === TASKS && items.every((item) => item.done));
  }
  return { node, show };
}

function show({ lists }) {
  const shared = sharedSpaces.map(({ name }) => name);
  const names = new Set([...(shared.length ? [OWN_AND_SHARED] : []), PERSONAL, space, ...shared, ...lists.map((each) => each.space)]);
  patch(spaces, [...names], (name) => option(name, spaceName(name) || t("own_and_shared")));
  Object.assign(spaces, { value: space, hidden: names.size < 2 });
  const shown = new Map([[`${space || PERSONAL}/${TASKS}`, { name: TASKS, space: space || PERSONAL, items: [] }]]);
  for (const each of (space ? [space] : [PERSONAL, ...shared]).flatMap((name) => lists.filter((list) => list.space === name))) {
    shown.set(`${each.space}/${each.name}`, each);
  }
  for (const [key, each] of shown) {
    if (!cards.has(key)) cards.set(key, newCard(each.name, each.space));
    cards.get(key).show(each.items);
  }
  patch(byId("lists"), [...shown.keys()], (key) => cards.get(key).node);
  byId("new-list").hidden = !mayWrite(space);
  byId("choosing").hidden = space !== OWN_AND_SHARED;
  say(byId("audience"), sharedSpace(space) ? audience(space) : "");
}

onSubmit(byId("new-list"), async (name) => {
  await change("POST", "lists", { name, space: space || byId("where_space").value });
  showPicker(PERSONAL);
});
spaces.addEventListener("change", () => {
  space = spaces.value;
  keepPlace({ space });
  refresh();
});

const refresh = keepFresh(5, () => get("lists"), show);
startShell();
