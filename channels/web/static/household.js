// Who is logged in, and the spaces that they share. For a single user there is nobody, and no space is shared.

import { announceChange } from "./api.js";
import { byId, element, icon, language, option, patch, patchAllAnew, t } from "./dom.js";

export const PERSONAL = "personal";
const household = JSON.parse(byId("household").textContent);
export const me = household?.me;
export const ownersName = household?.owner;
export const isOwner = !me || me.owner;
export let sharedSpaces = household?.spaces ?? [];

export function setSharedSpaces(spaces) {
  if (JSON.stringify(spaces) === JSON.stringify(sharedSpaces)) return;
  sharedSpaces = spaces;
  patchAllAnew();
  announceChange();
}

export const sharedSpace = (name) => sharedSpaces.find((space) => space.name === name);
export const mayWrite = (name) => sharedSpace(name)?.may_write ?? true;
export const writableSpaces = () => sharedSpaces.filter((space) => space.may_write).map((space) => space.name);
// A member's own history may be from before the space was shared.
export const isShared = (fact) => Boolean(sharedSpace(fact.space)) && fact.shareable && !(fact.retired && fact.mine);

export const namesOf = (people) => new Intl.ListFormat(language).format(people.map((person) => person.name));

export function audience(name) {
  const { writers = [], readers = [] } = sharedSpace(name) ?? {};
  const others = [...writers, ...readers].filter((person) => person.id !== me.id);
  return others.length ? t("seen_by", { names: namesOf(others), count: others.length }) : t("seen_by_you");
}

export const spaceName = (name) => (sharedSpace(name) ? t("shared_space", { space: name }) : name);
export const sharedMark = (name) => Object.assign(element("span.label.shared", icon("people"), spaceName(name)), { title: audience(name) });

export function spaceLabel(fact) {
  if (isShared(fact)) return sharedMark(fact.space);
  return fact.space !== PERSONAL && element("span.label", `${t("space")}: ${fact.space}`);
}

export function authorLabel(fact) {
  return (!fact.mine || isShared(fact)) && element("span.label.author", fact.mine ? t("said_by_you") : t("said_by", { name: fact.by }));
}

// Says whom a reminder is for, or from, if that is another member.
export function otherMember({ by, to }) {
  return to ? t("reminder_for", { name: to }) : me && by !== me.name && t("reminder_from", { name: by });
}

// Runs a picker from picker.html. Returns a function that brings it up to date, and can choose a space.
export function spacePicker(node) {
  const select = node.querySelector("select");
  function show(chosen = select.value) {
    const names = [PERSONAL, ...writableSpaces()];
    patch(select, names, (name) => option(name, name === PERSONAL ? t("only_me") : spaceName(name)));
    select.value = names.includes(chosen) ? chosen : PERSONAL;
    node.hidden = names.length < 2;
    node.classList.toggle("is-shared", select.value !== PERSONAL);
    const note = select.value === PERSONAL ? "" : audience(select.value);
    if (node.lastElementChild.textContent !== note) node.lastElementChild.textContent = note;
  }
  select.addEventListener("change", () => show());
  document.addEventListener("changed", () => show());
  show(PERSONAL);
  return show;
}

// What a page is showing, such as a search. It is kept in the address's hash, which proxies do not log. With members it is
// kept out of the address, since the next person to log in could read it in the browser's history.
export function keptPlace() {
  return me && history.state?.member === me.id ? history.state.values : Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

export function keepPlace(values, { isNewStep = false } = {}) {
  const address = me ? location.pathname : `#${new URLSearchParams(values)}`;
  history[isNewStep ? "pushState" : "replaceState"](me && { member: me.id, values }, "", address);
}
