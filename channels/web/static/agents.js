import { change, get, keepFresh } from "./api.js";
import { button, byId, confirming, day, element, patch, t, toast } from "./dom.js";
import { startShell } from "./shell.js";

function card({ name, space, personal, since }) {
  const route = `agents/${encodeURIComponent(name)}`;
  const sharing = () => change("PATCH", route, { personal: !personal });
  const sees = personal ? t("sees_all") : space ? t("sees_one", { space }) : t("sees_its_own");
  return element("div.card",
    element("div.fact", element("b.words", name), element("span.labels", `${sees} · ${t("since", { day: day(since) })}`)),
    element("div.actions",
      personal ? button("button", t("unshare"), sharing) : confirming("share", sharing),
      confirming("revoke", async () => {
        await change("DELETE", route);
        toast(t("revoked"));
      })));
}

keepFresh(15, () => get("agents"), ({ agents }) => {
  patch(byId("agents"), agents, card);
  byId("nothing").hidden = agents.length > 0;
});
startShell();
