"""Saves, hand edits, forgetting, syncing and lost files in any order, against a plain model of what is true."""

import shutil
import tempfile
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from gateway.app.gateway import Gateway
from gateway.base.settings import validated
from layers.markdown import layout
from tests.internals import internals
from tests.plugins import remote
from tests.support import append, cloud_settings, edit, files_holding, memory_file, remove_lines, texts

any_fact = st.integers(0, 100)
with_a_fact = precondition(lambda self: self.current)
with_a_cloud = precondition(lambda self: self.cloud)


class Memory(RuleBasedStateMachine):
    def __init__(self, cloud, later):
        super().__init__()
        self.cloud, self.later, self.private = cloud, later, set()
        self.home = Path(tempfile.mkdtemp())
        self.names = (f"thing{number}x" for number in count())
        self.current, self.forgotten, self.in_editor = [], [], None
        self.open()

    def open(self):
        options = cloud_settings(self.cloud) | {"supermemory_transport": "rest"} if self.cloud else {}
        self.gateway = Gateway(validated({"home": self.home, "embedding_model": "off", **options}))
        self.gateway.facts()

    def teardown(self):
        self.gateway.close()
        shutil.rmtree(self.home)
        if self.cloud:
            self.cloud.recover()
            self.cloud.clear()

    def pick(self, choice):
        text = self.current[choice % len(self.current)]
        return text, next(path for path in self.home.glob("memory/**/*.md") if text in path.read_text())

    @rule(tag=st.sampled_from(["health", "other"]), private=st.booleans())
    def save(self, tag, private):
        self.current.append(self.gateway.save(f"I own {next(self.names)}", tags=[tag], private=private).fact.text)
        if private:
            self.private.add(self.current[-1])

    @rule()
    def move_house(self):
        self.current = [text for text in self.current if "live in" not in text]
        self.current.append(
            self.gateway.save(f"I live in {next(self.names).replace('thing', 'town').translate(LETTERS)}").fact.text
        )

    @with_a_fact
    @rule(choice=any_fact)
    def forget(self, choice):
        text, _ = self.pick(choice)
        self.gateway.forget(text)
        self.current.remove(text)
        self.forgotten.append(text)

    # An owner has one editor, so a hand edit closes any older copy.
    @rule()
    def add_a_line(self):
        self.current.append(f"I wrote {next(self.names)}")
        append(memory_file(self.gateway), f"- {self.current[-1]}\n")
        self.in_editor = None

    @with_a_fact
    @rule(choice=any_fact)
    def change_a_line(self, choice):
        text, path = self.pick(choice)
        self.current[self.current.index(text)] = changed = f"I changed {next(self.names)}"
        edit(path, text, changed)
        if text in self.private:
            self.private.add(changed)
        self.in_editor = None

    @with_a_fact
    @rule(choice=any_fact)
    def remove_a_line(self, choice):
        text, path = self.pick(choice)
        remove_lines(path, text)
        self.current.remove(text)
        self.in_editor = None

    @rule()
    def open_the_editor(self):
        self.in_editor = memory_file(self.gateway).read_text()

    @precondition(lambda self: self.in_editor)
    @rule()
    def save_the_old_copy_with_a_new_line(self):
        """Worded unlike the others: in an old copy, a line that resembles a private fact is kept private."""
        self.current.append(f"An editor that was left open holds {next(self.names)}")
        self.in_editor += f"- {self.current[-1]}\n"
        memory_file(self.gateway).write_text(self.in_editor)

    @rule(lost=st.sampled_from(["nothing", "memory.db", "memory/MEMORY.md", "memory", "sync"]))
    def restart(self, lost):
        self.gateway.close()
        if (path := self.home / lost).exists():
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        if lost == "sync":
            self.in_editor = None  # without the notes an old copy cannot be told from an edit
        self.open()

    @with_a_cloud
    @rule(fault=st.sampled_from([402, "garbage"]))
    def try_a_failing_cloud(self, fault):
        self.cloud.fail(fault)
        remote(self.gateway).run()

    @with_a_cloud
    @rule()
    def sync(self):
        self.cloud.recover()
        self.later(3601)
        remote(self.gateway).run()
        assert sorted(text.partition("\n")[0] for text in self.cloud.texts()) == sorted({*self.current} - self.private)

    @invariant()
    def the_layers_hold_what_is_true(self):
        assert sorted(texts(self.gateway.facts())) == sorted(self.current)
        assert sorted(texts(internals(self.gateway).store.markdown.list())) == sorted(self.current)
        assert not any(files_holding(self.home, text) for text in self.forgotten[-2:])


LETTERS = str.maketrans("0123456789", "abcdefghij")


@pytest.mark.parametrize(("most_lines", "has_cloud"), [(199, True), (14, False)])
@pytest.mark.slow
def test_any_sequence(monkeypatch, cloud, later, most_lines, has_cloud):
    monkeypatch.setattr(layout, "MOST_LINES", most_lines)
    monkeypatch.setattr("layers.markdown.page.SETTLE_SECONDS", 0)

    how_many = settings(max_examples=settings().max_examples // 2, stateful_step_count=25)
    run_state_machine_as_test(lambda: Memory(cloud if has_cloud else None, later), settings=how_many)
