import { change, get, keepFresh } from "./api.js";
import { button, byId, channelName, element, language, patch, t, toast } from "./dom.js";
import { startShell } from "./shell.js";

function row({ id, text, when, channel }) {
  const remove = button("button", t("remove"), async () => {
    if (!remove.classList.contains("danger")) { // the first click only asks
      remove.classList.add("danger");
      remove.textContent = t("remove_for_good");
      return;
    }
    await change("DELETE", `reminders/${id}`);
    toast(t("removed"));
  });
  remove.addEventListener("blur", () => Object.assign(remove, { className: "", textContent: t("remove") }));
  return element("li",
    element("div.fact", element("span.words", text), element("span.labels", `${when} · ${channelName(channel)}`)),
    remove);
}

keepFresh(10, () => get("reminders", { language }), ({ reminders }) => {
  patch(byId("reminders"), reminders, row);
  byId("nothing").hidden = reminders.length > 0;
});
startShell();
