"""Members change shared spaces in every way, while their homes pull late, fail and lose files. All must end agreeing.

Each wording has a word of its own, by which a model that knows nothing of the log follows it.
"""

import re
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from hypothesis import HealthCheck, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from gateway.base.errors import InvalidInputError, NotFoundError, StorageError
from layers.fact import digest
from layers.files import signature
from tests.isolation.homes import Home, Killed, save_in_editor

NAMES = ["Olga", "Ana", "Luis", "Marta"]
WORD = r"zq[a-p]{8}x"

anyone, choice = st.sampled_from(NAMES), st.integers(0, 50)
groups = st.lists(anyone, max_size=3, unique=True)
failures = st.sampled_from([None, None, None, "kill", "full disk"])


@dataclass(eq=False)
class Space:
    creator: str
    writers: set
    readers: set = field(default_factory=set)

    @property
    def members(self):
        return self.writers | self.readers


@dataclass(eq=False)
class Wording:
    """What the model knows of one wording. None stands for an outcome that may rightly go either way."""

    word: str
    author: str
    versions: list  # all the wordings of the same fact
    space: Space | None = None
    is_current: bool | None = True
    flag: bool | None = False  # pinned, or for a list item ticked
    is_forgotten: bool = False
    is_withdrawn: bool = False
    is_stranded: bool = False  # the log lost it for good, or its author forgot it after leaving its space
    allowed: set = field(default_factory=set)


def word_of(fact):
    return re.search(WORD, fact.text)[0]


def flag_of(fact):
    return fact.is_ticked if fact.list_name else fact.pinned


def pick(options, number):
    return options[number % len(options)] if options else None


