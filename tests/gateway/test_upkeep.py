"""When the members' jobs run, and what stays in memory while they are idle."""

import shutil
import sys
import threading
from concurrent.futures import wait
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest

from gateway.app import upkeep
from gateway.app.gateway import Gateway
from gateway.nlp.when.schedule import Schedule
from gateway.store.reminders import Reminder
from layers.fact import now
from tests import postgres
from tests.household import Family, People
from tests.internals import internals
from tests.server import eventually
from tests.support import ManualJobs, append, cloud_settings, edit, files_holding, memory_file, texts


@pytest.fixture
def family(open_gateway):
    return Family(open_gateway(embedding_model="off"))


@pytest.fixture
def idle(family, later):
    """Nobody has a turn coming, and Ana has a job that counts its runs."""
    family.runs = []
    family.ana.gateway.upkeep.jobs.every(0.5, lambda: family.runs.append(1))
    homes = [each.gateway.upkeep for each in (family.ana, family.tom)]
    family.ana.texts(), family.tom.texts()
    for pause in (0, 3600):
        later(pause)
        for home in homes:
            home.watch()
            home.take_turn()
    later(10)
    return family


def wants_a_turn(person):
    person.gateway.upkeep.watch()
    return person.gateway.upkeep.is_due(is_busy=False)


def remind(gateway, text, seconds):
    due = now() + timedelta(seconds=seconds)
    internals(gateway).store.reminders.put([Reminder("r1", text, Schedule(due), due, "", "web", "en", "personal")])


def test_a_member_who_only_reads_gets_a_turn_every_few_minutes(idle, later):
    idle.ana.get("recall", q="boiler")
    assert not wants_a_turn(idle.ana)

    later(upkeep.LONGEST_PAUSE)
    assert wants_a_turn(idle.ana)
    assert not idle.ana.gateway.upkeep.is_due(is_busy=True)
    later(upkeep.PATIENCE)
    assert idle.ana.gateway.upkeep.is_due(is_busy=True)


@pytest.mark.parametrize("change", ["save", "hand edit", "spool", "other process", "shared"])
def test_a_change_gives_its_home_a_turn_and_no_other(idle, change):
    gateway = idle.ana.gateway
    if change == "save":
        idle.ana.save("The boiler is in the attic")
    elif change == "hand edit":
        append(memory_file(gateway), "- The boiler is in the attic\n")
    elif change == "spool":
        internals(gateway).coding.hook_handler.spool.add({}, "", "codex")
    elif change == "other process":
        with Gateway(gateway.settings) as other:
            other.save("The boiler is in the attic")
    else:
        idle.luis.save("The boiler is in the attic", "household")

    assert wants_a_turn(idle.ana)
    assert not wants_a_turn(idle.tom)


def test_members_with_long_jobs_take_turns_and_a_hand_edit_goes_first(idle, later):
    order, jobs = [], ManualJobs()
    for person in (idle.ana, idle.luis, idle.marta):
        write = partial(internals(person.gateway).store.checkpoints.put, "step", "done")
        person.gateway.upkeep.jobs.every(0.5, lambda name=person.name, write=write: (order.append(name), write()))
        write()
    idle.tom.gateway.upkeep.jobs.every(0.5, lambda: order.append("Tom"))
    idle.tom.gateway.upkeep.watch()
    idle.tom.gateway.upkeep.take_turn()
    order.clear()
    jobs.repeat = lambda step: step()
    upkeep.Turns(jobs, lambda: [each.gateway.upkeep for each in (idle.ana, idle.luis, idle.marta, idle.tom)])

    for turn in range(7):
        if turn == 4:
            append(memory_file(idle.tom.gateway), "- The boiler is in the attic\n")
        jobs.run()
        later(upkeep.FILE_CHECK_SECONDS)

    assert order.pop(4) == "Tom"
    assert sorted(order[:3]) == sorted(order[3:]) == ["Ana", "Luis", "Marta"]


def test_a_due_reminder_does_not_wait_for_a_turn(idle, clock):
    with Gateway(idle.ana.gateway.settings) as other:
        remind(other, "take the bins out", 60)
    wants_a_turn(idle.ana)
    before = len(idle.runs)

    clock((now() + timedelta(seconds=61)).isoformat())
    idle.ana.gateway.upkeep.watch()

    eventually(lambda: len(idle.runs) > before)


def test_a_member_is_behind_only_for_the_spaces_that_they_are_in(family):
    family.tom.post("spaces", name="chess", writers=[family.luis.id])
    family.ana.texts()
    puller = internals(family.ana.gateway).store._puller

    family.tom.save("The club meets on Mondays", "chess")
    family.add("Eva")
    assert not puller.is_behind

    family.luis.save("I am allergic to nuts", "household")
    assert family.ana.texts() == ["Luis is allergic to nuts"]
    family.luis.http.patch("/api/me", json={"name": "Lucho"})
    assert family.ana.texts() == ["Lucho is allergic to nuts"]


