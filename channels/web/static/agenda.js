// The coming days, the reminders, the morning summary and the calendar feed.

import { change, get, keepFresh, timezone } from "./api.js";
import { button, byId, channelName, confirming, copy, element, icon, language, onSubmit, onWallClock, patch, say, t, toast } from "./dom.js";
import { openFact } from "./fact.js";
import { audience, authorLabel, isShared, mayWrite, otherMember, PERSONAL, spaceLabel, spacePicker } from "./household.js";
import { startShell } from "./shell.js";

const MOST_DAYS = 366;
const [dialog, form, summaryForm] = [byId("event"), byId("event_form"), byId("summary")];
const showPicker = spacePicker(byId("where"));
let days = 14;
let today = "";
let edited = null; // the event in the dialog, unless it is a new one

// The server gives times on the owner's clock, which may not be this device's.
const dayOf = (at) => at.slice(0, 10);
const hourOf = (at) => at.slice(11, 16);
const dayName = onWallClock({ weekday: "long", day: "numeric", month: "long" });
const shortDay = onWallClock({ day: "numeric", month: "short" });
const hour = onWallClock({ timeStyle: "short" });

function eventRow(event) {
  const { fact, start, end, all_day: isAllDay } = event;
  const until = end && [dayOf(end) !== dayOf(start) && shortDay(end), !isAllDay && hour(end)].filter(Boolean).join(", ");
  const labels = element("span.labels",
    until && element("span", `→ ${until}`),
    event.repeats && element("span.label", t("repeats")),
    fact.private && element("span.label.strong", icon("lock"), t("private")),
    t(`origin_${fact.origin}`) && element("span.label", t(`origin_${fact.origin}`)),
    spaceLabel(fact),
    authorLabel(fact));
  const when = element("span.hour", isAllDay || dayOf(start) < today ? t("all_day") : hour(start));
  const title = Object.assign(element("span.words", event.title), { dir: "auto" });
  const canMove = ["event", "routine"].includes(event.sort) && mayWrite(fact.space);
  return element("li", button("button.fact", [when, title, labels], () => (canMove ? openEvent(event) : openFact(fact.id))));
}

function showEvents({ events, start }) {
  today = start;
  const byDay = Map.groupBy(events, (event) => (dayOf(event.start) < today ? today : dayOf(event.start)));
  patch(byId("days"), [...byDay].map(([day, each]) => ({ day, each, today })), ({ day, each }) => element("div",
    element("h2", day === today ? `${t("today")} · ${dayName(day)}` : dayName(day)),
    element("ul.card.rows", each.map(eventRow))));
  say(byId("no_events"), events.length ? "" : t("no_events", { count: days }));
  byId("more").hidden = days === MOST_DAYS;
}

function openEvent(event = null) {
  edited = event;
  const [start, end] = [event?.start ?? today, event?.end ?? ""];
  form.reset();
  showPicker(PERSONAL);
  byId("new_only").hidden = Boolean(event);
  say(byId("audience"), event && isShared(event.fact) ? audience(event.fact.space) : "");
  const values = { words: event?.title ?? "", day: dayOf(start), time: hourOf(start), end_time: hourOf(end) };
  if (end && dayOf(end) !== dayOf(start)) values.last_day = dayOf(end);
  for (const [name, value] of Object.entries(values)) form[name].value = value;
  [byId("repeat").hidden, byId("scope").hidden] = [Boolean(event), !event?.repeats];
  byId("event_heading").textContent = event ? t("edit_event") : t("new_event");
  byId("event_actions").replaceChildren(...(event ? [
    confirming("cancel_event", cancelEvent),
    button("button", t("event_details"), async () => { dialog.close(); await openFact(event.id); }),
  ] : []));
  say(form.querySelector(".problem"), "");
  dialog.showModal();
  if (!event) form.words.focus();
}

const chosenDay = () => (edited.repeats && form.scope.value === "day" ? dayOf(edited.start) : null);

