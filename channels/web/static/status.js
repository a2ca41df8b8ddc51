import { announceChange, change, get } from "./api.js";
import { byId, element, language, moment, patch, say, t, toast } from "./dom.js";
import { isOwner, ownersName } from "./household.js";
import { startShell } from "./shell.js";

// A plugin's layer or channel has no phrases, so it is shown by its name, with no description or remedy.
const title = (name) => t(`part_${name}`) || name;
const inEnglish = (name, text) => Object.assign(element(name, text), { lang: "en" }); // as the server words it
const duration = (ms) => `${ms.toLocaleString(language, { maximumFractionDigits: ms < 10 ? 1 : 0 })} ms`;
const figure = (phrase, value) => element("div", element("dt", t(phrase)), element("dd", value));

function remedy({ name, problems }) {
  if (!isOwner) return element("p.remedy", t("tell_the_owner", { name: ownersName }));
  const status = /HTTP (\d+)/.exec(problems.join())?.[1];
  const advice = t(`remedy_${name}_${status}`) || t(`remedy_${name}`);
  return element("div.remedy",
    problems.map((problem) => inEnglish("p.problem", problem)),
    advice && element("p", element("b", `${t("what_to_do")}: `), advice));
}

function figures({ name, latency_ms, backlog, last }) {
  if (name === "backup") return figure("last_backup", last ? moment(last) : t("none_yet"));
  return name !== "folders" && [
    figure("latency", latency_ms === null ? t("not_measured") : duration(latency_ms)),
    figure("backlog", backlog.toLocaleString(language))];
}

const hasFailed = (health, name) => health.parts.some((part) => part.name === name && part.state === "failed");
let tests = []; // the results of "Test everything" that still hold

// A test can find a failure that the server has not run into yet.
function withTest(part) {
  const test = tests.find(({ name, state }) => name === part.name && state === "failed");
  return test && part.state !== "failed" ? { ...part, state: "failed", problems: [test.detail] } : part;
}

function card(part) {
  const { name, state, setup, problems, inUse } = part;
  return element(`li.card.part.is-${state}`,
    element("header", element("h3", title(name)), element(`span.state.${state}`, t(`state_${state}`))),
    t(`about_${name}`) && element("p.faint", t(`about_${name}`)),
    state === "off" ? isOwner && setup && element("p", `${t("turn_on")} `, element("code", setup)) : element("dl", figures(part)),
    inUse && Object.entries(inUse).map(([role, model]) => element("p.words", element("span.faint", `${t(`model_${role}`)}: `), model)),
    problems.length && remedy(part));
}

function result({ name, state, detail, latency_ms }) {
  return element("li", element("div.fact",
    element(`b.state.${state}`, `${title(name)}: ${t(`state_${state}`)}`),
    element("span.labels", inEnglish("span", detail), latency_ms !== null && element("span", duration(latency_ms)))));
}

byId("check")?.addEventListener("click", async ({ target }) => {
  Object.assign(target, { ariaBusy: "true", textContent: t("checking") });
  try {
    const [{ checks }, health] = [await change("POST", "doctor"), await get("health")];
    tests = ["failed", "warning", "ok"].flatMap((state) => checks.filter((check) => check.state === state))
      .map((check) => ({ ...check, hadFailed: hasFailed(health, check.name) }));
    announceChange();
  } catch (error) {
    toast(error.message);
  }
  Object.assign(target, { ariaBusy: null, textContent: t("run_checks") });
});

startShell(({ health }) => {
  const warnings = [...health.warnings, health.stand_in].filter(Boolean);
  // A result is out of date once its part has failed or recovered. The page shows today's warnings by itself.
  tests = tests.filter(({ name, hadFailed }) => hadFailed === hasFailed(health, name) && (name !== "warnings" || health.warnings.length));
  patch(byId("checks").querySelector("ul"), tests, result);
  byId("checks").hidden = !tests.length;
  const parts = health.parts.map(withTest).map((part) => ({
    ...part,
    last: health.backed_up_at,
    ...(part.name === "models" && { inUse: health.models_in_use }),
    ...(part.name === "models" && part.state === "ok" && health.stand_in && { state: "warning" }),
  }));
  for (const list of document.querySelectorAll(".parts")) patch(list, parts.filter((part) => part.group === list.id), card);
  patch(byId("warnings"), warnings, (warning) => element("li.card", warning));
  const failing = new Set([...parts, ...tests].filter((each) => each.state === "failed").map((each) => each.name)).size;
  const doubts = warnings.length + tests.filter(({ name, state }) => state === "warning" && !["warnings", "models"].includes(name)).length;
  const summary = [failing && t("failing", { count: failing }), doubts && t("to_look_at", { count: doubts })];
  say(byId("summary"), summary.filter(Boolean).join(" ") || t("all_well"));
}, 4);