class Household(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp(), "home")
        owner = Home(self.root)
        owner.gateway.members.change(name="Olga")
        self.homes = {"Olga": owner} | {name: owner.invite(name) for name in NAMES[1:]}
        self.spaces, self.wordings, self.removed = {}, {}, set()
        self.typed = {name: [] for name in NAMES}  # hand edits that the home has yet to notice
        self.editors, self.databases, self.backups = {}, {}, {}
        self._share("Olga", "flat", ["Ana", "Luis"], ["Marta"])
        for name in NAMES[:3]:
            self.save(name, 0, is_item=False, failure=None)
        for name in NAMES:
            self.pull(name)

    def teardown(self):
        try:
            self.settle()
        finally:
            for home in self.homes.values():
                home.gateway.close()
            shutil.rmtree(self.root.parent)

    # The model

    def _new(self, name, versions=None):
        letters = digest(str(len(self.wordings)))[:8].translate(str.maketrans("0123456789", "ghijklmnop"))
        word = f"zq{letters}x"  # unlike the others, so that it is not taken for a typo of one
        wording = self.wordings[word] = Wording(word, name, [] if versions is None else versions, allowed={name})
        wording.versions.append(wording)
        return wording

    def _space(self, name, local_name):
        found = self.homes[name].store.sharing.spaces().get(local_name)
        return found and self.spaces[found.id]

    def _may_write(self, name, local_name):
        return not (space := self._space(name, local_name)) or name in space.writers

    def _put(self, wording, name, local_name):
        assert self._may_write(name, local_name)
        wording.space, wording.is_withdrawn = self._space(name, local_name), False
        wording.allowed |= wording.space.members if wording.space else set()

    def _unsettle(self, wordings):
        for each in wordings:
            each.is_current = each.flag = None

    def _names(self, name):
        shared = sorted(self.homes[name].store.sharing.spaces())
        return [*shared, *shared, "personal", "work", "flat"]

    def _attempt(self, name, action, failure, is_allowed=True):
        """Returns whether the change counts. One that has reached the log does, even if its own home then failed."""
        home = self.homes[name]
        try:
            if failure:
                with home.failing(failure), suppress(StorageError):
                    action()
            else:
                action()
        except Killed:
            home.restart()
        except NotFoundError:
            assert not is_allowed
            return False
        assert is_allowed
        return True

    def _chosen(self, name, number, *, current=True):
        """Returns one of the member's facts, its wording and whether they may change it."""
        self.pull(name)
        facts = [each for each in self.homes[name].facts() if each.current == current]
        facts = [each for each in facts if not self.wordings[word_of(each)].is_stranded]
        if not (fact := pick(sorted(facts, key=lambda each: -[*self.wordings].index(word_of(each))), number)):
            return None, None, False
        note(f"{name} takes {fact.text!r} in {fact.space}")
        return fact, self.wordings[word_of(fact)], self._may_write(name, fact.space)

    def _is_outside(self, name, wording):
        """A member who has left keeps their own words, and what they do to them no longer reaches the others."""
        return bool(wording.space and name not in wording.space.members)

    # Facts

    @rule(name=anyone, number=choice, is_item=st.booleans(), failure=failures)
    def save(self, name, number, is_item, failure):
        self.pull(name)
        gateway, space, new = self.homes[name].gateway, pick(self._names(name), number), self._new(name)

        def save():
            if is_item:
                return gateway.lists.add("shopping", [new.word], space=space)
            return gateway.save(f"My {new.word} works", space=space)

        if self._attempt(name, save, failure, self._may_write(name, space)):
            self._put(new, name, space)
        else:
            new.is_forgotten = True

    @rule(name=anyone, number=choice, failure=failures)
    def edit(self, name, number, failure):
        fact, old, may = self._chosen(name, number)
        if fact:
            new, editor = self._new(name, old.versions), self.homes[name].gateway.editor
            text = fact.text.replace(old.word, new.word)
            if self._attempt(name, lambda: editor.change(fact.id, text=text), failure, may):
                self._put(new, name, fact.space)
                new.flag, old.is_current = flag_of(fact), None if self._is_outside(name, old) else False
            else:
                new.is_forgotten = True

    @rule(name=anyone, number=choice, failure=failures)
    def pin_or_tick(self, name, number, failure):
        fact, wording, may = self._chosen(name, number)
        gateway = self.homes[name].gateway

        def toggle():
            if fact.list_name:
                return gateway.lists.change(fact.id, done=not fact.is_ticked)
            return gateway.editor.change(fact.id, pinned=not fact.pinned)

        if fact and self._attempt(name, toggle, failure, may):
            wording.flag = None if self._is_outside(name, wording) else not flag_of(fact)

    @rule(name=anyone, number=choice, to=st.none() | choice, failure=failures)
    def move_or_make_private(self, name, number, to, failure):
        fact, wording, may = self._chosen(name, number)
        if not fact or (to is None and (wording.author != name or fact.private)) or self._is_outside(name, wording):
            return
        editor, space = self.homes[name].gateway.editor, "personal" if to is None else pick(self._names(name), to)
        action = (lambda: editor.change(fact.id, private=True)) if to is None else lambda: editor.move(fact.id, space)
        if self._attempt(name, action, failure, may and wording.author == name and self._may_write(name, space)):
            self._put(wording, name, space)
            wording.is_withdrawn = not wording.space

    @rule(name=anyone, number=choice, failure=failures)
    def undo(self, name, number, failure):
        fact, wording, may = self._chosen(name, number)
        if fact and self._attempt(name, lambda: self.homes[name].gateway.editor.undo(fact.id), failure, may):
            self._unsettle(wording.versions)
            if not (failure or self._is_outside(name, wording)):
                wording.is_current, wording.is_withdrawn = False, wording.author == name
            self._note_revived(name, wording.versions, was_in=fact.space)

    @rule(name=anyone, number=choice)
    def restore(self, name, number):
        fact, wording, may = self._chosen(name, number, current=False)
        if fact and may:
            with suppress(NotFoundError):  # its latest wording may be in a space that they only read
                self.homes[name].gateway.editor.restore(fact.id)
                self._unsettle(wording.versions)
                self._note_revived(name, [wording])
                wording.is_current = None if self._is_outside(name, wording) else True

    def _note_revived(self, name, wordings, was_in=None):
        """An old wording that the member brings back is shared if it is in a shared space. Undoing moves none there."""
        for fact in self.homes[name].facts():
            if fact.current and (wording := self.wordings[word_of(fact)]) in wordings:
                is_own = wording.author == name and not self._is_outside(name, wording)
                if is_own and (not was_in or wording.space or not wording.is_withdrawn):
                    self._put(wording, name, fact.space)

    @rule(name=anyone, number=choice, failure=failures)
    def forget(self, name, number, failure):
        fact, wording, may = self._chosen(name, number)
        if fact and not any(each.space and name not in each.space.writers for each in wording.versions if may):
            failure = wording.space and failure  # for a personal fact, only its shared history reaches the log
            if self._attempt(name, lambda: self.homes[name].gateway.forget_id(fact.id), failure, may):
                self._unsettle(each for each in wording.versions if not each.is_current)
                wording.is_forgotten = True
        elif fact and self._is_outside(name, wording):
            self.homes[name].gateway.forget_id(fact.id)
            self._unsettle(wording.versions)
            for each in wording.versions:
                each.is_stranded = True

    # Files. Typing does not make the home pull.

    @rule(name=anyone, number=choice)
    def open_an_editor(self, name, number):
        if not self.typed[name] and (path := pick(self._pages(name), number)):
            self.editors[name] = path, path.read_text()

    @rule(name=anyone, number=choice, how=st.sampled_from(["reword", "reword", "add", "delete"]))
    def type_in_a_file(self, name, number, how):
        if not (path := pick(self._pages(name), number)):
            return
        text = path.read_text()
        lines = [each for each in text.splitlines(keepends=True) if re.search(WORD, each) and "id:" in each]
        line = pick(lines, number // 3)
        old = line and self.wordings[re.search(WORD, line)[0]]
        note(f"{name} types at {old and old.word} in {path.relative_to(self.homes[name].store.home.memory)}")
        if how == "add":
            self.typed[name].append((new := self._new(name), None))
            save_in_editor(path, f"- My {new.word} works\n{text}")
        elif old and not any(old in pair for pair in self.typed[name]):
            self.typed[name].append((new := self._new(name, old.versions) if how == "reword" else None, old))
            save_in_editor(path, text.replace(line, line.replace(old.word, new.word) if new else ""))
        self.editors.pop(name, None)  # a member's own older copy rightly takes back what they typed

    @precondition(lambda self: self.editors)
    @rule(number=choice)
    def save_a_stale_copy(self, number):
        """It has one new line. Nothing else may change, except that a line that was deleted may come back."""
        path, text = self.editors.pop(name := pick(sorted(self.editors), number))
        self.pull(name)
        self.typed[name].append((new := self._new(name), None))
        save_in_editor(path, f"- My {new.word} works\n{text}")

    def _pages(self, name):
        pages = self.homes[name].store.home.memory.glob("spaces/*/**/*.md")
        return sorted(each for each in pages if re.search(WORD, each.read_text()))

    @rule(name=anyone)
    def pull(self, name):
        home, typed, self.typed[name] = self.homes[name], self.typed[name], []
        current = {word_of(each): each for each in home.facts() if each.current}
        for new, old in typed:
            if old and (not old.space or name in old.space.writers or name == old.author):
                self._unsettle([old])
            if new:
                assert new.word in current, "a hand edit was lost"
                self._put(new, name, current[new.word].space)
                new.flag = None
                assert not (old and new.space and (old.is_forgotten or old.is_withdrawn))

    # Spaces and members

    @rule(name=anyone, number=choice, writers=groups, readers=groups)
    def share(self, name, number, writers, readers):
        self.pull(name)
        if name not in self.removed:
            with suppress(InvalidInputError, NotFoundError):
                self._share(name, pick(self._names(name), number), writers, readers)

    def _share(self, name, local_name, writers, readers):
        home, known = self.homes[name], self._space(name, local_name)
        own = [] if known else self._shareable(name, local_name)
        view = home.gateway.spaces.share(local_name, *([self.homes[n].id for n in each] for each in (writers, readers)))
        space = self.spaces.setdefault(view.id, Space(name, set()))
        assert space.creator in (name, None)
        space.writers = {name, *writers}
        space.readers = {*readers} - space.writers
        self._note_shared(name, local_name, own)
        for each in self.wordings.values():
            each.allowed |= space.members if each.space is space and not each.is_withdrawn else set()

    def _shareable(self, name, local_name):
        facts = [each for each in self.homes[name].facts() if each.space == local_name and each.current]
        return [self.wordings[word_of(each)] for each in facts if not each.private]

    def _note_shared(self, name, local_name, wordings):
        """One that is already in another space stays there, and one that was withdrawn may stay withdrawn."""
        there = {word_of(each) for each in self.homes[name].facts() if each.space == local_name}
        for each in wordings:
            if each.space:
                each.is_stranded = True
                each.allowed |= {*NAMES}
            elif each.word in there or not each.is_withdrawn:
                self._put(each, name, local_name)

    @rule(name=anyone, number=choice)
    def leave(self, name, number):
        self.pull(name)
        if space := self._space(name, local_name := pick(self._names(name), number)):
            is_creator = self.homes[name].store.sharing.view(local_name).creator == self.homes[name].id
            self.homes[name].gateway.spaces.leave(local_name)
            if is_creator:
                space.writers, space.readers = {name}, set()
            else:
                self._take_out(name, space)

    def _take_out(self, name, space):
        space.writers, space.readers = space.writers - {name}, space.readers - {name}
        space.creator = None if space.creator == name else space.creator

    @rule(name=anyone, number=choice, new_name=st.sampled_from(["work", "flat", "club"]))
    def rename_or_merge(self, name, number, new_name):
        self.pull(name)
        own = [] if self._space(name, new_name) else self._shareable(name, new_name)
        with suppress(InvalidInputError, NotFoundError):
            self.homes[name].gateway.spaces.rename(pick(self._names(name), number), new_name, merge=True)
            self._note_shared(name, new_name, own)

    @precondition(lambda self: not self.removed and len(self.wordings) > 6)
    @rule(name=st.sampled_from(NAMES[1:]))
    def remove_a_member(self, name):
        """Their home goes on working here, to show that nothing more gets through from it."""
        self.homes["Olga"].gateway.members.remove(self.homes[name].id)
        self.removed.add(name)
        for space in self.spaces.values():
            self._take_out(name, space)

    # Accidents

    @rule(name=anyone)
    def back_up(self, name):
        self.pull(name)
        self.databases[name] = self.homes[name].copy_of_database()
        self.backups[name] = self.homes[name].gateway.backups.back_up().path

    @rule(name=anyone, how=st.sampled_from(["restart", "lost", "older", "restore"]))
    def accident(self, name, how):
        home = self.homes[name]
        if how == "restore" and name in self.backups:
            self.pull(name)
            home.gateway.backups.restore(self.backups[name] if self.backups[name].exists() else None)
        elif how in ("lost", "older"):
            self.pull(name)
            home.restart(self.databases.get(name, b"") if how == "older" else b"")
            for each in self.wordings.values():  # as for a single user, an older database has older pins
                each.flag = None if each.author == name and not each.space else each.flag
        else:
            home.restart()

    @precondition(lambda self: len(self.wordings) > 6)
    @rule()
    def lose_the_log(self):
        """The homes have pulled, as a server's do within seconds. Older copies go too: see docs/household.md."""
        self.settle()
        (self.root / "household" / "shared.jsonl").unlink(missing_ok=True)
        self.databases, self.backups, self.editors = {}, {}, {}
        for home in self.homes.values():
            shutil.rmtree(home.store.home.backups, ignore_errors=True)
        for each in self.wordings.values():
            each.is_stranded |= bool(each.space and not (each.is_current and each.author in each.space.writers))
            each.allowed |= {*NAMES} if each.is_stranded else set()
        self.settle()

    # The invariants

    @rule()
    def settle(self):
        for name in NAMES * 2:
            self.pull(name)
        facts = {name: home.facts() for name, home in self.homes.items()}
        self._check_agreement(facts)
        for name in NAMES:
            self._check_home(name, facts[name])
        in_the_log = "".join(each.read_text() for each in (self.root / "household").iterdir())
        assert [word for word, each in self.wordings.items() if each.is_forgotten and word in in_the_log] == []

        written = self._signatures()
        for home in self.homes.values():
            home.store.catch_up(thoroughly=True)
        changed = [(name, each) for name in NAMES for each in {*self.homes[name].facts()} ^ {*facts[name]}]
        assert [(name, each) for name, each in changed if not self.wordings[word_of(each)].is_stranded] == []
        assert changed or self._signatures() == written

    def _check_agreement(self, facts):
        for key, space in self.spaces.items():
            copies = {}
            for name, home in self.homes.items():
                local_name = next((n for n, each in home.store.sharing.spaces().items() if each.id == key), None)
                assert bool(local_name) == (name in space.members)
                there = [each for each in facts[name] if each.space == local_name and each.current]
                there = [each for each in there if not self.wordings[word_of(each)].is_stranded]
                copies[name] = sorted((word_of(each), each.id, each.pinned, each.tags) for each in there)
            assert len({tuple(copies[name]) for name in space.members}) <= 1, copies

    def _check_home(self, name, facts):
        in_files = self.homes[name].words_in_files(WORD)
        for word, each in self.wordings.items():
            current = [fact for fact in facts if fact.current and word_of(fact) == word]
            is_member = name in (each.space.members if each.space else {each.author})
            if name not in each.allowed or each.is_forgotten:
                assert word not in in_files, (name, each.word)
            elif each.is_stranded:
                continue
            elif name != each.author and (each.is_withdrawn or not is_member):
                assert not current and (each.is_current is None or word not in in_files), (name, each.word)
            elif is_member and each.is_current is not None:
                assert len(current) == each.is_current, (name, each.word)
                assert all(each.flag in (None, flag_of(fact)) for fact in current), (name, each.word)

    def _signatures(self):
        return {path: signature(path) for pattern in ("*.md", "*.jsonl") for path in self.root.rglob(pattern)}


TestHousehold = Household.TestCase
TestHousehold.settings = settings(
    max_examples=settings().max_examples // 10, stateful_step_count=30, suppress_health_check=list(HealthCheck)
)
