// Building the page, in the owner's language.

export const byId = (id) => document.getElementById(id);
export const language = document.documentElement.lang;
const phrases = JSON.parse(byId("phrases").textContent);
const plurals = new Intl.PluralRules(language);

// Empty if there is no such phrase.
export function t(key, values = {}) {
  const phrase = ("count" in values && phrases[`${key}_${plurals.select(values.count)}`]) || phrases[key] || "";
  return phrase.replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString(language));
}

// Stored text has the same markers in every language.
const translated = (text) => text.replace(/\[(forgotten|redacted)\]/g, (_, marker) => t(`marker_${marker}`));

// `name` is a tag and its classes, as in "p.faint". Text only ever goes in as text nodes, never as markup.
export function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.flat().filter(Boolean).map((child) => (typeof child === "string" ? translated(child) : child)));
  return node;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  use.setAttribute("href", `/static/icons.svg#${name}`);
  svg.ariaHidden = "true";
  svg.append(use);
  return svg;
}

// guard.js ignores presses on it while it is busy.
export function button(name, label, work) {
  const node = Object.assign(element(name, label), { type: "button" });
  node.addEventListener("click", async () => {
    node.ariaBusy = "true";
    try {
      await work(node);
    } catch (error) {
      toast(error.message);
    }
    node.ariaBusy = null;
  });
  return node;
}

// The first click only asks.
export function confirming(phrase, work) {
  const node = button("button", t(phrase), () => (node.className
    ? work()
    : Object.assign(node, { className: "danger", textContent: t(`${phrase}_for_good`) })));
  node.addEventListener("blur", () => Object.assign(node, { className: "", textContent: t(phrase) }));
  return node;
}

export const option = (value, label = value) => Object.assign(element("option", label), { value });

export function onSubmit(form, work) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    event.submitter.ariaBusy = "true";
    await work().catch((error) => toast(error.message));
    event.submitter.ariaBusy = null;
  });
}

let generation = 0;
export const patchAllAnew = () => generation++; // for a change that is in no item's own data

// Leaves alone the nodes whose data is unchanged, so that focus, selections and screen readers are not disturbed.
export function patch(parent, items, build) {
  const present = new Map([...parent.children].map((node) => [node.shows, node]));
  const wanted = items.map((item) => {
    const shows = JSON.stringify([generation, item]);
    return present.get(shows) ?? Object.assign(build(item), { shows });
  });
  const focused = [...parent.children].findIndex((node) => node.contains(document.activeElement));
  const kept = new Set(wanted);
  for (const node of [...parent.children]) if (!kept.has(node)) node.remove();
  wanted.forEach((node, place) => parent.children[place] === node || parent.insertBefore(node, parent.children[place]));
  if (focused >= 0 && !parent.contains(document.activeElement)) {
    ((wanted[focused] ?? wanted.at(-1))?.querySelector("button") ?? byId("main")).focus({ preventScroll: true });
  }
}

export function say(node, text) {
  if (node.textContent !== text) node.textContent = text;
  node.hidden = !text;
}

let fading;
export function toast(text) {
  const dialogs = document.querySelector("dialog[open] .problem");
  if (dialogs) return say(dialogs, text); // a modal dialog would cover the toast
  byId("toast").textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => { byId("toast").textContent = ""; }, 5000);
}

// The Clipboard API needs HTTPS, which a gateway on a home network may not have.
export async function copy(input) {
  input.select();
  const isCopied = await navigator.clipboard?.writeText(input.value).then(() => true, () => false) || document.execCommand("copy");
  if (!isCopied) return;
  const label = input.closest("dialog") && input.closest(".row").querySelector("button"); // a dialog would cover the toast
  if (label) label.textContent = t("copied");
  else toast(t("copied"));
}

export const remember = (name, value) => { document.cookie = `${name}=${value}; max-age=31536000; path=/; samesite=lax`; };

// The back button must not show a page from a login that has ended.
addEventListener("pagehide", ({ persisted }) => persisted && document.body.replaceChildren());
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

const locale = navigator.languages.find((each) => each.startsWith(language)) ?? language;
const format = (options) => {
  const formatter = new Intl.DateTimeFormat(locale, options);
  return (at) => formatter.format(new Date(at));
};
export const day = format({ dateStyle: "medium" });
export const time = format({ timeStyle: "short" });
export const moment = format({ dateStyle: "medium", timeStyle: "short" });
// For an ISO date or time that is to be shown as it is written, whatever its offset and this device's zone.
export function onWallClock(options) {
  const shown = format({ ...options, timeZone: "UTC" });
  return (at) => shown(`${at.slice(0, 10)}T${at.slice(11, 16) || "00:00"}Z`);
}

export const channelName = (channel) => t(`channel_${channel}`) || channel;
export const tagName = (tag) => t(`tag_${tag}`) || tag;
