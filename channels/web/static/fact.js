// A fact as a row in a list, and the dialog that tells its story and changes it.

import { change, get } from "./api.js";
import { button, byId, channelName, day, element, icon, language, moment, t, tagName, toast } from "./dom.js";
import { audience, authorLabel, isShared, mayWrite, PERSONAL, sharedSpace, spaceLabel, writableSpaces } from "./household.js";

const RULE_STATES = ["draft", "confirmed", "archived", "disputed"]; // tags that the Rules page sets
const dialog = byId("fact");
dialog.addEventListener("mousedown", ({ target }) => target === dialog && !dialog.querySelector("form") && dialog.close());
dialog.addEventListener("close", () => {
  dialog.replaceChildren();
  // The row that opened it may have been drawn again since.
  if (document.activeElement === document.body || document.activeElement === dialog) {
    (document.querySelector(`main [data-fact="${dialog.dataset.showing}"]`) ?? byId("main")).focus();
  }
});

export function opener(name, fact, ...content) {
  const node = button(name, content, () => openFact(fact.id));
  node.dataset.fact = fact.id;
  return node;
}

export const factRow = (fact, ...extras) => element("li", opener("button.fact", fact, words(fact), labels(fact)), ...extras);

export const entryRow = (fact, work) => element("li", button("button.fact", [words(fact), labels(fact)], work));

// Each cause is set in under what it led to.
export const storyLines = (story) => story.split("\n").map((line) => {
  const node = element("p.words", line.trim());
  node.style.marginInlineStart = `${line.search(/\S|$/) / 2}rem`;
  return node;
});

const words = (fact) => Object.assign(element("span.words", fact.text), { dir: "auto" });

function labels(fact) {
  const channels = [...new Set(fact.sources.map((source) => channelName(source.channel)))];
  return element("span.labels",
    !fact.tags.includes(fact.kind) && t(`kind_${fact.kind}`) && element("span.label", t(`kind_${fact.kind}`)),
    fact.retired && element("span.label.strong", t(`retired_${fact.retired}`)),
    fact.pinned && element("span.label.strong", icon("pin"), t("pinned")),
    fact.private && element("span.label.strong", icon("lock"), t("private")),
    t(`origin_${fact.origin}`) && element("span.label.strong", t(`origin_${fact.origin}`)),
    spaceLabel(fact),
    authorLabel(fact),
    fact.tags.map((tag) => element("span.label", `#${tagName(tag)}`)),
    element("span", [
      ...channels,
      day(fact.said_at),
      ...(fact.expires_at ? [t("until", { day: day(new Date(fact.expires_at) - 1000) })] : []),
    ].join(" · ")));
}

// `focus` is the place of the action that the keyboard was on.
export async function openFact(id, focus = 0) {
  const { fact, reading, history, layers, file, causes, story } = await get("why", { q: id, language });
  const isInGraph = (t(`kind_${fact.kind}`) || causes.length) && (!fact.retired || fact.superseded);
  // An edit keeps where and when the fact was said, and the words of then stay in its history.
  const isReworded = (source) => source.text === fact.text && source.said_at < fact.said_at;
  const close = Object.assign(button("button.icon", icon("close"), () => dialog.close()), { ariaLabel: t("close") });
  dialog.dataset.showing = fact.id;
  dialog.replaceChildren(element("div",
    element("header", element("h2", words(fact)), close),
    labels(fact),
    fact.private && element("p.faint", t("private_help")),
    isShared(fact) && element("p.faint", audience(fact.space)),
    element("div.controls", actions(fact)),
    Object.assign(element("p.problem"), { role: "alert", hidden: true }),
    isInGraph && [
      element("h3", t("why")),
      ...storyLines(story).slice(1),
      Object.assign(element("a", t("see_in_graph")), { href: `/graph#${new URLSearchParams({ id: fact.id })}` }),
    ],
    reading && [element("h3", t("reading")), readingRows(reading, fact)],
    element("h3", t("sources")),
    listOr(fact.mine ? "no_sources" : "sources_are_theirs", fact.sources.map((source) => element("li",
      isReworded(source) ? element("span.faint", t("other_words")) : element("q", source.text),
      element("small", `${channelName(source.channel)} · ${moment(source.said_at)}`)))),
    element("h3", t("history")),
    listOr("no_versions", history.map((version) => factRow(version))),
    element("h3", t("held_by")),
    element("ul.holders", Object.entries(layers).map(([name, state]) => element("li",
      element(`span.state.${state}`, t(`part_${name}`)), element("small", t(`holds_${state}`))))),
    file && element("small.path", file),
    element("small.path", `id ${fact.id}`)));
  if (!dialog.open) dialog.showModal();
  (dialog.querySelectorAll(".controls button")[focus] ?? close).focus();
  return fact;
}

