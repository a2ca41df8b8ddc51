import { get, keepFresh } from "./api.js";
import { byId, element, language, option, patch, t, toast } from "./dom.js";
import { drawing } from "./drawing.js";
import { entryRow, opener, storyLines } from "./fact.js";
import { keepPlace, keptPlace, spaceName } from "./household.js";
import { startShell } from "./shell.js";

const NEAREST = 25;
const NEWEST = 80;
const choose = (id) => go({ id });
const draw = drawing(byId("drawing"), choose);

async function load() {
  const { id, space = "" } = keptPlace();
  // One that was forgotten or taken out since leaves the whole project.
  const story = id && await get("why", { q: id, language }).catch(() => null);
  const around = story && await get("graph", { id, limit: NEAREST }).catch(() => null);
  return { graph: around || await get("graph", { space, limit: NEWEST }), story: around && story };
}

// A session touches all that it held, so it is drawn only when it is the one chosen.
function withoutSessions({ entries, links }, chosen) {
  const shown = entries.filter((entry) => entry.kind !== "session" || entry.id === chosen);
  const ids = new Set(shown.map((entry) => entry.id));
  return { entries: shown, links: links.filter(({ source, target }) => ids.has(source) && ids.has(target)) };
}

function show({ graph, story }) {
  const chosen = story ? graph.entries[0].id : "";
  const space = story?.fact.space ?? keptPlace().space ?? "";
  byId("explorer").hidden = !graph.spaces.length && !story;
  byId("nothing").hidden = !byId("explorer").hidden;
  patch(byId("space"), ["", ...graph.spaces], (value) => option(value, spaceName(value) || t("all_projects")));
  byId("space").value = space;
  Object.assign(byId("whole"), { hidden: !story, onclick: () => go({ space }) });
  byId("told").hidden = !story;
  patch(byId("told"), story ? [story] : [], ({ fact, story: text }) => element("div.story",
    storyLines(text), element("div.actions", opener("button", fact, t("open_entry")))));
  patch(byId("entries"), graph.entries.map((entry) => [entry, entry.id === chosen]), ([entry, isChosen]) => (
    Object.assign(entryRow(entry, () => choose(entry.id)), { ariaCurrent: isChosen || null })));
  if (!byId("explorer").hidden) draw(withoutSessions(graph, chosen), chosen);
}

byId("space").addEventListener("change", ({ target }) => go({ space: target.value }));
byId("cypher").addEventListener("click", async () => {
  const exported = await get("graph/cypher", { space: byId("space").value }).catch((error) => toast(error.message));
  if (!exported) return;
  const href = URL.createObjectURL(new Blob([`${exported.statements.join("\n")}\n`]));
  Object.assign(element("a"), { href, download: "recuerda.cypher" }).click();
  URL.revokeObjectURL(href);
});

function go(values) {
  keepPlace(values, { isNewStep: true });
  showPlace();
}

async function showPlace() {
  byId("fact").close();
  await refresh();
  byId("main").scrollTo({ top: 0 });
}

const refresh = keepFresh(15, load, show);
addEventListener("popstate", showPlace);
startShell();
