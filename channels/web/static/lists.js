import { change, get, keepFresh } from "./api.js";
import { button, byId, confirming, day, element, icon, patch, t, toast } from "./dom.js";
import { startShell } from "./shell.js";

const TASKS = "tasks";
const PERSONAL = "personal";
const spaces = byId("space");
const cards = new Map(); // by space and name. They are kept, so that a refresh does not disturb typing.
const justTicked = new Set(); // these stay in place, so that the next row does not move under a finger
let space = new URLSearchParams(location.hash.slice(1)).get("space") ?? PERSONAL;

const titleOf = (name) => (name === TASKS ? t("list_tasks") : name.replaceAll("-", " "));

function row({ id, title, done, due, overdue, private: isPrivate }) {
  const box = Object.assign(element("input"), { type: "checkbox", checked: done });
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
  return element("li", element("label", box, element("span.words", title), label, lock), remove);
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
  input.ariaLabel = t("add_to", { name: titleOf(name) });
  const form = element("form.row", input, element("button", t("add_item")));
  onSubmit(form, async (text) => {
    const items = name === TASKS ? [text] : text.split(/,\s/).filter((each) => each.trim());
    const { added } = await change("POST", "lists", { name, space, items, channel: "web" });
    if (!added.length) toast(t("already_listed"));
  });
  const clear = confirming("clear_list", () => change("POST", "lists/clear", { name, space }));
  const clearDone = button("button", t("clear_done"), () => change("POST", "lists/clear", { name, space, only_done: true }));
  const [open, done, summary] = [element("ul.checklist"), element("ul.checklist"), element("summary")];
  const details = element("details", summary, done, clearDone);
  const node = element("section.card", element("header", element("h2", titleOf(name)), clear), open, form, details);

  function show(items) {
    const isFolded = (item) => item.done && !justTicked.has(item.id);
    const byDate = (one, other) => (one.due ?? "9999").localeCompare(other.due ?? "9999");
    patch(open, items.filter((item) => !isFolded(item)).sort(byDate), row);
    patch(done, items.filter(isFolded), row);
    const count = t("done_items", { count: done.children.length });
    if (summary.textContent !== count) summary.textContent = count;
    details.hidden = !done.children.length;
    clear.hidden = name === TASKS && items.every((item) => item.done);
  }
  return { node, show };
}

function show({ lists }) {
  const names = [...new Set([PERSONAL, space, ...lists.map((each) => each.space)])];
  patch(spaces, names, (name) => Object.assign(element("option", name), { value: name }));
  Object.assign(spaces, { value: space, hidden: names.length < 2 });
  const own = new Map([[TASKS, []], ...lists.filter((each) => each.space === space).map((each) => [each.name, each.items])]);
  for (const [name, items] of own) {
    if (!cards.has(`${space}/${name}`)) cards.set(`${space}/${name}`, newCard(name, space));
    cards.get(`${space}/${name}`).show(items);
  }
  patch(byId("lists"), [...own.keys()].map((name) => `${space}/${name}`), (key) => cards.get(key).node);
}

onSubmit(byId("new-list"), (name) => change("POST", "lists", { name, space }));
spaces.addEventListener("change", () => {
  space = spaces.value;
  history.replaceState(null, "", `#${new URLSearchParams({ space })}`);
  refresh();
});

const refresh = keepFresh(5, () => get("lists"), show);
startShell();
