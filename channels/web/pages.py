"""The pages a browser sees. Their scripts fill them in from the API."""

from flask import Blueprint, redirect, render_template, request, session
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import TooManyRequests

from channels.web.access import Access, is_missing_page
from gateway.base.translator import LANGUAGES, language_names, page_phrases


def routes(access: Access) -> Blueprint:
    pages = Blueprint("pages", __name__)

    @pages.app_context_processor
    def preferences() -> dict[str, object]:
        asked = [request.cookies.get("language"), *(tag[:2].lower() for tag, _ in request.accept_languages), "en"]
        language = next(each for each in asked if each in LANGUAGES)
        return {
            "language": language,
            "theme": theme if (theme := request.cookies.get("theme")) in ("light", "dark") else "auto",
            "language_names": language_names(),
            "t": page_phrases(language),
            "token_file": access.token_file(),
            "csrf": session.get("csrf", ""),
        }

    @pages.before_app_request
    def show_missing() -> ResponseReturnValue | None:
        return (render_template("not_found.html"), 404) if is_missing_page() else None

    @pages.get("/", defaults={"page": "chat"})
    @pages.get("/<any(lists, memory, archive, review, agenda, graph, rules, agents, status):page>")
    def show(page: str) -> ResponseReturnValue:
        return render_template(f"{page}.html", page=page)

    @pages.get("/reminders")
    def reminders() -> ResponseReturnValue:
        return redirect("/agenda#reminders")

    @pages.route("/login", methods=["GET", "POST"])
    def login() -> ResponseReturnValue:
        token, key = request.form.get("token", "").strip(), request.form.get("key", "")
        if not (token or key):
            return render_template("login.html")
        try:
            if access.log_in(token=token, key=key):
                return redirect("/")
        except TooManyRequests:
            return render_template("login.html", problem="too_many_logins"), 429
        return render_template("login.html", problem="old_link" if key else "wrong_token"), 401

    @pages.post("/logout")
    def logout() -> ResponseReturnValue:
        access.log_out()
        return redirect("/login")

    return pages
