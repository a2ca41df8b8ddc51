// Talking to the server.

import { byId, language, say, t } from "./dom.js";

// The server's own message is the most precise, but it is in English.
const wording = (code) => t(`error_${code}`) || (language !== "en" && t(`server_error_${code}`));
const explained = ({ code, message }) => Object.assign(new Error(wording(code) || message), { code });

export const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone ?? "";

export async function request(method, route, body) {
  const headers = { "Content-Type": "application/json", "X-CSRF-Token": byId("csrf").value };
  const response = await fetch(`/api/${route}`, { method, headers, body: body && JSON.stringify(body) })
    .catch(() => { throw explained({ code: "offline" }); });
  if (response.status === 401) location.replace("/login");
  if (response.ok) return response;
  // A proxy in front answers in HTML when the server is down.
  const { error = { code: "offline" } } = await response.json().catch(() => ({}));
  if (error.code === "forbidden" && method === "GET") location.replace(location.pathname); // there has been another login
  throw explained(error);
}

export const get = async (route, query = {}) => (await request("GET", `${route}?${new URLSearchParams(query)}`)).json();

// Whatever is on the page is then brought up to date.
export async function change(method, route, body = {}) {
  try {
    return await (await request(method, route, body)).json();
  } finally {
    announceChange();
  }
}

export const announceChange = () => document.dispatchEvent(new Event("changed"));

export async function converse(text, space, onText) {
  const response = await request("POST", "messages", { text, space, timezone, stream: true });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const next = () => reader.read().catch(() => ({ done: true }));
  let unread = "";
  for (let chunk = await next(); !chunk.done; chunk = await next()) {
    const events = (unread + chunk.value).split("\n\n");
    unread = events.pop();
    for (const [, name, json] of events.map((event) => event.match(/^event: (\w+)\ndata: (.*)$/s))) {
      const data = JSON.parse(json);
      if (name === "error") throw explained(data.error);
      if (name === "done") return data;
      onText(data.text);
    }
  }
  throw explained({ code: "cut_off" });
}

// Fetches and shows now, after each change, and every so often while the page is in view. A late answer is dropped.
export function keepFresh(seconds, load, show) {
  let latest = 0;
  let underWay = 0;
  async function refresh(cause) {
    const turn = ++latest;
    underWay++;
    try {
      const loaded = await load(cause);
      if (turn === latest) show(loaded);
      say(byId("problem"), "");
    } catch (error) {
      say(byId("problem"), error.message);
    }
    underWay--;
  }
  document.addEventListener("changed", () => refresh("change"));
  document.addEventListener("visibilitychange", () => document.hidden || refresh("change"));
  setInterval(() => document.hidden || underWay || refresh(), seconds * 1000);
  refresh();
  return refresh;
}
