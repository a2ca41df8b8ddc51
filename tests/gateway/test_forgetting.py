"""Forgotten means gone, and private means here only."""

import re
import sqlite3
from datetime import timedelta

import pytest

from gateway.base.errors import AmbiguousError, NotFoundError
from layers.fact import now
from tests.internals import internals
from tests.support import append, edit, files_holding, memory_file, say, texts

LOCKER = "my locker is in the zanzibar wing"


def test_one_of_three_facts_goes_down_to_the_bytes(gateway, home):
    say(
        gateway,
        "My cat is called Miso, my dentist is Dr Zanzibar and I drink rooibos",
        subject="my dentist is Dr Zanzibar",
    )
    say(gateway, "who is my dentist?")
    say(gateway, "is my dentist Dr Zanzibar?")
    say(gateway, "Dr Zanzibar is my dentist", "sms")
    assert files_holding(home, "zanzibar")

    assert "Forgotten" in say(gateway, "please forget that my dentist is Dr Zanzibar").text

    assert texts(gateway.facts()) == ["My cat is called Miso", "I drink rooibos"]
    assert not files_holding(home, "zanzibar")
    assert texts(gateway.recall("Miso", scope="archive").hits) == [
        "My cat is called Miso, [forgotten] and I drink rooibos"
    ]


def test_earlier_wordings_of_an_edited_line_go_too(gateway, home):
    fact = gateway.save(LOCKER).fact
    edit(memory_file(gateway), "wing", "annex")

    gateway.forget(fact.id)

    assert not files_holding(home, "zanzibar")


def test_forgetting_while_the_cloud_is_down_leaves_nothing_to_send(connected, cloud, home, later):
    cloud.fail("down")
    say(connected, f"remember {LOCKER}")
    connected.monitor.sync_remotes(60)
    connected.forget(LOCKER)
    cloud.recover()
    later(60)
    connected.monitor.sync_remotes(60)

    assert not cloud.documents()
    assert not connected.recall("zanzibar locker").hits
    assert not files_holding(home, "zanzibar")


@pytest.mark.parametrize("said_while_locked", [True, False])
def test_forgetting_while_sqlite_is_locked_is_finished_later(gateway, home, said_while_locked):
    gateway.facts()
    outsider = sqlite3.connect(gateway.home.database, isolation_level=None)
    if not said_while_locked:
        say(gateway, f"remember {LOCKER}")
    outsider.execute("BEGIN IMMEDIATE")
    say(gateway, f"remember {LOCKER}")

    assert gateway.forget(LOCKER).layers["sqlite"] == "queued"
    assert not gateway.recall("zanzibar").hits
    assert "zanzibar" not in gateway.home.journal.read_text()
    outsider.execute("ROLLBACK")

    assert not gateway.facts()
    assert not files_holding(home, "zanzibar")


def test_putting_old_files_back_does_not_bring_it_back(gateway, open_gateway, home):
    say(gateway, f"remember {LOCKER}")
    gateway.close()
    old = {path: path.read_bytes() for path in (gateway.home.database, memory_file(gateway))}
    gateway.forget(LOCKER)
    gateway.close()
    for path, content in old.items():
        path.write_bytes(content)

    assert not open_gateway().facts()
    assert not files_holding(home, "zanzibar")


def test_a_late_message_does_not_bring_it_back_but_the_owner_can_say_it_again(gateway, home):
    gateway.forget(gateway.save("I am allergic to zanzibar pepper").fact.id)

    late = say(gateway, "I am allergic to Zanzibar pepper. I drive a Kia.", "email", at=now() - timedelta(days=1))
    assert texts(late.saved) == ["I drive a Kia."]
    assert not files_holding(home, "zanzibar")

    assert say(gateway, "I am allergic to zanzibar pepper").saved


