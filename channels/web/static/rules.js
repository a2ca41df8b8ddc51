import { change, get, keepFresh } from "./api.js";
import { button, byId, day, element, moment, option, patch, say, t, toast } from "./dom.js";
import { factRow } from "./fact.js";
import { audience, mayWrite, PERSONAL, sharedSpace, spaceName, writableSpaces } from "./household.js";
import { startShell } from "./shell.js";

const STATES = ["permanent", "confirmed", "draft", "archived"];
const form = byId("new");

function card(rule) {
  const moving = (state) => button("button", t(`make_${state}`), async () => {
    await change("PATCH", `rules/${rule.id}`, { state, channel: "web" });
    toast(t(`now_${state}`));
  });
  const { activations: count, first_activated: first, last_activated: last, matches, sessions } = rule;
  return element("div.card",
    element("ul.rows", factRow({ ...rule, kind: "fact", tags: [] })),
    element("p.labels",
      rule.disputed && element("span.label.strong", t("disputed")),
      element("span", [
        rule.trigger.length ? t("trigger", { words: rule.trigger.join(", ") }) : t("no_trigger"),
        count ? t("activations", { count, first: day(first), last: day(last) }) : t("no_activations"),
        rule.state === "draft" && rule.origin !== "agent" && t("progress", { matches, sessions }),
      ].filter(Boolean).join(" · "))),
    mayWrite(rule.space) && element("div.actions", STATES.filter((state) => state !== rule.state).map(moving)));
}

const showAudience = () => say(byId("audience"), sharedSpace(form.space.value) ? audience(form.space.value) : "");
form.space.addEventListener("change", showAudience);

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    await change("POST", "rules", { text: form.text.value, space: form.space.value, channel: "web" });
    form.text.value = "";
    if (sharedSpace(form.space.value)) form.space.value = PERSONAL; // each rule is shared by a choice of its own
    showAudience();
    toast(t("now_permanent"));
  } catch (error) {
    toast(error.message);
  }
});

keepFresh(15, () => Promise.all([get("rules"), get("graph", { limit: 1 })]), ([{ rules, digest }, { spaces }]) => {
  for (const state of STATES) {
    const listed = rules.filter((rule) => rule.state === state);
    patch(byId(state).querySelector(".items"), listed, card);
    byId(state).hidden = !listed.length;
  }
  const names = new Set([PERSONAL, ...spaces, ...rules.map((rule) => rule.space), ...writableSpaces()]);
  patch(form.space, [...names].filter(mayWrite), (name) => option(name, name === PERSONAL ? t("all_projects") : spaceName(name)));
  showAudience();
  byId("digest").hidden = !digest;
  say(byId("digest").querySelector(".faint"), digest ? moment(digest.at) : "");
  say(byId("digest").querySelector(".card"), digest?.text ?? "");
  byId("nothing").hidden = rules.length > 0;
});
startShell();
