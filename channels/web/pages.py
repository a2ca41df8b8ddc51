"""The pages a browser sees."""

from flask import Blueprint, redirect, render_template, request, session
from flask.typing import ResponseReturnValue

from channels.web.access import Access


def routes(access: Access) -> Blueprint:
    pages = Blueprint("pages", __name__)

    @pages.get("/")
    def chat() -> ResponseReturnValue:
        return render_template("chat.html", csrf=session.get("csrf", ""))

    @pages.route("/login", methods=["GET", "POST"])
    def login() -> ResponseReturnValue:
        token, key = request.form.get("token", "").strip(), request.args.get("key", "")
        if not (token or key):
            return render_template("login.html")
        if access.log_in(token=token, key=key) or (key and "csrf" in session):
            return redirect("/")
        problem = "That is not the token." if token else "That link has expired. Use the token, or restart the server."
        return render_template("login.html", problem=problem), 401

    @pages.post("/logout")
    def logout() -> ResponseReturnValue:
        session.clear()
        return redirect("/login")

    return pages