def test_a_look_alike_is_left_alone(gateway):
    say(gateway, "my sister lives in Lyon")
    for description in ("my brother lives in Lyon", "I live in Lyon", "my sister lives in Paris", "everything"):
        with pytest.raises(NotFoundError):
            gateway.forget(description)
    say(gateway, "I live in Lyon")

    gateway.forget("I live in Lyon")

    assert texts(gateway.recall("Lyon", scope="archive").hits) == ["my sister lives in Lyon"] == texts(gateway.facts())


def test_a_program_may_name_a_fact_by_any_word_that_only_it_has(gateway):
    for text in ("The build uses Zorblatt for caching", "I drink rooibos"):
        gateway.save(text)

    assert texts(gateway.forget("Zorblatt").facts) == ["The build uses Zorblatt for caching"]


def test_when_several_match_it_asks(gateway):
    for text in ("My sister lives in Lyon", "My brother works in Lyon"):
        gateway.save(text)
    with pytest.raises(AmbiguousError):
        gateway.forget("Lyon")

    options = say(gateway, "forget about Lyon").text
    assert len(gateway.facts()) == 2
    say(gateway, re.search(r'(\d)\) "My sister', options)[1])

    assert texts(gateway.facts()) == ["My brother works in Lyon"]


def test_forgetting_by_sms_needs_the_code_and_gives_one_guess(gateway, home):
    gateway.save(LOCKER)

    code = re.search(r"\d{6}", say(gateway, f"forget {LOCKER}", "sms").text)[0]
    say(gateway, "000000", "sms")
    say(gateway, code, "sms")
    assert texts(gateway.facts()) == [LOCKER]

    say(gateway, re.search(r"\d{6}", say(gateway, "forget my locker", "sms").text)[0], "sms")
    assert not gateway.facts()
    assert not files_holding(home, "zanzibar")


def test_a_replacement_can_be_undone(gateway):
    say(gateway, "I live in Leeds")
    assert "Leeds" in say(gateway, "I moved to Porto", "sms").text

    say(gateway, "undo", "sms")

    assert texts(gateway.facts()) == ["I live in Leeds"]
    assert "Leeds" in memory_file(gateway).read_text() and "Porto" not in memory_file(gateway).read_text()


@pytest.mark.parametrize("text", ["the garage code is 90417", "la contraseña del wifi es naranjo90417"])
def test_a_code_is_kept_privately_and_never_leaves(connected, cloud, text):
    assert say(connected, text).saved[0].private
    connected.monitor.sync_remotes(60)

    assert texts(say(connected, "what is the garage code? cual es la contraseña del wifi?").used) == [text]
    say(connected, f"{text}?")
    connected.recall(text.split()[-1])
    assert not connected.recall(text, for_agent=True).hits
    assert "90417" in memory_file(connected, "private.md").read_text()
    assert "90417" not in memory_file(connected).read_text() + connected.context().text + repr(cloud.calls)


@pytest.mark.parametrize("how", ["api", "moving the line"])
def test_making_a_fact_private_deletes_its_cloud_copy(connected, cloud, how):
    fact = connected.save(LOCKER).fact
    connected.monitor.sync_remotes(60)
    if how == "api":
        connected.editor.change(fact.id, private=True)
    else:
        line = next(each for each in memory_file(connected).read_text().splitlines(True) if "locker" in each)
        append(memory_file(connected, "private.md"), line)
        edit(memory_file(connected), line)
        internals(connected).store.catch_up()
    connected.monitor.sync_remotes(60)
    cloud.calls.clear()

    assert [(hit.id, hit.fact.private) for hit in connected.recall("zanzibar wing").hits] == [(fact.id, True)]
    assert not cloud.documents()
    assert "zanzibar" not in memory_file(connected).read_text() + repr(cloud.calls)


def test_a_code_typed_into_memory_md_moves_to_private_md_and_is_not_sent(connected, cloud):
    connected.facts()
    append(memory_file(connected), "- Alarm code: 7731\n")
    connected.save("I drink rooibos")
    connected.monitor.sync_remotes(60)

    assert "Alarm code: 7731" in memory_file(connected, "private.md").read_text()
    assert "7731" not in memory_file(connected).read_text() + "".join(cloud.texts())


