// Takes the code from an invitation link, which is spent only by pressing the button. Then shows the token, once.

import { timezone } from "./api.js";
import { byId, copy } from "./dom.js";

const form = byId("join");

function takeCode() {
  const code = new URLSearchParams(location.hash.slice(1)).get("invite");
  if (code) form.invite.value = code;
}

if (form) {
  form.timezone.value = timezone;
  // A second tap would find the invitation used, and the token from the first would never be shown.
  form.addEventListener("submit", () => { form.querySelector("button").disabled = true; });
  addEventListener("hashchange", takeCode);
  takeCode();
} else {
  history.replaceState(null, "", "/"); // so that reloading or going back does not send the form again
  byId("copy").addEventListener("click", () => copy(byId("token")));
}
