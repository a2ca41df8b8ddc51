import { get, keepFresh } from "./api.js";
import { byId, channelName, option, patch, say, t, tagName } from "./dom.js";
import { factRow } from "./fact.js";
import { keepPlace, keptPlace, spaceName } from "./household.js";
import { startShell } from "./shell.js";

const PAGE = 50;
const MOST_AT_ONCE = 1000;
const form = byId("filters");
const NAMES = { tag: tagName, space: spaceName, channel: channelName };
let asked = keptPlace();
let wanted = PAGE;

async function load() {
  const pages = [];
  for (let offset = 0; offset < wanted; offset += MOST_AT_ONCE) {
    pages.push(get("browse", { ...asked, offset, limit: Math.min(wanted - offset, MOST_AT_ONCE) }));
  }
  const found = await Promise.all(pages);
  return { ...found[0], facts: found.flatMap((page) => page.facts) };
}

function show(found) {
  for (const [name, nameOf] of Object.entries(NAMES)) {
    const values = ["", ...new Set([...found[`${name}s`], asked[name]].filter(Boolean))];
    patch(form[name], values, (value) => option(value, value ? nameOf(value) : t(`all_${name}s`)));
    form[name].value = asked[name] ?? "";
  }
  patch(byId("facts"), found.facts, factRow);
  say(byId("total"), t("facts", { count: found.total }));
  byId("more").hidden = found.facts.length >= found.total;
  const isFiltered = asked.q || asked.tag || asked.space || asked.channel;
  const emptiness = found.total ? "" : isFiltered ? "no_match" : asked.retired ? "no_history" : "no_facts";
  for (const name of ["no_facts", "no_match", "no_history"]) byId(name).hidden = name !== emptiness;
}

let typing;
form.addEventListener("input", () => {
  asked = Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim()));
  wanted = PAGE;
  clearTimeout(typing);
  typing = setTimeout(() => {
    keepPlace(asked);
    refresh();
  }, 100);
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  byId("facts").querySelector("button")?.focus();
});

byId("more").addEventListener("click", async () => {
  const firstNew = byId("facts").children.length;
  wanted += 2 * PAGE;
  await refresh();
  byId("facts").children[firstNew]?.querySelector("button").focus();
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, textarea, dialog")) return;
  event.preventDefault();
  form.q.focus();
});

form.q.value = asked.q ?? "";
form.retired.value = asked.retired ?? "";
const refresh = keepFresh(10, load, show);
startShell();
