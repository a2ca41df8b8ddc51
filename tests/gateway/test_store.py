"""What the packages above the store rely on. Each test runs on SQLite and on PostgreSQL."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from gateway.base.errors import StorageError
from gateway.base.home import Home
from gateway.base.message import Details, Message
from gateway.base.results import Link
from gateway.store.graph import Activation, Proposal
from gateway.store.sessions import Failure, Topic
from gateway.store.store import Store
from layers.fact import Fact, Source, now


@pytest.fixture
def stores(home, database_url):
    """Two stores on one home, as two processes would have."""
    Home(home).create()
    one, other = (Store(Home(home), database_url=database_url) for _ in range(2))
    with closing(one), closing(other):
        yield one, other


def in_a_thread(work):
    with ThreadPoolExecutor() as pool:
        return pool.submit(work).result()


def enter(lock):
    with lock:
        return True


def test_a_transaction_that_fails_leaves_nothing(stores):
    store, other = stores
    with pytest.raises(ZeroDivisionError), store.transaction():
        store.checkpoints.put("job", "1")
        store.outbox.add("sms", ["reply"])
        raise ZeroDivisionError

    assert (other.checkpoints.get("job"), other.outbox.waiting("sms")) == (None, [])


def test_a_job_runs_in_one_place_at_a_time_and_holds_up_nothing_else(stores):
    store, other = stores
    with store.job_lock("sending"), store.job_lock("sending"):
        for rival in stores:
            with pytest.raises(TimeoutError):
                in_a_thread(lambda rival=rival: enter(rival.job_lock("sending")))
        assert in_a_thread(lambda: enter(other.job_lock("backup")) and enter(other.lock(timeout=0)))

    assert enter(other.job_lock("sending"))


def test_a_writer_that_cannot_get_the_lock_is_told_why(stores):
    with stores[0].lock():
        for rival in stores:
            with pytest.raises(StorageError, match="Another Recuerda process"):
                in_a_thread(lambda rival=rival: enter(rival.lock(timeout=0)))


def test_concurrent_updates_of_a_message_all_count(stores):
    stores[0].write_messages([message := Message("web", "")])

    with ThreadPoolExecutor(4) as pool:
        for store in stores * 5:
            pool.submit(store.update_message, message.id, lambda old: replace(old, text=f"{old.text}x"))

    assert stores[1].message(message.id).text == "x" * 10


def test_listeners_hear_of_erasures_once_and_after_the_lock_is_free(stores):
    (store, other), heard = stores, []
    store.after_erasure.append(lambda: heard.append(in_a_thread(lambda: enter(other.lock(timeout=0)))))
    store.commit(facts := [Fact("I live in Leeds"), Fact("My cat is called Miso")])

    with store.lock():
        for fact in facts:
            store.erase([fact])
    store.commit([Fact("I drink tea")])

    assert (heard, [fact.text for fact in other.current()]) == ([True], ["I drink tea"])


def test_a_claim_is_seen_until_it_is_given_up_by_any_thread(stores, database_url):
    ours, theirs = (store.claims("answering") for store in stores)
    ours.add("sms:1")

    assert ("sms:1" in ours, "sms:1" in theirs, "sms:2" in theirs) == (True, bool(database_url), False)
    in_a_thread(lambda: ours.discard("sms:1"))
    assert ("sms:1" in ours, "sms:1" in theirs) == (False, False)


def test_a_reader_that_follows_the_changes_misses_none_of_several_writers(stores):
    def write(number):
        with stores[number % 2].transaction():
            stores[number % 2].facts.put([Fact(f"Fact {number}")])
            time.sleep(number % 3 / 200)

    stores[0].facts.everything()  # from now on it reads only the changes
    with ThreadPoolExecutor(4) as pool:
        writes = [pool.submit(write, number) for number in range(20)]
        while not all(each.done() for each in writes):
            stores[0].facts.everything()

    assert ([each.result() for each in writes], len(stores[0].facts.everything())) == ([None] * 20, 20)


def test_long_keys_and_odd_characters_are_stored_and_found(stores):
    (store, other), long = stores, random.Random(0).randbytes(6000).hex()
    details = Details(author="a\0b \\u0000", quoted=(long,))
    message = Message("email", f"{long} 100% 'sure'? $1 nul\0here", long, thread=long, details=details, arrived=2**62)
    source = Source("email", long, message.at, long)
    fact = Fact(f"The key is {long[:1900]}", kind=long, sources=(source, replace(source, wording=f"{long}!")))

    for _ in range(2):
        assert store.write([fact], [message])
        store.checkpoints.put(long, "1")
        store.checkpoints.note_origin(Path(long), [("email", long)])

    assert (other.facts.said_in([long]), other.checkpoints.get(long)) == ([fact], "1")
    for found in (other.archive.containing([long, "here"]), other.archive.quoting([long]), other.around(message, 1, 1)):
        assert [(each.id, each.details, each.arrived) for each in found] == [(long, details, 2**62)]
    assert [row[1] for row in other.archive.outlines(0)] == [message.at.timestamp()]
    assert other.get(["\0", "\ud800"]) == {}


def test_ids_are_ordered_by_their_bytes(stores):
    store, ids = stores[0], ["a:B", "a:a", "a:-", "a:_z", "A:a", "a", "b"]
    store.write([Fact("x", key) for key in ids], [Message("web", "x", key) for key in ids])

    assert [fact.id for fact in store.facts.after("a", 4)] == ["a:-", "a:B", "a:_z", "a:a"]
    assert {each.id for each in store.archive.with_ids_from("a:")} == {*ids[:4]}


def test_vectors_are_compared_within_one_model_and_space_and_go_with_their_text(stores):
    store, other = stores
    east, north, shop, old = facts = [Fact("east"), Fact("north"), Fact("shop", space="shop"), Fact("old")]
    store.write(facts)
    store.vectors.put("new", facts[:3], np.array([[1, 0], [0, 1], [0.6, 0.8]], np.float32))
    store.vectors.put("old", [old], np.array([[0, 1, 0]], np.float32))
    asked = np.array([0, 1], np.float32)

    assert other.vectors.nearest("new", asked, None, 2) == [north.id, shop.id]
    assert other.vectors.nearest("new", asked, "personal", 9) == [north.id, east.id]
    assert other.vectors.cosines("new", asked, [shop.id, old.id]) == {shop.id: pytest.approx(0.8)}
    store.readings.put("tagger", {north: "{}", east: "{}"})
    store.write([replace(north, text="south")])
    assert [fact.id for fact in other.vectors.unindexed("new", 9)] == [old.id, north.id]
    assert other.readings.get("tagger", [north.id, east.id]) == {"east": "{}"}


def test_a_message_that_changes_waits_to_be_embedded_again(stores):
    (store, _), versions = stores, stores[1].embedding_versions
    store.write(messages=[first := Message("email", "one", subject="Hi"), Message("web", "two")])
    versions.open("model", 1)
    waiting = versions.waiting(live := versions.all()[0], 9)
    store.write(messages=[replace(first, text="three")])
    versions.fill([(each, b"\1\2") for each in waiting])

    assert [each.text for each in waiting] == ["two", "Hi\none"]
    assert ([each.text for each in versions.waiting(live, 9)], versions.count_embedded(live)) == (["Hi\nthree"], 1)
    assert [vectors for batch in versions.changes(live, 0) for _, _, vectors in batch] == [None, b"\1\2"]
    assert (len(versions.changed_since(live, 0)), len(versions.changed_since(live, 0, 1))) == (2, 1)
    assert [each.text for each in store.archive.latest(9, before=store.archive.latest(1)[0].id)] == ["three"]
    versions.open("next", 1)
    assert not versions.switch_to(versions.all()[1])


def test_what_a_session_was_told_and_what_it_saved(stores):
    store, at = stores[0], now()
    store.write([secret := Fact("Door 1234", private=True), entry := Fact("Use tabs")])
    store.disclosures.mark_active("s", "claude", "shop")
    store.disclosures.add(["s"], "told", [secret.id, secret.id])
    store.disclosures.add({"s"}, "saved", [entry.id])
    store.sessions.put(Topic("s", "shop", "claude", at, unread=["m"], failures=[Failure("make", "Door 1234", at)]))
    store.sessions.put(Topic("t", "shop", "claude", at))
    store.sessions.drop_failures()

    assert store.disclosures.sessions("claude", "", None) == store.disclosures.sessions("claude", "shop", at) == ["s"]
    assert (store.disclosures.entries_to_check("health"), store.disclosures.told(["s"])) == ([entry.id], [secret.id])
    assert [(each.session, each.failures) for each in store.sessions.unread_topics(at)] == [("s", [])]
    assert (store.sessions.claim("s", ["a"]), store.sessions.claim("s", ["a", "b"])) == ({"a"}, {"b"})
    store.disclosures.add(["s", "t"], "unchecked", [entry.id])
    store.disclosures.mark_checked(entry.id, is_final=False)
    assert store.disclosures.told_before_entry(entry.id) == [secret.id]
    store.disclosures.mark_checked(entry.id, is_final=True)
    assert store.disclosures.entries_to_check("health") == []


def test_links_activations_and_proposals_go_with_their_fact(stores):
    store, at = stores[0], now()
    store.write([one := Fact("one"), two := Fact("two")])
    store.links.put([link := Link(one.id, "supports", two.id, "claude", at)] * 2)
    store.activations.put([Activation(one.id, event, "s", at) for event in "aab"])
    store.activations.spend([one.id])
    for proposal in (Proposal(one.id, "claude", "old"), Proposal(two.id, "claude", ""), Proposal(one.id, "x", "new")):
        store.proposals.put(proposal)

    assert (store.links.touching([two.id]), store.activations.tally([one.id])) == ([link], (2, at, at, 0, 0))
    assert [each.reason for each in store.proposals.everything()] == ["", "new"]
    store.erase([one])
    assert (store.links.everything(), store.activations.everything(), len(store.proposals.everything())) == ([], [], 1)
