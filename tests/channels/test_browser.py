"""The web app in real Chromium, against a real server."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.server import eventually
from tests.support import (
    MAIL_SETTINGS,
    SMS_SETTINGS,
    as_environment,
    cloud_settings,
    mail,
    signed_sms,
    texts,
    type_in_chat,
)

WEB = Path(__file__).parents[2] / "channels/web"
PAGES = ("/", "/memory", "/archive#q=aunt", "/review", "/agenda", "/graph", "/rules", "/agents", "/status")
PHONE_SCREEN, DESKTOP_SCREEN = {"width": 320, "height": 640}, {"width": 1280, "height": 800}


@pytest.fixture
def server(start_server, page):
    server = start_server(**as_environment(SMS_SETTINGS | MAIL_SETTINGS))
    page.goto(server.link)
    return server


def press(page, name):
    """Scrolls first, as a person does. The page ignores a press on a button that seems to have just moved."""
    button = page.get_by_role("button", name=name, exact=True).last
    button.hover()
    button.click()


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(40):
        if target.evaluate("node => node === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail("the keyboard cannot reach it")


def test_the_graph_is_explored_rules_are_moved_and_agents_are_answered(server, page):
    failures = []
    page.on("pageerror", lambda error: failures.append(error))
    page.on("console", lambda message: message.type == "error" and failures.append(message.text))
    tried, chose = (
        server.post("facts", text=text, kind=kind, space="shop")["fact"]["id"]
        for kind, text in (("attempt", "Redis lost <b>carts</b>"), ("decision", "Carts live in SQLite"))
    )
    server.post("links", source=tried, relation="led_to", target=chose)
    server.post("agents", name="helper")
    server.post("agent/forget", id=tried, space="shop", reason="it is stale")

    page.goto(f"{server.url}/graph")
    page.get_by_role("button", name="Carts live in SQLite").click()
    expect(page.locator("#told")).to_contain_text('followed from an attempt: "Redis lost <b>carts</b>"')
    box = page.locator("#drawing").bounding_box()
    page.locator("#drawing").click(position={"x": box["width"] / 2 - 160, "y": box["height"] / 2})
    expect(page).to_have_url(re.compile(f"id={tried}"))

    page.get_by_role("link", name="Rules").click()
    page.get_by_label("A rule of your own").fill("Use pnpm, not npm")
    press(page, "Add")
    press(page, "Back to draft")
    expect(page.locator("#draft")).to_contain_text("Use pnpm, not npm")

    page.get_by_role("link", name="Agents").click()
    press(page, "Revoke")
    press(page, "Yes, revoke its token")
    expect(page.get_by_role("heading", name="No agent is connected")).to_be_visible()

    page.goto(f"{server.url}/review")
    expect(page.locator("#proposals")).to_contain_text("it is stale")
    press(page, "Keep it")
    expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()
    assert failures == []


def test_one_timeline_shows_what_each_reply_saved_and_used(server, page):
    expect(page.get_by_role("heading", name="Say it once.")).to_be_visible()
    server.http.post("/sms", **signed_sms("I live in Lisbon", "SM1"))
    server.http.post("/api/mail", content=bytes(mail("Where do I live?")))
    expect(page.locator(".owner small")).to_contain_text(["SMS", "Email"])
    expect(page.locator(".used .chip")).to_have_text(["I live in Lisbon"])

    expect(type_in_chat(page, "I have moved to Porto")).to_contain_text("replaces")
    expect(page.locator(".saved .chip").last).to_have_text("I have moved to Porto")
    press(page, "Undo")

    expect(page.get_by_role("status").last).to_have_text("Taken back. True again: I live in Lisbon")
    assert texts(server.get("facts")["facts"]) == ["I live in Lisbon"]
    press(page, "Redo")
    eventually(lambda: texts(server.get("facts")["facts"]) == ["I have moved to Porto"])


def test_a_fact_is_found_edited_pinned_hidden_and_forgotten(server, page, home):
    server.http.post("/sms", **signed_sms("My daughter is allergic to sesame", "SM1"))
    server.post("facts", text="The deploy runs on Fridays", space="shop", tags=["ops"])
    page.goto(f"{server.url}/memory")
    rows, dialog = page.locator("#facts .words"), page.get_by_role("dialog")
    for name, value in (("Tag", "ops"), ("Space", "shop"), ("Channel", "api")):
        expect(rows).to_have_count(2)
        page.get_by_label(name, exact=True).select_option(value)
        expect(rows).to_have_text(["The deploy runs on Fridays"])
        page.get_by_label(name, exact=True).select_option("")
    page.get_by_role("searchbox").press_sequentially("sesa")
    expect(rows).to_have_text(["My daughter is allergic to sesame"])

    rows.click()
    expect(dialog.locator(".story small").first).to_contain_text("SMS")
    expect(dialog.locator(".holders li")).to_have_text(["SQLiteholds it", "Markdownholds it", "Supermemoryno copy"])
    press(page, "Edit")
    dialog.get_by_label("Wording").fill("My daughter is allergic to sesame and <b>kiwi</b>")
    press(page, "Save")
    expect(dialog.get_by_role("heading", level=2)).to_have_text("My daughter is allergic to sesame and <b>kiwi</b>")
    expect(dialog.locator(".story .words")).to_have_text(["My daughter is allergic to sesame"])
    press(page, "Pin")
    expect(dialog.get_by_role("button", name="Unpin")).to_be_visible()
    press(page, "Make private")
    expect(dialog).to_contain_text("private.md")
    assert "sesame" not in (home / "memory/MEMORY.md").read_text()

    press(page, "Forget")
    press(page, "Forget for good")
    expect(page.get_by_role("heading", name="Nothing matches")).to_be_visible()
    assert server.get("recall", q="sesame allergy", space="personal")["hits"] == []


def test_a_message_is_found_opened_in_its_conversation_and_erased(server, page):
    said = [f"Line {number}" for number in range(10)] + ["The plumber wants <b>300</b> for the pump", "Too much"]
    messages = [{"id": number, "speaker": "Ana", "text": text} for number, text in enumerate(said)]
    server.post("conversations", id="c", messages=messages)
    eventually(lambda: not server.get("health")["pending"])
    page.get_by_role("link", name="Archive").click()

    page.get_by_role("searchbox").fill("cost of the plumbing")
    page.locator("#hits button", has_text=said[10]).click()
    lines = page.get_by_role("dialog").locator(".words")
    expect(lines).to_have_text(said[4:])
    press(page, "Show earlier messages")
    expect(lines).to_have_text(said)

    press(page, "Erase this message")
    press(page, "Erase it for good")
    expect(lines).to_have_text([*said[:10], "[forgotten]", said[11]])
    assert server.get("recall", q="plumber")["hits"] == []


def test_conflicts_reminders_and_everything_else_need_only_the_keyboard(server, page):
    server.post("facts", text="I work at Pellam and Verrow")
    for text in ("I work at Oakhurst now", "Remind me tomorrow at 9 to call the vet"):
        expect(page.get_by_label("Message", exact=True)).to_be_focused()
        page.keyboard.type(f"{text}\n")
    expect(page.locator(".assistant p").last).to_contain_text("call the vet")

    tab_to(page, page.get_by_role("link", name="Review 1 needs attention"))
    page.keyboard.press("Enter")
    expect(page.locator(".pair .words")).to_have_text(["I work at Oakhurst now", "I work at Pellam and Verrow"])
    tab_to(page, older := page.locator(".pair button").last)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Edit")).to_be_focused()
    page.keyboard.press("Escape")
    expect(older).to_be_focused()
    tab_to(page, page.get_by_role("button", name="Keep the newer"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()
    assert texts(server.get("facts")["facts"]) == ["I work at Oakhurst now"]

    page.goto(f"{server.url}/reminders")
    tab_to(page, page.get_by_role("button", name="Remove"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Yes, remove it")).to_be_focused()
    expect(page.get_by_role("button", name="Yes, remove it")).to_be_enabled()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="No reminders")).to_be_visible()


def test_status_says_what_to_do_and_a_message_outlives_an_outage(start_server, cloud, page):
    server = start_server(**as_environment(cloud_settings(cloud) | {"supermemory_api_key": "sm_wrong"}))
    server.post("facts", text="I drink rooibos")
    page.goto(server.link)
    page.get_by_role("link", name="Something is failing").click()

    failing = page.locator(".part.is-failed")
    expect(failing).to_contain_text("SUPERMEMORY_API_KEY")
    expect(failing.locator("dd").last).to_have_text("1")
    expect(page.locator(".part.is-off", has_text="Email")).to_contain_text("recuerda setup mail")
    press(page, "Test everything")
    expect(page.locator("#checks .failed")).to_have_text(["Supermemory: Failing"])

    page.goto(server.url)
    server.stop()
    page.get_by_label("Message", exact=True).fill("My cat is called Miso")
    page.keyboard.press("Enter")
    expect(page.locator("#unsent")).to_contain_text("cannot be reached")
    expect(page.get_by_label("Message", exact=True)).to_have_value("My cat is called Miso")


def test_every_page_fits_each_screen_in_each_language_and_loads_nothing_from_elsewhere(start_server, browser):
    server, long = start_server(), "Llanfairpwllgwyngyllgogerychwyrndrobwll" * 4
    server.post("facts", text=f"The build host is {long}", space=long[:64], tags=[long[:40]], agent=True)
    server.post("facts", text=long, kind="decision", space=long[:64])
    server.post("rules", text=f"Use {long}", space=long[:64])
    server.post("agents", name=long[:64].lower(), space=long[:64])
    for text in (f"My aunt lives in {long}", f"Remind me tomorrow at 9 to write to {long}"):
        server.post("messages", text=text)
    asked, errors, looks = [], [], {}
    for locale, scheme, screen in (("es-MX", "dark", PHONE_SCREEN), ("en-US", "light", DESKTOP_SCREEN)):
        page = browser.new_page(locale=locale, color_scheme=scheme, viewport=screen)
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(server.link)
        for path in PAGES:
            page.goto(server.url + path)
            expect(page.locator("main").locator(".assistant, .words, .part").first).to_be_visible()
            for frame in page.locator("html, main, #scroller").all():
                assert frame.evaluate("node => node.scrollWidth <= node.clientWidth"), (path, locale)
            expect(page.get_by_role("navigation")).to_be_in_viewport(ratio=1)
        looks[page.title()] = page.evaluate("getComputedStyle(document.body).backgroundColor")

    assert looks == {"Estado · Recuerda": "rgb(27, 24, 21)", "Status · Recuerda": "rgb(250, 247, 242)"}
    assert {url for url in asked if not url.startswith(server.url)} == set()
    assert errors == []
    press(page, "Preferences")
    page.get_by_label("Theme").select_option("dark")
    page.get_by_label("Language", exact=False).select_option("es")
    expect(page).to_have_title("Estado · Recuerda")
    expect(page.locator("body")).to_have_css("background-color", looks["Estado · Recuerda"])