function readingRows(reading, { retired, mine, by }) {
  const said = (name) => reading[name].join(", ");
  const rows = {
    subjects: said("subjects") || (mine ? t("reading_you") : by),
    ...Object.fromEntries(["labels", "values", "old_values", "qualifiers", "periods"].map((name) => [name, said(name)])),
    holds_from: day(reading.holds_from),
    holds_until: reading.holds_until ? day(new Date(reading.holds_until) - 1000) : !retired && t("reading_no_end"),
  };
  return element("dl.reading", Object.entries(rows).flatMap(([name, value]) => (
    value ? [element("dt.faint", t(`reading_${name}`)), element("dd", value)] : [])));
}

const listOr = (phrase, items) => (items.length ? element("ul.story", items) : element("p.faint", t(phrase)));

function actions(fact) {
  if (!mayWrite(fact.space)) return element("p.faint", t("read_only"));
  const sending = (label, method, route, body) => button("button", label, async (node) => {
    const place = [...node.parentNode.children].indexOf(node);
    await openFact((await change(method, route, body)).fact.id, label === t("accept") ? 0 : place);
  });
  const setting = (label, body) => sending(label, "PATCH", `facts/${fact.id}`, { ...body, seen: { text: fact.text } });
  // It is read again first, so that the owner confirms against the present wording.
  const forget = button("button.danger", t("forget"), async () => showInstead(forgetting(await openFact(fact.id))));
  if (fact.retired) return element("div.actions", sending(t("restore"), "POST", `facts/${fact.id}/restore`), forget);
  return element("div.actions",
    button("button", t("edit"), () => showInstead(editor(fact))),
    setting(t(fact.pinned ? "unpin" : "pin"), { pinned: !fact.pinned }),
    (fact.private || !isShared(fact)) && setting(t(fact.private ? "make_shared" : "make_private"), { private: !fact.private }),
    mayShare(fact) && button("button", t("share_fact"), () => showInstead(sharing(fact))),
    fact.mine && isShared(fact) && button("button", t("stop_sharing"), () => showInstead(unsharing(fact))),
    t(`origin_${fact.origin}`) && setting(t("accept"), { accept: true }),
    forget);
}

function showInstead(controls) {
  dialog.querySelector(".controls").replaceChildren(controls);
  controls.querySelector("textarea, button").focus();
}

const cancel = (fact) => button("button", t("cancel"), () => openFact(fact.id).catch(() => showInstead(actions(fact))));

const mayShare = (fact) => fact.mine && fact.shareable && !fact.private && !sharedSpace(fact.space) && writableSpaces().length > 0;

const moving = (label, fact, space) => button("button.primary", label, async () => {
  await openFact((await change("PATCH", `facts/${fact.id}`, { space })).fact.id);
});

function sharing(fact) {
  const choice = (space) => element("div.choice", moving(t("share_in", { space }), fact, space), element("small", audience(space)));
  return element("div", writableSpaces().map(choice), element("div.actions", cancel(fact)));
}

function unsharing(fact) {
  return element("div", element("p", t("stop_sharing_help")), element("div.actions", cancel(fact), moving(t("stop_sharing"), fact, PERSONAL)));
}

function forgetting(fact) {
  const forEveryone = sharedSpace(fact.space) && fact.shareable && element("b", `${t("forget_shared_warning", fact)} `);
  return element("div", element("p", forEveryone, t("forget_warning")), element("div.actions",
    cancel(fact),
    button("button.danger.primary", t("forget_for_good"), async () => {
      const forgotten = await change("DELETE", `facts/${fact.id}`);
      dialog.close();
      sayForgotten(forgotten);
    })));
}

export function sayForgotten({ facts, mentions }) {
  const named = (items) => ({ text: items.slice(0, 3).map((each) => `"${each.text}"`).join("; ") + (items.length > 3 ? "…" : ".") });
  toast([t("forgotten", named(facts)), mentions.length && t("still_mentioned", named(mentions))].filter(Boolean).join(" "));
}

// Only what differs from `seen` is saved, so changes made elsewhere since the sheet opened are kept.
function editor(fact) {
  const seen = { text: fact.text, tags: fact.tags.filter((tag) => fact.kind !== "rule" || !RULE_STATES.includes(tag)) };
  const text = Object.assign(element("textarea"), { value: fact.text, rows: 2, dir: "auto" });
  const tags = Object.assign(element("input"), { value: seen.tags.map(tagName).join(", ") });
  const stored = new Map(fact.tags.map((tag) => [tagName(tag), tag]));
  const save = button("button.primary", t("save"), async () => {
    const named = tags.value.split(",").map((tag) => tag.trim()).filter(Boolean).map((tag) => stored.get(tag) ?? tag);
    try {
      await openFact((await change("PATCH", `facts/${fact.id}`, { text: text.value, tags: named, channel: "web", seen })).fact.id);
    } catch (error) {
      if (error.code !== "edit_conflict") throw error;
      const story = await get("why", { q: fact.id, language });
      seen.text = (story.fact.retired ? story.history[0] : story.fact).text;
      dialog.querySelector("h2").replaceChildren(words(seen));
      toast(t("edited_elsewhere", seen));
    }
  });
  const form = element("form", element("label", t("wording"), text), element("label", t("tags"), tags),
    element("div.actions", save, cancel(fact)));
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.target.type === "button") return;
    event.preventDefault();
    save.click();
  });
  return form;
}
