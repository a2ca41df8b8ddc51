"""Five months of coding sessions, through the real hook command. `make replay` prints them as they happen."""

from channels.wiring import Channels
from tests.coding import Session, hosting, repository
from tests.support import SMS_SETTINGS, client_of, run, run_json, signed_sms

CORRECTION = "No, don't use mocks in these tests"
DECISION = "Let's go with SQLite instead of Postgres, because the shop runs on one small machine"


def test_a_correction_becomes_a_rule_and_a_decision_opens_the_next_session(open_gateway, clock, home, tmp_path):
    gateway, shop = open_gateway(timezone="UTC", **SMS_SETTINGS), repository(tmp_path / "shop")

    def session_on(day):
        clock(f"{day}T10:00:00Z")
        print(f"\n── {day} " + "─" * 60)
        return Session(home, shop)

    def shown(label, text):
        print(f"{label}: {text or '(nothing)'}")
        return text

    def night_of(day):
        clock(f"{day}T03:00:00Z")
        shown(f"\n☾ {day}, dream", run(home, "dream").stdout.strip())
        [rule] = run_json(home, "rules")["rules"]
        return rule

    def write_tests(session, module):
        told = shown("the agent is told", session.prompt(shown("owner", f"Add tests for the {module} module")))
        return told + session.use("Write", file_path=str(shop / f"tests/test_{module}.py"), content="import pytest")

    with hosting(gateway):
        first = session_on("2026-01-05")
        assert "Nothing yet." in shown("the session opens with", first.start())
        write_tests(first, "cart")
        first.prompt(shown("owner", f"{CORRECTION}."))
        first.reply(shown("agent", "Understood. They now run against a real database."))
        first.prompt(shown("owner", "Next topic: storage. We tried Postgres in Docker, but it ran out of memory."))
        first.prompt(shown("owner", f"{DECISION}."))
        first.use("Edit", file_path=str(shop / "shop/storage.py"), new_string="import sqlite3")
        first.reply(shown("agent", "Storage is on SQLite now."))
        first.end()
        rule = night_of("2026-01-06")
        assert (rule["text"], rule["state"], rule["activations"]) == ("Don't use mocks in these tests", "draft", 0)

        second = session_on("2026-01-07")
        opening = shown("the session opens with", second.start())
        assert DECISION in opening and "Storage is on SQLite now." in opening and "mocks" not in opening
        assert write_tests(second, "prices") == ""
        assert write_tests(session_on("2026-01-08"), "orders") == ""
        assert night_of("2026-01-09")["state"] == "draft"
        assert write_tests(session_on("2026-01-09"), "stock") == ""
        rule = night_of("2026-01-10")
        assert (rule["state"], rule["activations"]) == ("confirmed", 6)
        assert (rule["first_activated"][:10], rule["last_activated"][:10]) == ("2026-01-07", "2026-01-09")

        fifth = session_on("2026-01-12")
        assert shown("the agent is told", fifth.prompt(shown("owner", "Rename the logo file"))) == ""
        assert write_tests(fifth, "search").count("Don't use mocks in these tests") == 1
        assert write_tests(fifth, "login") == ""

        question = shown("\nby SMS", "Why did we choose SQLite?")
        answer = shown("Recuerda", client_of(Channels(gateway)).post("/sms", **signed_sms(question, "SM1")).text)
        assert "the shop runs on one small machine" in answer and "ran out of memory" in answer

        assert night_of("2026-03-12")["state"] == "confirmed"
        assert night_of("2026-03-14")["state"] == "draft"
        assert night_of("2026-04-11")["state"] == "draft"
        assert night_of("2026-04-13")["state"] == "archived"
        assert write_tests(session_on("2026-05-20"), "returns") == ""
