"""What the packages above the store rely on. Each test runs on SQLite and on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from gateway.base.errors import StorageError
from gateway.base.home import Home
from gateway.base.message import Message
from gateway.store.store import Store
from layers.fact import Fact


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
