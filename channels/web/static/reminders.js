import { change, get, keepFresh } from "./api.js";
import { byId, channelName, confirming, element, language, patch, t, toast } from "./dom.js";
import { startShell } from "./shell.js";

function row({ id, text, when, channel }) {
  const remove = confirming("remove", async () => {
    await change("DELETE", `reminders/${id}`);
    toast(t("removed"));
  });
  return element("li",
    element("div.fact", element("span.words", text), element("span.labels", `${when} · ${channelName(channel)}`)),
    remove);
}

keepFresh(10, () => get("reminders", { language }), ({ reminders }) => {
  patch(byId("reminders"), reminders, row);
  byId("nothing").hidden = reminders.length > 0;
});
startShell();
