// The members, and the details, logins and data of the one who is logged in.

import { change, get, keepFresh, request } from "./api.js";
import { button, byId, confirming, day, element, onSubmit, option, patch, remember, say, t, toast } from "./dom.js";
import { isOwner, me } from "./household.js";
import { advising, ask, copyable, field, sheet, showSheet } from "./sheet.js";
import { startShell } from "./shell.js";
import { showSpaces } from "./spaces.js";

const UNNAMED_OWNER = "Owner";
const details = byId("details");
let own = null; // the member's details, as last saved

const checked = (sending) => sending.catch(advising(t("invalid_member")));
const isLocal = (link) => ["localhost", "127.0.0.1", "[::1]"].includes(new URL(link).hostname);
const localNote = (link) => isLocal(link) && element("p.faint", t("link_is_local"));

function showInvitation({ name, link, invite }) {
  showSheet(t("invitation_for", { name }),
    element("p", t("invitation_help", { name })),
    copyable(t("link"), link),
    copyable(t("invitation_code"), invite),
    element("p.faint.words", t("code_help", { address: link.split("#")[0] })),
    localNote(link));
  if (!me) sheet.addEventListener("close", () => location.reload()); // the rest of the page is only for a household
}

async function invite() {
  const isUnnamed = (await get("me")).name === UNNAMED_OWNER;
  ask(t("invite_someone"), [
    isUnnamed && field(t("your_name_first"), { name: "own_name", maxLength: 40, required: true }),
    field(t("their_name"), { name: "name", maxLength: 40, required: true }),
    field(t("their_phone"), { name: "phone", type: "tel", placeholder: "+34 600 123 456" }),
    field(t("their_mail"), { name: "email", type: "email" }),
  ], {
    action: t("create_invitation"),
    async work({ own_name: name, ...invited }) {
      if (name) await checked(change("PATCH", "me", { name }));
      showInvitation(await checked(change("POST", "members", invited)));
    },
  });
}

function remove({ id, name, state }) {
  ask(t("remove_member", { name }), element("p", t(state === "invited" ? "remove_invited_help" : "remove_member_help", { name })), {
    action: t("remove"),
    isDangerous: true,
    work: () => change("DELETE", `members/${id}`),
  });
}

function memberRow(member) {
  const { id, name, owner, state, phone, email } = member;
  const labels = element("span.labels",
    id === me.id && element("span.label", t("speaker_owner")),
    owner && element("span.label", t("is_owner")),
    state === "invited" && element("span.label.strong", t("is_invited")),
    element("span", [phone, email].filter(Boolean).join(" · ")));
  const naming = (node) => Object.assign(node, { ariaLabel: `${node.textContent}: ${name}` });
  return element("li", element("div.fact", element("b.words", name), labels), isOwner && !owner && element("div.actions",
    state === "invited" && naming(button("button", t("renew_invitation"), async () => showInvitation(await change("POST", `members/${id}/invite`)))),
    naming(button("button", t("remove"), () => remove(member)))));
}

const removedRow = ({ id, name, erase_at: until }) => element("li", element("div.fact",
  element("b.words", name),
  element("span.faint", t("kept_until", { day: day(until) })),
  element("code.long", `RECUERDA_HOME=HOME/members/${id} recuerda export FILE`)));

// The form is filled in once, so that a refresh does not disturb typing.
function showDetails(member) {
  if (own) return;
  own = member;
  const zones = new Set([member.timezone, ...Intl.supportedValuesOf("timeZone")]);
  details.timezone.append(...[...zones].sort().map((zone) => option(zone, zone.replaceAll("_", " "))));
  for (const input of details.querySelectorAll("[name]")) input.value = member[input.name] ?? "";
}

// Only what was changed is sent: a zone that is given here no longer follows the browser.
async function saveDetails() {
  const changed = Object.fromEntries([...new FormData(details)].filter(([name, value]) => value !== (own[name] ?? "")));
  const problem = details.querySelector(".problem");
  try {
    own = await checked(change("PATCH", "me", changed));
  } catch (error) {
    return say(problem, error.message);
  }
  say(problem, "");
  if ("language" in changed) remember("language", "");
  if ("language" in changed || "name" in changed) location.reload();
  else toast(t("details_saved"));
}

async function showLoginLink() {
  const { link, public_link: publicLink } = await change("POST", "login");
  showSheet(t("login_link"), element("p", t("login_link_help")), copyable(t("link"), publicLink ?? link), localNote(publicLink ?? link));
}

async function showNewToken() {
  const { token } = await change("POST", "me/token");
  showSheet(t("your_new_token"), element("p", t("new_token_help")), copyable(t("token"), token));
}

function leave() {
  const isSame = (one, other) => one.trim().localeCompare(other, undefined, { sensitivity: "base" }) === 0;
  ask(t("leave"), [
    element("p", t("leave_help")),
    Object.assign(element("a.button", t("download_export_first")), { href: "/api/export", download: "" }),
    field(t("type_your_name", me), { name: "name", required: true }),
  ], {
    action: t("leave_for_good"),
    isDangerous: true,
    async work({ name }) {
      if (!isSame(name, me.name)) throw new Error(t("type_your_name", me));
      await request("DELETE", "me");
      location.replace("/login?left");
    },
  });
}

byId("invite")?.addEventListener("click", () => invite().catch((error) => toast(error.message)));
byId("leave")?.addEventListener("click", leave);
if (me) {
  onSubmit(details, saveDetails);
  byId("access").append(button("button", t("login_link"), showLoginLink), ...(isOwner ? [] : [confirming("new_token", showNewToken)]));
}

keepFresh(10, () => Promise.all([get("members"), get("members", { removed: true }), get("me")]), ([{ members }, removed, member]) => {
  patch(byId("removed").querySelector("ul"), removed.members, removedRow);
  byId("removed").hidden = !removed.members.length;
  if (!me) return;
  patch(byId("members"), members, memberRow);
  showDetails(member);
  showSpaces();
});
startShell();