async function cancelEvent() {
  await change("DELETE", chosenDay() ? `agenda/${edited.id}/days/${chosenDay()}` : `agenda/${edited.id}`);
  dialog.close();
  toast(t("event_cancelled"));
}

// An end that the owner left alone is not sent, so that a moved event keeps its length.
async function saveEvent() {
  const { words, day, time, last_day: lastDay, end_time: endTime, repeat, space } = Object.fromEntries(new FormData(form));
  const start = time ? `${day}T${time}` : day;
  const end = time ? (endTime || lastDay) && `${lastDay || day}T${endTime || time}` : lastDay;
  const old = edited?.end ?? "";
  const isSameEnd = old && endTime === hourOf(old) && lastDay === (dayOf(old) === dayOf(edited.start) ? "" : dayOf(old));
  if (end && !isSameEnd && end < start) throw new Error(t("ends_too_soon"));
  if (edited) await change("PATCH", `agenda/${edited.id}`, { title: words, start, end: isSameEnd ? null : end || start, day: chosenDay() });
  else await change("POST", "agenda", { title: words, start, end: end || null, repeat: repeat || null, space });
  dialog.close();
  toast(t("event_saved", { day: dayName(day) }));
}

function reminderRow({ id, text, when, channel, by, to }) {
  const remove = confirming("remove", async () => {
    await change("DELETE", `reminders/${id}`);
    toast(t("removed"));
  });
  return element("li",
    element("div.fact", element("span.words", text), element("span.labels", `${when} · ${otherMember({ by, to }) || channelName(channel)}`)),
    remove);
}

function showReminders({ reminders, timezone_note: note }) {
  say(byId("zone"), note);
  patch(byId("coming"), reminders, reminderRow);
  byId("no_reminders").hidden = reminders.length > 0;
}

function showSummary({ summary }) {
  const values = summary && { time: hour(`${today}T${summary.time}`), channel: channelName(summary.channel) };
  say(byId("summary_state"), summary ? t("summary_is_on", values) : t("summary_is_off"));
  say(byId("summary_on"), summary ? t("change_time") : t("start_summary"));
  if (summary && summaryForm.time.defaultValue !== summary.time) summaryForm.time.value = summaryForm.time.defaultValue = summary.time;
  patch(byId("summary_off"), summary ? ["off"] : [], () => button("button", t("turn_off"), () => change("DELETE", "summary")));
}

const feedButtons = {
  on: () => button("button", t("create_feed"), () => change("POST", "feed")),
  copy: () => button("button", t("copy"), () => copy(byId("feed_url"))),
  replace: () => confirming("replace_feed", () => change("POST", "feed").then(() => document.activeElement.blur())),
  off: () => confirming("stop_feed", () => change("DELETE", "feed")),
};

function showFeed({ url, is_public: isPublic }) {
  Object.assign(byId("feed_url"), { value: url ?? "", hidden: !url });
  byId("feed_is_local").hidden = !url || isPublic;
  patch(byId("feed_actions"), url ? ["copy", "replace", "off"] : ["on"], (name) => feedButtons[name]());
}

onSubmit(form, saveEvent);
onSubmit(summaryForm, () => change("PUT", "summary", { time: summaryForm.time.value, language }));
byId("add").addEventListener("click", () => openEvent());
byId("close").addEventListener("click", () => dialog.close());
byId("more").addEventListener("click", () => {
  days = Math.min(days * 3, MOST_DAYS);
  refresh();
});

let isFirst = true;
const load = () => Promise.all([get("agenda", { days }), get("reminders", { language, timezone }), get("summary"), get("feed")]);
const refresh = keepFresh(15, load, (loaded) => {
  [showEvents, showReminders, showSummary, showFeed].forEach((show, place) => show(loaded[place]));
  if (isFirst && location.hash === "#reminders") byId("reminders").scrollIntoView();
  isFirst = false;
});
startShell();
