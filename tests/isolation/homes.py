"""Members whose gateways are opened apart, as in separate processes, so that a home pulls only when it is told to."""

import os
import re
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from gateway.app.gateway import Gateway
from gateway.base.settings import validated
from layers.contract import LayerError
from layers.files import signature
from tests.internals import internals


class Killed(BaseException):
    """Stands for the end of the process: nothing in the product catches it."""


class Home:
    def __init__(self, root, member_id="owner"):
        self.id, self._root = member_id, root
        self.open()

    def open(self):
        settings = validated({"home": self._root, "embedding_model": "off", "database_url": ""})
        self.gateway = Gateway(settings if self.id == "owner" else settings.of_member(self.id))
        self.store = internals(self.gateway).store

    def invite(self, name):
        member, code = self.gateway.members.invite(name)
        self.store.sharing.directory.join(code)
        return Home(self._root, member.id)

    def restart(self, database=None):
        """`database` takes the place of the home's. With b"" it is lost."""
        self.gateway.close()
        if database is not None:
            for path in self.store.home.root.glob(f"{self.store.home.database.name}*"):
                path.unlink()
            if database:
                self.store.home.database.write_bytes(database)
        self.open()
        if database == b"":
            self.gateway.backups.recover()

    def copy_of_database(self):
        self.store.copy_to(path := self._root.parent / "copy.db")
        content = path.read_bytes()
        path.unlink()
        return content

    def pull(self):
        self.store.catch_up(timeout=60)

    def facts(self):
        self.pull()
        return [*self.store.everything().values()]

    def texts(self, space=None):
        return sorted(each.text for each in self.facts() if each.current and space in (None, each.space))

    def page(self, space):
        return self.store.home.memory / ("MEMORY.md" if space == "personal" else f"spaces/{space}/MEMORY.md")

    def type_in(self, space, old, new):
        save_in_editor(self.page(space), self.page(space).read_text().replace(old, new))

    def words_in_files(self, pattern):
        """The owner's home also holds the others' homes and the log, which are left out."""
        places = [each for each in self.store.home.root.iterdir() if each.name not in ("members", "household")]
        files = [path for place in places for path in (place, *place.rglob("*")) if path.is_file()]
        return {word for path in files for word in re.findall(pattern, path.read_bytes().decode("latin-1"))}

    @contextmanager
    def failing(self, how):
        """Once the log has been written, the home's own writes fail: by a "kill", or for a "full disk"."""
        store, log = self.store, self.store.sharing.directory.log.path
        before = signature(log)

        def fail(owner, name, error):
            real = getattr(owner, name)

            def write(*arguments, **options):
                if signature(log) != before:
                    raise Killed if how == "kill" else error
                return real(*arguments, **options)

            stack.enter_context(patch.object(owner, name, write))

        with ExitStack() as stack:
            fail(store, "_apply", LayerError("The disk is full."))
            fail(store.markdown, "put", LayerError("The disk is full."))
            fail(store.journal, "add", OSError(28, "No space left on device"))
            fail(store.tombstones, "forget", OSError(28, "No space left on device"))
            yield


def save_in_editor(path, text):
    """The file is dated a second ago, so that nothing waits for the editor to finish."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, ns=(earlier := path.stat().st_mtime_ns - 10**9, earlier))
