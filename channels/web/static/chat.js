const byId = (id) => document.getElementById(id);
const LAYERS = { sqlite: "SQLite", markdown: "Markdown", supermemory: "Cloud" };
const CHANNELS = { web: "web", sms: "SMS", email: "email", cli: "terminal" };
let shown = "";
let offRecord = null; // the last such exchange, which only this page knows
let sendProblem = "";

// Text only ever goes in as text nodes, never as markup.
function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

async function request(route, body) {
  const headers = { "Content-Type": "application/json", "X-CSRF-Token": byId("csrf").value };
  const response = await fetch(`/api/${route}`, body && { method: "POST", headers, body: JSON.stringify(body) })
    .catch(() => { throw new Error("The server cannot be reached. Is it still running?"); });
  if (response.status === 401) location.assign("/login");
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

const call = async (route) => (await request(route)).json();

async function send(text, onText) {
  const reader = (await request("messages", { text, stream: true })).body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const events = (unread + chunk.value).split("\n\n");
    unread = events.pop();
    for (const [, name, json] of events.map((event) => event.match(/^event: (\w+)\ndata: (.*)$/s))) {
      const data = JSON.parse(json);
      if (name === "error") throw new Error(data.error.message);
      if (name === "done") return data;
      onText(data.text);
    }
  }
  throw new Error("The connection was lost before the reply was complete.");
}

function showNotice(text, isMild = false) {
  Object.assign(byId("notice"), { textContent: text, hidden: !text }).classList.toggle("mild", isMild);
}

function bubble({ speaker, text, channel, at, reminder }) {
  const when = new Date(at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const caption = speaker === "owner" ? `${CHANNELS[channel] ?? channel} · ${when}` : reminder ? when : "";
  const words = element("p", text ? "" : "unsaved", text || "off the record");
  return element("li", reminder ? `${speaker} reminder` : speaker, words, caption && element("small", "", caption));
}

const scrollToEnd = () => { byId("scroller").scrollTop = byId("scroller").scrollHeight; };

// The exchange as it happens. The stored one takes its place afterwards.
function showExchange(text) {
  const reply = element("p", "writing");
  shown = "";
  byId("welcome").hidden = true;
  byId("timeline").append(bubble({ speaker: "owner", text, channel: "web", at: Date.now() }), element("li", "assistant", reply));
  scrollToEnd();
  return (more) => { reply.append(more); scrollToEnd(); };
}

async function showContext() {
  const filled = Object.entries((await call("context")).sections).filter(([, facts]) => facts.length);
  byId("context").hidden = !filled.length;
  byId("sections").replaceChildren(...filled.flatMap(([name, facts]) => [
    element("h3", "", name),
    element("ul", "", ...facts.map((fact) => element("li", "", fact.text))),
  ]));
}

async function showTimeline() {
  const { messages } = await call("messages");
  if (offRecord && messages.at(-2)?.text === "") [messages.at(-2).text, messages.at(-1).text] = offRecord;
  if (byId("send").disabled || JSON.stringify(messages) === shown) return;
  shown = JSON.stringify(messages);
  await showContext();
  byId("welcome").hidden = messages.length > 0;
  byId("timeline").replaceChildren(...messages.map(bubble));
  scrollToEnd();
}

async function showHealth() {
  const { layers, problems, models } = await call("health");
  byId("layers").replaceChildren(...Object.entries(layers).filter(([, state]) => state !== "off").map(
    ([name, state]) => element("li", state, LAYERS[name] + (state === "ok" ? "" : ` ${state}`)),
  ));
  const trouble = sendProblem || problems.join("\n");
  const waiting = models === "downloading" ? "The models are downloading. Until they are ready I match by keywords." : "";
  showNotice(trouble || waiting, !trouble);
}

const refresh = () => Promise.all([showTimeline(), showHealth()]).catch((error) => showNotice(error.message));

byId("composer").addEventListener("submit", async (event) => {
  event.preventDefault();
  const text = byId("text").value;
  if (!text.trim() || byId("send").disabled) return;
  byId("send").disabled = true;
  byId("text").value = "";
  try {
    const answer = await send(text, showExchange(text));
    offRecord = answer.off_record ? [text, answer.reply] : null;
    sendProblem = "";
  } catch (error) {
    byId("text").value = text + byId("text").value;
    sendProblem = error.message;
  }
  byId("send").disabled = false;
  byId("text").focus();
  await refresh();
});

byId("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    byId("composer").requestSubmit();
  }
});

byId("context").addEventListener("toggle", () => showContext().catch((error) => showNotice(error.message)));
refresh();
document.addEventListener("visibilitychange", () => document.hidden || refresh());
setInterval(() => document.hidden || refresh(), 5000);
