import { change, get, keepFresh } from "./api.js";
import { button, byId, channelName, confirming, day, element, icon, moment, patch, say, t, toast } from "./dom.js";
import { keepPlace, keptPlace } from "./household.js";
import { startShell } from "./shell.js";

const [PAGE, MOST_HITS, AROUND, MOST_AROUND] = [30, 1000, 6, 1000];
const [form, dialog] = [byId("filters"), byId("conversation")];
const linked = new URLSearchParams(keptPlace());
let [deep, wanted] = [false, PAGE];
let passage = ""; // of the hit that was opened

const words = (name, text) => Object.assign(element(name, text), { dir: "auto" });
const speakerOf = (message) => message.author ?? t(`speaker_${message.speaker}`);

function hitRow(hit) {
  const facts = [speakerOf(hit), channelName(hit.channel), day(hit.at), hit.excerpt && hit.subject];
  const labels = element("span.labels",
    hit.space && hit.space !== "personal" && element("span.label", `${t("space")}: ${hit.space}`),
    element("span", facts.filter(Boolean).join(" · ")));
  return element("li", button("button.fact", [words("span.words", hit.excerpt || hit.subject), labels], () => {
    passage = hit.excerpt.replace(/^… | …$/g, "");
    return open(hit.id);
  }));
}

function marked(text) {
  const at = passage && passage !== text ? text.indexOf(passage) : -1;
  return at < 0 ? text : [text.slice(0, at), element("mark", passage), text.slice(at + passage.length)];
}

// `focus` is the id of the message to scroll to.
async function open(id, before = AROUND, after = AROUND, focus = id) {
  const { messages } = await get("conversations", { id, before, after });
  const place = messages.findIndex((each) => each.id === id);
  const further = (count) => Math.min(count * 3, MOST_AROUND);
  const erase = confirming("erase", async () => {
    await change("POST", "forget", { text: id });
    await open(id, before, after);
  });
  const rows = messages.map((message) => Object.assign(element(`li.${message.speaker}${message.id === id ? ".found" : ""}`,
    element("small", element("b", speakerOf(message)), ` ${moment(message.at)}`),
    message.subject && words("p.subject", message.subject),
    words("p.words", message.id === id ? marked(message.text) : message.text),
    message.id === id && erase), { tabIndex: -1 }));
  const close = Object.assign(button("button.icon", icon("close"), () => dialog.close()), { ariaLabel: t("close") });
  dialog.replaceChildren(element("div",
    element("header", element("h2", `${channelName(messages[place].channel)} · ${day(messages[place].at)}`), close),
    Object.assign(element("p.problem"), { role: "alert", hidden: true }),
    place === before && before < MOST_AROUND && button("button", t("earlier"), () => open(id, further(before), after, messages[0].id)),
    element("ul", rows),
    messages.length - place - 1 === after && after < MOST_AROUND
      && button("button", t("later"), () => open(id, before, further(after), messages.at(-1).id))));
  if (!dialog.open) dialog.showModal();
  const row = rows[messages.findIndex((each) => each.id === focus)];
  row.focus({ preventScroll: true });
  const shown = row.querySelector("mark") ?? row;
  shown.scrollIntoView({ block: shown.offsetHeight > dialog.clientHeight / 2 ? "start" : "center" });
}

dialog.addEventListener("mousedown", ({ target }) => target === dialog && dialog.close());
dialog.addEventListener("close", () => dialog.replaceChildren());

async function load() {
  const q = form.q.value.trim();
  const limit = Math.min(wanted + 1, MOST_HITS); // one too many shows that there are more
  const hits = q ? (await get("recall", { q, scope: "archive", limit, deep })).hits : [];
  return { q, hits: hits.slice(0, wanted), hasMore: hits.length > wanted };
}

function show({ q, hits, hasMore }) {
  patch(byId("hits"), hits.map(({ score, text, ...shown }) => shown), hitRow);
  say(byId("total"), q ? t(hasMore || hits.length === MOST_HITS ? "found_first" : "found", { count: hits.length }) : "");
  byId("no_query").hidden = Boolean(q);
  byId("no_hits").hidden = !q || hits.length > 0;
  byId("more").hidden = !hasMore;
  byId("deeper").hidden = deep || !q || hits.length === 1;
}

let typing;
form.addEventListener("input", () => {
  [deep, wanted] = [false, PAGE];
  clearTimeout(typing);
  typing = setTimeout(() => {
    keepPlace({ q: form.q.value });
    refresh();
  }, 250);
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  byId("hits").querySelector("button")?.focus();
});
byId("more").addEventListener("click", async () => {
  const firstNew = wanted;
  wanted *= 2;
  await refresh();
  byId("hits").children[firstNew]?.querySelector("button").focus();
});
byId("deeper").addEventListener("click", async ({ target }) => {
  [deep, target.ariaBusy] = [true, "true"];
  await refresh();
  target.ariaBusy = null;
  byId("hits").querySelector("button")?.focus();
});

form.q.value ||= linked.get("q") ?? ""; // the owner may have typed while the page loaded
if (linked.has("id")) open(linked.get("id")).catch((error) => toast(error.message));
const refresh = keepFresh(300, load, show);
startShell(({ health }) => say(byId("indexing"), health.pending > 1 ? t("indexing", { count: health.pending }) : ""));