@pytest.mark.parametrize(
    "text", ["My bank PIN is 5521, and my wife's is 8834", "Cambié la contraseña del banco. Ahora es Gatito8834"]
)
def test_a_code_in_the_next_clause_is_private_too(gateway, text):
    assert [fact.private for fact in say(gateway, text).saved if "8834" in fact.text] == [True]


def test_an_agent_cannot_draw_out_a_private_fact_by_saving_its_gist(gateway):
    gateway.save("The shed code is 7391")

    assert "7391" not in repr(gateway.save("The shed has a code", by_agent=True))


@pytest.mark.parametrize("dose", ["50mg", "100mg"])
@pytest.mark.parametrize("by_hand", [True, False])
def test_a_stale_copy_does_not_undo_privacy(gateway, dose, by_hand):
    gateway.facts()
    if by_hand:
        append(memory_file(gateway), "- I take sertraline 50mg\n")
    else:
        gateway.save("I take sertraline 50mg")
    fact, in_editor = gateway.facts()[0], memory_file(gateway).read_text()
    gateway.editor.change(fact.id, private=True)

    memory_file(gateway).write_text(in_editor.replace("50mg", dose))

    assert {(fact.text, fact.private) for fact in gateway.facts()} == {
        (fact.text, True),
        (f"I take sertraline {dose}", True),
    }
    assert "sertraline" not in memory_file(gateway).read_text()


def test_a_forgotten_code_goes_from_every_message_that_holds_it(gateway, home):
    fact = say(gateway, "The safe code is 556677", subject="556677").saved[0]
    say(gateway, "does 556677 open it?")

    gateway.forget(fact.id)

    assert not files_holding(home, "556677")


def test_other_peoples_and_other_spaces_messages_are_left_alone(gateway, readings):
    readings.pair("do I live in Leeds?", "I live in Leeds", "distinct")
    fact = say(gateway, "I live in Leeds").saved[0]
    say(gateway, "Does Marta live in Leeds?")
    say(gateway, "do I live in Leeds?", space="novel")

    gateway.forget(fact.id)

    assert len(gateway.recall("Leeds", scope="archive").hits) == 2


@pytest.mark.parametrize(
    "text", ["Forget my locker. I am allergic to latex.", "I am allergic to latex. Forget my locker."]
)
def test_a_message_can_forget_one_thing_and_tell_another(gateway, text):
    gateway.save(LOCKER)
    say(gateway, text)

    assert texts(gateway.facts()) == ["I am allergic to latex."]


@pytest.mark.parametrize("text", ["Forget my locker. Forget my gym.", "forget my locker and my gym, thanks"])
def test_several_things_can_be_forgotten_at_once(gateway, text):
    for fact in (LOCKER, "my gym is Ironleaf", "I drink rooibos"):
        gateway.save(fact)
    say(gateway, text)

    assert texts(gateway.facts()) == ["I drink rooibos"]


@pytest.mark.parametrize(
    "text",
    [
        "my bank password is sunshine",
        "mi contraseña del correo es girasol",
        "my wifi password is:\nPurple88Rain",
        "my netflix login is tom@example.com / Blue!Horse77",
        "remember my seed phrase is apple banana cherry",
    ],
)
def test_a_password_of_any_shape_is_kept_privately(gateway, text):
    assert [(fact.private, text.split()[-1] in fact.text) for fact in say(gateway, text).saved] == [(True, True)]


def test_a_code_outlasts_small_talk_but_not_a_wrong_guess(gateway):
    gateway.save(LOCKER)
    code = re.search(r"\d{6}", say(gateway, "forget my locker", "sms").text)[0]
    for text in ("000000", "ok thanks"):
        say(gateway, text, "sms")
    assert "Ask again" in say(gateway, code, "sms").text

    code = re.search(r"\d{6}", say(gateway, "forget my locker", "sms").text)[0]
    for text in ("yes", code):
        say(gateway, text, "sms")
    assert gateway.facts() == []
