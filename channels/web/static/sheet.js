// The dialog in which the People page asks for something, or shows a link or a token.

import { button, byId, copy, element, icon, language, onSubmit, t } from "./dom.js";

export const sheet = byId("sheet");
sheet.addEventListener("close", () => sheet.open || sheet.replaceChildren());

export function showSheet(heading, ...content) {
  const close = Object.assign(button("button.icon", icon("close"), () => sheet.close()), { ariaLabel: t("close") });
  const title = Object.assign(element("h2.words", heading), { id: "sheet_heading" });
  sheet.replaceChildren(element("div", element("header", title, close), ...content));
  if (!sheet.open) sheet.showModal();
  (sheet.querySelector("form input:not([readonly])") ?? close).focus();
}

export const problemLine = () => Object.assign(element("p.problem"), { role: "alert", hidden: true });

// `work` gets the fields' values. The sheet then closes, unless `work` has shown another or returns false.
export function ask(heading, content, { action, work, isDangerous = false }) {
  const submit = element(isDangerous ? "button.primary.danger" : "button.primary", action);
  const form = element("form", content, problemLine(), element("div.actions", submit, button("button", t("cancel"), () => sheet.close())));
  form.autocomplete = "off";
  onSubmit(form, async () => {
    if (await work(Object.fromEntries(new FormData(form))) !== false && form.isConnected) sheet.close();
  });
  showSheet(heading, form);
}

export const field = (label, properties) => element("label", label, Object.assign(element("input"), properties));

export function copyable(label, value) {
  const input = Object.assign(element("input.secret"), { value, readOnly: true });
  const copier = Object.assign(button("button", t("copy"), () => copy(input)), { ariaLabel: `${t("copy")}: ${label}` });
  return element("div.row", element("label", label, input), copier);
}

// The server says in English what is wrong with a value. In another language, `advice` says what would be right.
export const advising = (advice) => (error) => {
  throw error.code === "invalid_input" && language !== "en" ? new Error(advice) : error;
};