def test_forgetting_a_personal_fact_touches_no_other_home(family):
    shared, personal = family.ana.save("The boiler is in the attic", "household"), family.ana.save("I like figs")

    family.ana.gateway.forget_id(personal["id"])
    assert not files_holding(family.luis.gateway.home.root, "boiler")

    assert family.luis.texts() == ["The boiler is in the attic"]
    family.ana.gateway.forget_id(shared["id"])
    assert not files_holding(family.luis.gateway.home.root, "boiler")


def test_a_broken_home_and_a_job_that_hangs_do_not_stop_the_other_members(family, open_gateway):
    remind(family.luis.gateway, "take the bins out", -1)
    family.ana.save("The boiler is in the attic", "household")
    family.owner.gateway.close()
    shutil.rmtree(broken := family.tom.gateway.home.root)
    broken.write_text("not a folder")
    gateway, hanging = open_gateway(embedding_model="off"), threading.Event()
    gateway.household.gateway_of(family.ana.id).upkeep.jobs.every(0.5, hanging.wait)

    gateway.start()

    luis = gateway.household.gateway_of(family.luis.id)
    eventually(lambda: files_holding(family.marta.gateway.home.memory, "boiler"))
    eventually(lambda: "take the bins out" in "".join(texts(internals(luis).store.latest_messages(5))))
    assert len(gateway.household.gateways()) == 4
    hanging.set()


def shrink(person, rank):
    """As if `rank` other members had made a request since theirs."""
    home = person.gateway.upkeep
    home.note_request()
    home.fit(rank)
    wait([job.run for job in home.jobs._jobs if job.run])


def open_files(home):
    return [path for path in Path("/proc/self/fd").iterdir() if path.resolve().is_relative_to(home.root.resolve())]


@pytest.mark.parametrize("rank", [upkeep.MOST_WHOLE, upkeep.MOST_OPEN])
def test_a_shrunk_home_answers_as_before_and_can_still_be_changed(open_gateway, rank):
    ana = People(open_gateway()).add("Ana")
    path = memory_file(ana.gateway)
    saved = [ana.save(text) for text in ("My dentist is Dr Okafor", "La caldera está en el ático", "I drive a Kia")]
    append(path, "\nThe spare key is with *Rosa*.\n")
    questions = ["who looks after my teeth", "caldera", "spare key"]
    before = [ana.get("recall", q=each)["hits"] for each in questions]

    shrink(ana, rank)
    assert [ana.get("recall", q=each)["hits"] for each in questions] == before
    assert all(before)

    ana.gateway.forget_id(saved[1]["id"])
    shrink(ana, rank)
    assert ana.post("facts", text="My dentist is Dr Okafor")["outcome"] == "duplicate"
    ana.save("We have a parrot")
    shrink(ana, rank)
    edit(path, "a Kia", "a Fiat")
    assert {*ana.texts()} == {"My dentist is Dr Okafor", "I drive a Fiat", "We have a parrot"}
    assert ana.get("recall", q="pet bird")["hits"][0]["text"] == "We have a parrot"
    assert "The spare key is with *Rosa*." in path.read_text()
    assert not files_holding(ana.gateway.home.root, "caldera")


@pytest.mark.skipif(sys.platform != "linux" or postgres.IS_DEFAULT, reason="it counts SQLite's files in /proc")
def test_a_closed_home_holds_no_file_and_notices_what_happened_meanwhile(family):
    ana, store = family.ana, internals(family.ana.gateway).store
    ana.save("The boiler is in the attic")
    assert open_files(store.home)
    generation = store.generation

    shrink(ana, upkeep.MOST_OPEN)
    assert not open_files(store.home)
    assert ana.texts() == ["The boiler is in the attic"]
    assert store.generation == generation  # or else the home and its cloud would be compared in full

    shrink(ana, upkeep.MOST_OPEN)
    store.home.database.unlink()
    assert ana.texts() == ["The boiler is in the attic"]


@pytest.mark.skipif(sys.platform != "linux" or postgres.IS_DEFAULT, reason="it counts SQLite's files in /proc")
def test_a_home_that_a_slow_job_opens_after_its_turn_is_closed_again(family):
    home, store, answer = family.tom.gateway.upkeep, internals(family.tom.gateway).store, threading.Event()
    home.jobs.every(600, lambda: answer.wait() and store.facts.health())
    running = home.jobs.start_due()
    family.tom.texts()
    home.note_request()
    home.fit(upkeep.MOST_OPEN)
    eventually(lambda: not open_files(store.home))

    answer.set()
    wait(running)

    assert open_files(store.home)
    eventually(lambda: home.fit(upkeep.MOST_OPEN) or not open_files(store.home))


def test_members_share_one_connection_to_the_cloud_which_outlasts_any_of_them(open_gateway, cloud):
    people = People(open_gateway(embedding_model="off", **cloud_settings(cloud)))
    ana, threads = people.add("Ana"), {*threading.enumerate()}
    luis = people.add("Luis")
    assert {*threading.enumerate()} <= threads

    ana.gateway.close()

    assert luis.get("recall", q="boiler")["layers"]["supermemory"] == "ok"
