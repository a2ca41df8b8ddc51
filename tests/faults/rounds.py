"""In a round the owner is busy on every channel and in the files at once, and something goes wrong in the middle."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.faults import checks
from tests.faults.failures import FAILURES, kill
from tests.faults.owner import Owner
from tests.faults.rig import Rig
from tests.standins.mail_servers import MailServers
from tests.standins.supermemory import Supermemory

PATIENCE_SECONDS, ROUNDS_A_BACKUP = 120, 6


def run(home, logs, rounds, seed, *, has_models):
    """Counts of what happened. The seed fixes what is done and when, but not how threads and processes interleave."""
    chance, counts, failures = random.Random(seed), Counter(), []
    with Supermemory() as cloud, MailServers() as mail_servers:
        rig = Rig(home, logs, cloud, mail_servers, has_models=has_models)
        owner = Owner(rig)
        try:
            rig.start()
            rig.server.post("doctor")  # by then it has looked in the mailbox, and later mail is new to it
            for number in range(1, rounds + 1):
                failures = failures or chance.sample(FAILURES, len(FAILURES))
                failure = failures.pop()
                is_killed_too = failure is not kill and chance.random() < 0.2
                counts.update([failure.__name__, *["kill"] * is_killed_too])
                print(f"round {number}: {failure.__name__}{' and kill' * is_killed_too}", flush=True)
                _play(rig, owner, failure, is_killed_too, random.Random(chance.random()))
                _settle(rig, owner)
                if number % ROUNDS_A_BACKUP == 2:
                    rig.back_up()
            _expect_none(lambda: checks.left_at_the_end(rig, owner))
        finally:
            rig.server.stop()
    return counts + Counter(
        messages=len(owner.messages),
        reminders=len(owner.reminders),
        hand_edits=len(owner.by_hand | owner.ended),
        forgotten=len(owner.forgotten),
    )


def _play(rig, owner, failure, is_killed_too, chance):
    def keep_at(action, times, own_chance):
        for _ in range(times):
            time.sleep(own_chance.uniform(0, 0.5))
            action(own_chance)

    work = {owner.chat: 2, owner.text: 2, owner.write: 1, owner.remind: 1, owner.forget: 1, owner.edit: 1}
    with ThreadPoolExecutor(len(work)) as threads:
        busy = [threads.submit(keep_at, *each, random.Random(chance.random())) for each in work.items()]
        time.sleep(chance.uniform(0, 0.7))
        with failure(rig, chance):
            time.sleep(chance.uniform(0.1, 0.8))
            if is_killed_too:
                rig.server.process.kill()
                rig.server.process.wait()
    for each in busy:
        each.result()


def _settle(rig, owner):
    rig.start()
    rig.wait_until_sound()
    for code in sorted(owner.to_forget):
        owner.ask_to_forget(code, is_again=True)
    _expect_none(lambda: checks.broken_promises(rig, owner))
    owner.settled = {*owner.facts}


def _expect_none(find):
    deadline = time.time() + PATIENCE_SECONDS
    while found := find():
        assert time.time() < deadline, found
        time.sleep(0.2)
