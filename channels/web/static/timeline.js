// Draws the messages of every channel, each reply with what it saved and what it used.

import { change } from "./api.js";
import { button, channelName, day, element, t, time, toast } from "./dom.js";
import { opener } from "./fact.js";
import { authorLabel, isShared, mayWrite, sharedMark, sharedSpace, spaceName } from "./household.js";

const MOST_SHOWN = 3;

export function withDays(messages) {
  const names = { [day(Date.now())]: t("today"), [day(new Date().setHours(-12))]: t("yesterday") };
  return messages.flatMap((message, place) => {
    const isNewDay = day(message.at) !== (place && day(messages[place - 1].at));
    return isNewDay ? [{ heading: names[day(message.at)] ?? day(message.at), before: message.id }, message] : [message];
  });
}

export function entry(message) {
  if (message.heading) return element("h2.day", message.heading);
  const { speaker, text, channel, subject, space, at, saved = [], used = [], quoted = [] } = message;
  if (speaker === "other") {
    const summary = element("summary", t("forwarded", { author: message.author ?? t("someone_else") }));
    return element("details.other", summary, words("p", text));
  }
  const isUnasked = message.reminder || message.alert || message.conversation === "digest";
  const caption = speaker === "owner" ? [channelName(channel), subject, sharedSpace(space) && spaceName(space), time(at)] : isUnasked ? [time(at)] : [];
  const placeholder = message.media ? t("attachment") : !subject && t("off_record");
  return element(`article.${speaker}${isUnasked ? ".unasked" : ""}`,
    text ? words("p", text) : placeholder && element("p.unsaved", placeholder),
    receipts("saved", saved, (fact) => element("li", chip(fact), mayWrite(fact.space) && undoOrRedo(fact))),
    receipts("used", used, (fact) => element("li", chip(fact))),
    quoted.map((id) => Object.assign(element("a.source", t("from_archive")), { href: `/archive#${new URLSearchParams({ id })}` })),
    caption.length && element("small", caption.filter(Boolean).join(" · ")));
}

const words = (name, text) => Object.assign(element(name, text), { dir: "auto" });

function receipts(kind, facts, draw) {
  const rest = kind === "used" ? facts.slice(MOST_SHOWN) : [];
  return facts.length && element(`div.receipts.${kind}`,
    element("b", t(kind)),
    element("ul", facts.slice(0, facts.length - rest.length).map(draw)),
    rest.length && element("details", element("summary", t("more_used", { count: rest.length })), element("ul", rest.map(draw))));
}

function chip(fact) {
  const state = fact.retired && element("span.unseen", ` (${t(`retired_${fact.retired}`)})`);
  const labels = isShared(fact) && element("span.labels", !fact.mine && authorLabel(fact), sharedMark(fact.space));
  return opener(fact.retired ? "button.chip.retired" : "button.chip", fact, words("span", fact.text), state, labels);
}

function undoOrRedo(fact) {
  if (fact.retired === "undone") return button("button.link", t("redo"), () => change("POST", `facts/${fact.id}/restore`));
  return !fact.retired && button("button.link", t("undo"), async () => {
    const { restored } = await change("POST", `facts/${fact.id}/undo`);
    toast(restored.length ? t("undid_and_restored", { text: restored.map((each) => each.text).join("; ") }) : t("undid"));
  });
}
