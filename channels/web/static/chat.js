import { announceChange, converse, get, keepFresh } from "./api.js";
import { byId, element, patch, say, t, toast } from "./dom.js";
import { PERSONAL, spacePicker } from "./household.js";
import { startShell } from "./shell.js";
import { entry, withDays } from "./timeline.js";

const PAGE = 60;
const MOST_AT_ONCE = 1000;
const [scroller, box] = [byId("scroller"), byId("text")];
const [where, showPicker] = [byId("where_space"), spacePicker(byId("where"))];
const offRecord = new Map(); // by id: what only this page knows
let shownOnce = null; // the last answer, if the history holds fewer words than it had
let messages = [];
let exchange = null; // the one under way, until the stored one takes its place

const scrollToEnd = () => { scroller.scrollTop = scroller.scrollHeight; };
const isAtEnd = (height = scroller.clientHeight) => scroller.scrollHeight - scroller.scrollTop - height < 80;

// A notice, a longer message or a phone's keyboard takes room from the timeline, and must not hide its last line.
let formerHeight = 0;
new ResizeObserver(() => {
  if (isAtEnd(formerHeight)) scrollToEnd();
  formerHeight = scroller.clientHeight;
}).observe(scroller);

function draw() {
  const wasAtEnd = isAtEnd();
  const textOf = ({ id, text }) => id === shownOnce?.reply_id ? shownOnce.reply : offRecord.get(id) ?? text;
  const shown = messages.map((message) => ({ ...message, text: textOf(message) }));
  if (exchange) shown.push(exchange.said, { speaker: "assistant", text: exchange.reply || "…", at: exchange.said.at });
  patch(byId("timeline"), withDays(shown), entry);
  byId("welcome").hidden = shown.length > 0;
  if (wasAtEnd) scrollToEnd();
}

// A change, such as forgetting, can reach any message on the page. Otherwise only the latest are fetched again.
async function load(cause) {
  const limit = cause === "change" ? Math.min(Math.max(messages.length + 2, PAGE), MOST_AT_ONCE) : PAGE;
  const [latest, hadEnded] = [get("messages", { limit }), exchange?.answer];
  return { latest: (await latest).messages, limit, isWhole: cause === "change", hadEnded };
}

function show({ latest, limit, isWhole, hadEnded }) {
  if (exchange && !hadEnded) return;
  if (exchange?.answer.off_record) {
    const asked = latest.findLast((each) => each.channel === "web" && each.speaker === "owner" && !each.text);
    offRecord.set(asked?.id, exchange.said.text);
  }
  // A reply to "forget" names what went, and the history only counts it. The words stay until the next message.
  const stored = latest.find((each) => each.id === exchange?.answer.reply_id);
  if (stored && exchange.answer.off_record) offRecord.set(stored.id, exchange.answer.reply);
  if (exchange) shownOnce = stored && stored.text !== exchange.answer.reply ? exchange.answer : null;
  const overlap = isWhole ? -1 : messages.findIndex((each) => each.id === latest[0]?.id);
  if (overlap < 0) byId("earlier").hidden = latest.length < limit;
  const hasNews = latest.at(-1)?.id !== messages.at(-1)?.id;
  [messages, exchange] = [[...messages.slice(0, Math.max(overlap, 0)), ...latest], null];
  draw();
  if (hasNews || isWhole) showContext().catch(() => {}); // the timeline's own refresh reports an outage
}

async function showContext() {
  const filled = Object.entries((await get("context")).sections).filter(([, facts]) => facts.length);
  byId("context").hidden = !filled.length;
  patch(byId("sections"), filled, ([name, facts]) => element("section",
    element("h3", t(`section_${name}`) || name), element("ul", facts.map((fact) => element("li", fact.text)))));
}

byId("earlier").addEventListener("click", async () => {
  const before = messages[0].id;
  const earlier = await get("messages", { limit: PAGE, before }).catch((error) => toast(error.message));
  if (!earlier || messages[0].id !== before) return;
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  messages = [...earlier.messages, ...messages];
  byId("earlier").hidden = earlier.messages.length < PAGE;
  draw();
  scroller.scrollTop = scroller.scrollHeight - fromEnd;
});

async function send(text, space) {
  const current = { said: { speaker: "owner", text, space, channel: "web", at: Date.now() }, reply: "" };
  exchange = current;
  draw();
  scrollToEnd();
  try {
    current.answer = await converse(text, space, (more) => { current.reply += more; draw(); });
    current.reply = current.answer.reply;
    say(byId("unsent"), "");
  } catch (error) {
    exchange = null;
    showPicker(box.value ? PERSONAL : space); // what was typed since may not be meant for the same people
    box.value = [text, box.value].filter(Boolean).join("\n");
    say(byId("unsent"), error.message);
  }
  draw();
  await refresh("sent");
}

let sending = Promise.resolve();
byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  const text = box.value;
  if (!text.trim()) return;
  const space = where.value === PERSONAL ? null : where.value; // with no space, a question is asked of all of them
  box.value = "";
  showPicker(PERSONAL); // each message is shared by a choice of its own
  box.focus();
  sending = sending.then(() => send(text, space)).then(announceChange);
});

box.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    byId("composer").requestSubmit();
  }
});

function startWith(text) {
  box.value = text;
  box.focus();
}

for (const example of document.querySelectorAll(".example")) example.addEventListener("click", () => startWith(example.textContent));
if (location.hash === "#remind") startWith(t("remind_me"));
else if (matchMedia("(pointer: fine)").matches) box.focus(); // on a phone the keyboard would cover the timeline

const refresh = keepFresh(2, load, show);
startShell(({ health }) => {
  byId("downloading").hidden = health.models !== "downloading";
  byId("trouble").hidden = !health.parts.some((part) => part.state === "failed");
});
