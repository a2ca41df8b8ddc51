// What every page has: the preferences, and the badges that say where the owner is needed.

import { change, get, keepFresh, timezone } from "./api.js";
import { byId, element, remember, t } from "./dom.js";
import "./guard.js";
import { isOwner, mayWrite, me, setSharedSpaces } from "./household.js";

byId("language").addEventListener("change", ({ target }) => {
  remember("language", target.value);
  location.reload();
});
byId("theme").addEventListener("change", ({ target }) => {
  remember("theme", target.value);
  document.documentElement.dataset.theme = target.value;
});

// The server uses it unless it knows better. Each page reports an outage by itself.
change("POST", "timezone", { timezone }).catch(() => {});

function badge(page, count) {
  byId(`badge-${page}`).hidden = !count;
  byId(`badge-${page}`).replaceChildren(String(count), element("span.unseen", ` ${t("needs_attention")}`));
}

// `show` is given the health and the review list too, so that a page need not fetch them again.
export function startShell(show = () => {}, seconds = 15) {
  keepFresh(seconds, () => Promise.all([get("health"), get("review"), me && get("spaces")]), ([health, review, shared]) => {
    if (shared) setSharedSpaces(shared.spaces);
    if (!isOwner) Object.assign(health, { warnings: [], stand_in: null }); // only the owner can act on them
    const conflicts = review.conflicts.filter(({ newer }) => mayWrite(newer.space));
    badge("status", health.parts.filter((part) => part.state === "failed").length + health.warnings.length);
    badge("review", conflicts.length + review.proposals.length + review.unaccepted.length + Math.sign(review.held.length));
    show({ health, review });
  });
}
