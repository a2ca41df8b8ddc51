import { change } from "./api.js";
import { button, byId, confirming, element, patch, t, toast } from "./dom.js";
import { factRow, sayForgotten } from "./fact.js";
import { isShared, mayWrite } from "./household.js";
import { startShell } from "./shell.js";

const settling = (phrase, method, route, body) => button("button", t(phrase), async () => {
  await change(method, route, body);
  toast(t("settled"));
});

function conflict({ id, newer, older }) {
  const side = (phrase, fact) => {
    const row = factRow(fact);
    row.prepend(element("b.side", t(phrase)));
    return row;
  };
  return element("div.card",
    element("ul.rows.pair", side("newer", newer), side("older", older)),
    element("div.actions", mayWrite(newer.space)
      ? ["newer", "older", "both"].map((keep) => settling(`keep_${keep}`, "POST", `conflicts/${id}`, { keep }))
      : element("p.faint", t("read_only"))));
}

function removal(facts) {
  const verdict = (phrase, keep) => settling(phrase, "POST", "review", { keep, ids: facts.map((fact) => fact.id) });
  return element("div.card",
    element("ul.rows.scrolling", facts.map((fact) => factRow(fact))),
    element("div.actions", verdict("keep_held", true), verdict("remove_held", false)));
}

const unaccepted = (fact) => element("div.card",
  element("ul.rows", factRow(fact)),
  element("div.actions",
    settling("accept", "PATCH", `facts/${fact.id}`, { accept: true }),
    settling("decline", "POST", `facts/${fact.id}/decline`)));

const proposal = ({ fact, agent, reason }) => element("div.card",
  element("ul.rows", factRow(fact)),
  element("p.fact.faint.words", reason ? t("asked_because", { agent, reason }) : t("asked_by", { agent })),
  element("div.actions",
    settling("keep_it", "DELETE", `proposals/${fact.id}`),
    mayWrite(fact.space) && confirming(isShared(fact) ? "forget_shared" : "forget", async () => sayForgotten(await change("DELETE", `facts/${fact.id}`)))));

startShell(({ review }) => {
  const sections = [
    ["conflicts", review.conflicts, conflict],
    ["proposals", review.proposals, proposal],
    ["held", review.held.length ? [review.held] : [], removal],
    ["unaccepted", review.unaccepted, unaccepted],
  ];
  for (const [name, items, draw] of sections) {
    patch(byId(name).querySelector(".items"), items, draw);
    byId(name).hidden = !items.length;
  }
  byId("nothing").hidden = sections.some(([, items]) => items.length);
});
