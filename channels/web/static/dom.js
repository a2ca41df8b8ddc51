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

// Leaves alone the nodes whose data is unchanged, so that focus, selections and screen readers are not disturbed.
export function patch(parent, items, build) {
  const present = new Map([...parent.children].map((node) => [node.shows, node]));
  const wanted = items.map((item) => {
    const shows = JSON.stringify(item);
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
