"""Double taps, stale sheets and the Status summary, in Chromium. The tests move the page's clock themselves."""

import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from channels.web import create_app
from channels.wiring import Channels
from gateway.base.health import part
from tests.internals import internals
from tests.server import TOKEN
from tests.support import archive, client_of, edit, memory_file, texts

GAPS_MS = (30, 300, 700)


@pytest.fixture
def gateway(open_gateway, monkeypatch):
    monkeypatch.setenv("RECUERDA_RECALL_DEADLINE_MS", "10000")  # the doctor compares the settings with those in use
    monkeypatch.setenv("RECUERDA_EMBEDDING_MODEL", "off")
    return open_gateway(embedding_model="off")


@pytest.fixture
def channels(gateway):
    return Channels(gateway)


@pytest.fixture
def phone(browser, channels):
    """A logged-in page whose clock stands still. Its `writes` are the changes that it has asked for."""
    server = make_server("127.0.0.1", 0, create_app(channels, [TOKEN]), threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    screen = {"width": 390, "height": 800}
    page = browser.new_page(base_url=f"http://127.0.0.1:{server.port}", locale="en-GB", viewport=screen, has_touch=True)
    page.request.post("/login", form={"token": TOKEN})
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    page.add_init_script("""
        const send = fetch;
        window.writes = [];
        window.fetch = (url, how) => {
            if (how.method !== "GET" && url !== "/api/timezone") writes.push(url);
            return send(url, how);
        };""")
    yield page
    server.shutdown()


def button(page, name):
    return page.get_by_role("button", name=name).first


def tap(page, name):
    """After a look at it. Returns the place."""
    expect(button(page, name)).to_be_visible()
    expect(page.locator("[aria-busy]")).to_have_count(0)
    button(page, name).scroll_into_view_if_needed()
    page.clock.run_for(1000)
    box = button(page, name).bounding_box()
    page.touchscreen.tap(*(place := (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)))
    return place


def tap_again(page, place):
    for gap in GAPS_MS:
        page.clock.run_for(gap)
        page.touchscreen.tap(*place)


def writes(page):
    return len(page.evaluate("writes"))


def test_more_taps_never_reach_the_next_card(phone, gateway):
    for number in range(3):
        gateway.save(f"Crate A{number} holds tools", by_agent=True)
        gateway.save(f"Use tool{number} for builds", kind="rule", space="shop")
        older, newer = (gateway.save(f"Shelf {side}{number} is full").fact for side in "BC")
        internals(gateway).saver.commit([replace(newer, doubts=older.id)])

    for path, name, section in (
        ("/review", "Keep the older", "#conflicts"),
        ("/review", "Accept", "#unaccepted"),
        ("/rules", "Archive", "#permanent"),
    ):
        phone.goto(path)
        place = tap(phone, name)
        expect(phone.locator(f"{section} .card")).to_have_count(2)
        tap_again(phone, place)
        assert writes(phone) == 1, name

    tap(phone, "Archive")
    expect(phone.locator("#permanent .card")).to_have_count(1)


def test_more_taps_or_keys_never_pass_a_confirmation(phone, gateway, channels):
    client_of(channels).post("/api/agents", json={"name": "helper"})
    archive(gateway, "The plumber wants 300")
    [message] = internals(gateway).store.archive.everything()

    for path, name, question in (
        ("/agents", "Share", "Yes, health and family too"),
        ("/agents", "Revoke", "Yes, revoke its token"),
        (f"/archive#id={message.id}", "Erase", "Erase it for good"),
    ):
        phone.goto(path)
        tap_again(phone, tap(phone, name))
        phone.keyboard.press("Enter")
        expect(button(phone, question)).to_be_visible()
        assert writes(phone) == 0, name

    tap(phone, "Erase it for good")
    expect(phone.get_by_role("dialog")).to_contain_text("[forgotten]")


def test_a_card_that_moves_in_by_itself_ignores_a_tap_aimed_at_the_one_before(phone, gateway):
    first, _ = (gateway.save(f"Crate A{number} holds tools", by_agent=True).fact for number in range(2))
    phone.goto("/review")
    box = button(phone, "Accept").bounding_box()
    gateway.editor.change(first.id, accept=True)
    phone.clock.run_for(15_000)
    expect(phone.locator("#unaccepted .card")).to_have_count(1)

    phone.clock.run_for(200)
    phone.touchscreen.tap(box["x"] + 10, box["y"] + 10)

    assert writes(phone) == 0


def test_a_stale_sheet_keeps_both_changes_or_refuses_and_keeps_the_typing(phone, gateway):
    gateway.save("The shed is blue")
    phone.goto("/memory")
    place, sheet = tap(phone, "The shed is blue"), phone.get_by_role("dialog")
    expect(sheet).to_be_visible()
    tap_again(phone, place)

    tap(phone, "Edit")
    edit(memory_file(gateway), "blue", "green")
    sheet.get_by_label("Tags").fill("garden")
    tap(phone, "Save")
    expect(sheet.get_by_role("heading", level=2)).to_have_text("The shed is green")
    assert [(fact.text, fact.tags) for fact in gateway.facts()] == [("The shed is green", ("garden",))]

    tap(phone, "Edit")
    gateway.editor.change(gateway.facts()[0].id, text="The shed is grey")
    sheet.get_by_label("Wording").fill("The shed is red")
    tap(phone, "Save")
    expect(sheet.get_by_role("alert")).to_contain_text("now reads “The shed is grey”")
    expect(sheet.get_by_label("Wording")).to_have_value("The shed is red")
    assert texts(gateway.facts()) == ["The shed is grey"]
    tap(phone, "Save")
    expect(sheet.get_by_role("heading", level=2)).to_have_text("The shed is red")


def test_status_says_that_all_is_well_only_when_it_is(phone, gateway, home):
    problems, summary = ["The carrier filtered a text."], phone.locator("#summary")
    gateway.monitor.add(SimpleNamespace(parts=lambda: [part("sms", problems)], probes=dict))
    (damaged := home / "memory.db.damaged-20260101T000000.0").touch()
    phone.goto("/status")
    tap(phone, "Test everything")
    expect(phone.locator("#checks .failed")).to_have_text(["SMS: Failing"])
    expect(summary).to_have_text("One part is failing. One thing below needs a look.")

    for mend, said in (
        (problems.clear, "One thing below needs a look."),
        (damaged.unlink, "Everything that is set up is working."),
    ):
        mend()
        phone.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        expect(summary).to_have_text(said)
    expect(phone.locator(".failed, .warning")).to_have_count(0)

    phone.context.set_offline(True)
    phone.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(phone.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(summary).to_be_hidden()


def test_status_shows_a_layer_and_a_channel_that_the_page_has_no_phrases_for(phone, gateway):
    parts = [part("vault", ["The vault is sealed."], group="layers"), part("pager", None, setup="pager-setup")]
    gateway.monitor.add(SimpleNamespace(parts=lambda: parts, probes=dict))
    phone.goto("/status")

    vault, pager = phone.locator("#layers li", has_text="vault"), phone.locator("#channels li", has_text="pager")
    expect(vault.get_by_role("heading")).to_have_text("vault")
    expect(vault.locator(".remedy")).to_have_text("The vault is sealed.")
    expect(pager.locator("code")).to_have_text("pager-setup")


def test_the_archive_shows_more_on_request_and_marks_what_was_erased_in_the_pages_language(phone, gateway):
    archive(gateway, *(f"Invoice {number} was paid" for number in range(70)))
    phone.goto("/archive#q=invoice")
    for count in (30, 60):
        expect(phone.locator("#total")).to_have_text(f"The first {count} messages")
        tap(phone, "Show more")
    expect(phone.locator("#hits li")).to_have_count(70)
    expect(button(phone, "Show more")).to_be_hidden()

    erased = next(iter(internals(gateway).store.archive.everything()))
    gateway.forget(erased.id)
    phone.context.add_cookies([{"name": "language", "value": "es", "url": phone.url}])
    phone.goto(f"/archive?again#id={erased.id}")
    expect(phone.get_by_role("dialog").locator(".found .words")).to_have_text("[olvidado]")


def test_an_event_is_added_moved_and_cancelled_and_every_page_is_in_reach_on_a_phone(phone, gateway):
    phone.goto("/reminders")
    expect(phone.locator("#no_events")).to_be_visible()
    tap(phone, "New event")
    for label, value in (("What", "Yoga <b>class</b>"), ("Time (optional)", "23:00"), ("Ends (optional)", "23:30")):
        phone.get_by_label(label, exact=True).fill(value)
    phone.get_by_label("Repeat").select_option("weekly")
    tap(phone, "Save")
    expect(phone.locator("#days .words")).to_have_text(["Yoga <b>class</b>"] * 2)

    tap(phone, "Yoga")
    phone.get_by_label("Time (optional)").fill("08:00")
    tap(phone, "Save")
    expect(phone.locator("#days .fact")).to_contain_text(["→ 08:30", "→ 23:30"])
    tap(phone, "Yoga")
    for name in ("Cancel the event", "Yes, cancel it"):
        tap(phone, name)
    expect(phone.locator("#days .hour")).to_have_text(["23:00"])

    tap(phone, "Turn on")
    expect(phone.locator("#summary_state")).to_have_text("On: 07:30 · Web")
    tap(phone, "Create the address")
    expect(phone.get_by_label("The feed's address")).to_be_visible()
    assert "SUMMARY:Yoga" in phone.request.get(phone.get_by_label("The feed's address").input_value()).text()
    tap(phone, "More")
    expect(phone.get_by_role("navigation").get_by_role("link", name="Status")).to_be_in_viewport()
