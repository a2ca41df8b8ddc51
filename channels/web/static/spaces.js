// The shared spaces on the People page: sharing one, changing who is in it, renaming, merging and leaving.

import { change, get } from "./api.js";
import { button, byId, element, option, patch, say, t, toast } from "./dom.js";
import { me, namesOf, PERSONAL, sharedSpace, sharedSpaces } from "./household.js";
import { advising, ask, field } from "./sheet.js";

const ROLE = "role-"; // and a member's id: the name of their field
const ROLES = ["outside", "readers", "writers"];

const routeOf = (space) => `spaces/${encodeURIComponent(space.name)}`;
const checked = (sending) => sending.catch(advising(t("invalid_space")));

async function factsIn(space) {
  const facts = [];
  for (let cursor = ""; cursor !== null;) {
    const page = await get("facts", { space, cursor });
    facts.push(...page.facts);
    cursor = page.next;
  }
  return facts;
}

// A field for a space's name, with a note of how many of the member's facts a space of that name would share.
function nameField(value = "") {
  const label = field(t("space_name"), { name: "name", value, maxLength: 64, required: true, autocapitalize: "none" });
  const [input, note] = [label.lastChild, Object.assign(element("p.card.notice"), { role: "status", hidden: true })];
  const typed = () => input.value.trim().toLowerCase();

  // Returns the facts of that name, or null if the note had not yet said that they would be shared.
  async function count() {
    const name = typed();
    const facts = !name || name === PERSONAL || sharedSpace(name) ? [] : await checked(factsIn(name));
    if (name !== typed()) return null;
    const shared = facts.filter((fact) => fact.shareable && !fact.private).length;
    const [before, warning] = [note.textContent, facts.length ? t("shares_facts", { count: shared, space: name }) : ""];
    say(note, warning);
    return !warning || warning === before ? facts : null;
  }

  let typing;
  count().catch(() => {});
  input.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => count().catch(() => say(note, "")), 200);
  });
  return { nodes: [label, note], typed, count };
}

async function roleFields(space) {
  // A member is not told who is only invited, but may have been handed a space that has such a person.
  const known = [...(await get("members")).members, ...space?.writers ?? [], ...space?.readers ?? []];
  const others = [...new Map(known.map((person) => [person.id, person])).values()].filter(({ id }) => id !== me.id);
  return element("fieldset", element("legend", t("who_is_in")), others.map(({ id, name }) => {
    const select = Object.assign(element("select", ROLES.map((role) => option(role, t(`role_${role}`)))), { name: ROLE + id });
    select.value = ROLES.find((role) => space?.[role]?.some((person) => person.id === id)) ?? "outside";
    return element("label", element("span.words", name), select);
  }));
}

function chosenIn(values) {
  const withRole = (role) => Object.keys(values).filter((key) => key.startsWith(ROLE) && values[key] === role).map((key) => key.slice(ROLE.length));
  return { writers: withRole("writers"), readers: withRole("readers") };
}

async function share() {
  const name = nameField();
  ask(t("new_space"), [...name.nodes, await roleFields()], {
    action: t("share_space"),
    async work(values) {
      const { writers, readers } = chosenIn(values);
      if (sharedSpace(name.typed())) throw new Error(t("space_exists", { space: name.typed() }));
      if (!writers.length && !readers.length) throw new Error(t("choose_someone"));
      return Boolean(await name.count()) && checked(change("POST", "spaces", { name: name.typed(), writers, readers }));
    },
  });
}

async function edit(space) {
  ask(space.name, [await roleFields(space), element("p.faint", t("edit_space_help"))], {
    action: t("save"),
    work: (values) => change("POST", "spaces", { name: space.name, ...chosenIn(values) }),
  });
}

function rename(space, newName = space.name) {
  const name = nameField(newName);
  const help = element("p", t(space.may_write ? "merge_space_help" : "rename_space_help"));
  ask(space.name, [help, ...name.nodes.slice(0, space.may_write ? 2 : 1)], {
    action: t("save"),
    async work() {
      const facts = await name.count();
      const isTaken = (name.typed() !== space.name && sharedSpace(name.typed())) || (!space.may_write && facts?.length !== 0);
      if (isTaken) throw new Error(t("space_exists", { space: name.typed() }));
      return Boolean(facts) && checked(change("PATCH", routeOf(space), { name: name.typed(), merge: facts.length > 0 }));
    },
  });
}

function leave(space, action) {
  ask(space.name, element("p", t(space.creator === me.id ? "close_space_help" : "leave_space_help")), {
    action,
    isDangerous: true,
    work: () => change("DELETE", routeOf(space)),
  });
}

function card(space) {
  const { name, given_name: given, creator, writers, readers } = space;
  const leaving = t(creator === me.id ? "close_space" : "leave_space");
  return element("div.card",
    element("div.fact",
      element("h3.words", name),
      writers.length && element("span.faint.words", t("space_writers", { names: namesOf(writers) })),
      readers.length && element("span.faint.words", t("space_readers", { names: namesOf(readers) }))),
    element("div.actions",
      creator === me.id && button("button", t("edit_space"), () => edit(space)),
      space.may_write && name.startsWith(`${given.slice(0, 40)}-`) && button("button", t("merge_with", { space: given }), () => rename(space, given)),
      button("button", t(space.may_write ? "merge_space" : "rename_space"), () => rename(space)),
      (creator !== me.id || writers.length + readers.length > 1) && button("button", leaving, () => leave(space, leaving))));
}

export function showSpaces() {
  patch(byId("spaces"), sharedSpaces, card);
  byId("no_spaces").hidden = sharedSpaces.length > 0;
}

byId("new_space")?.addEventListener("click", () => share().catch((error) => toast(error.message)));
