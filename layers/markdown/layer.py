"""Facts as lines in Markdown files. It writes only to files whose edits have been merged."""

import math
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

from layers.contract import LayerError, Query
from layers.fact import DEFAULT_SPACE, TASK, Fact
from layers.markdown import checklists, layout
from layers.markdown.folder import Folder
from layers.markdown.lines import Line, parse
from layers.markdown.page import AUTO_LOADED, PRIVATE, FileCopy, IsDead, Page, UnmergedEditError
from layers.markdown.passages import Passage, cut, passages_in
from layers.stamp import write_stamp
from layers.words import query_words, stem_keys


class MarkdownLayer:
    """The files under `root`. `bases` is the folder for their merge bases."""

    name = "markdown"

    def __init__(self, root: Path, bases: Path) -> None:
        self._folder = Folder(root, bases)
        self._lock = threading.RLock()
        self._write_problem: str | None = None

    def put(self, facts: Sequence[Fact]) -> None:
        """Writes current facts and removes retired ones. A replacement is done in a single write."""
        with self._writing():
            latest = {fact.id: fact for fact in facts}.values()
            for fact in (each for each in latest if each.current):
                self._place(fact)
            for fact in (each for each in latest if not each.current):
                if found := self._find(fact.id):
                    page, line = found
                    successor = page.by_id.get(fact.successor or "")
                    if successor and successor.id not in page.base:
                        layout.put_in_place_of(page, line, successor)
                    page.drop(line)

    def remove(self, ids: Sequence[str]) -> None:
        with self._writing():
            texts = {line.text for _, line in filter(None, map(self._find, ids))}
            self._folder.remove_from_stray_copies(ids, texts)
            for page, line in filter(None, map(self._find, ids)):
                page.drop(line)
            self._drop_done(ids)

    def search(self, query: Query) -> Sequence[Fact]:
        with self.pages() as everything:
            pages = [page for page in everything if query.space in (None, page.space)]
            total = sum(len(page.index) for page in pages)
            scores: Counter[tuple[Page, int]] = Counter()
            for keys in map(stem_keys, query_words(query.text)):
                found = {(page, at) for page in pages for key in keys for at in page.index.with_key(key)}
                # Rarer words count for more, and shorter lines break ties.
                rarity = math.log(1 + total / len(found)) if found else 0
                scores.update({(page, at): rarity + 1 / page.index.lengths[at] for page, at in found})
            return [page.fact(page.index.line(at)) for (page, at), _ in scores.most_common(query.limit)]

    def list(self, space: str | None = None) -> Sequence[Fact]:
        with self.pages() as pages:
            return [page.fact(line) for page in pages if space in (None, page.space) for line in page.by_id.values()]

    def as_written(self, space: str, names: Sequence[str]) -> Sequence[Fact]:
        """Reads only the named files, including lines that were added by hand and have no id yet."""
        pages = (self._folder.page(space, name) for name in names)
        return [page.fact(line) for page in pages for line in page.items]

    def auto_loaded(self, space: str) -> str:
        with self.pages() as pages:
            return "".join(page.text for page in pages if page.is_auto_loaded and page.space == space)

    def list_names(self, space: str | None) -> Sequence[tuple[str, str]]:
        """Returns the space and the name of each list that has a file, even one with no items."""
        with self.pages() as pages:
            found = [page for page in pages if page.list_name and not page.blank and space in (None, page.space)]
            return [(page.space, page.list_name) for page in found]

    def start_list(self, space: str, list_name: str) -> None:
        """Writes a file for a list that has no items yet."""
        with self._writing():
            if (page := self._checklist(space, list_name)).blank:
                checklists.introduce(page)
                page.write("")

    def delete_list(self, space: str, list_name: str) -> None:
        """Deletes a list's file, if there is nothing in it."""
        with self._writing():
            if checklists.is_empty(page := self._checklist(space, list_name)) and not page.blank:
                page.delete()

    def file_of(self, fact_id: str) -> Path | None:
        with self.pages():
            return found[0].path if (found := self._find(fact_id)) else None

    def version(self) -> object:
        """Returns a value that changes when a file does. It reads no file and takes no lock."""
        return self._folder.version()

    def health(self) -> str | None:
        try:
            with self.pages():
                return self._write_problem
        except LayerError as error:
            return str(error)

    @contextmanager
    def pages(self) -> Iterator[Sequence[Page]]:
        """Locks the layer and yields the files as they are on disk, for the gateway to merge."""
        with self._lock:
            try:
                self._folder.refresh()
                yield self._folder.pages
            except OSError as error:
                raise LayerError(
                    f"Markdown: {error.strerror or error} ({error.filename or self._folder.root}). "
                    "Check the free space and the folder's permissions."
                ) from error

    def settle(self, facts: Sequence[Fact]) -> None:
        """After a merge, writes these facts and moves the most important ones back to a MEMORY.md that has room."""
        with self._writing():
            for fact in facts:
                self._place(fact)
            for page in (page for page in self._folder.pages if not page.is_private):
                for fact in [page.fact(line) for line in page.items if "private" in line.stamp.split()]:
                    self._place(fact)
            if (main := self._folder.page(DEFAULT_SPACE, AUTO_LOADED)).blank and not main.dirty:
                layout.introduce(main)
            for space in {page.space for page in self._folder.pages}:
                self._promote(self._folder.page(space, AUTO_LOADED))

    def refile(self, titles: Mapping[str, str]) -> None:
        """Moves the lines of MEMORY.md with these ids to these sections, except those that the owner has touched."""
        with self._writing():
            for page, line in filter(None, map(self._find, titles)):
                if page.is_auto_loaded and layout.is_misfiled(page, line, titles[line.id]):
                    page.drop(line)
                    layout.insert(page, line, titles[line.id])

    def translate(self, space: str, language: str) -> None:
        """Puts the headings that Recuerda wrote in the space's MEMORY.md into the language."""
        with self._writing():
            layout.translate(self._folder.page(space, AUTO_LOADED), language)

    def passages(self) -> Sequence[Passage]:
        with self.pages() as pages:
            return [passage for page in pages if not page.is_private for _, passage in passages_in(page)]

    def make_private(self, passage: Passage, sentences: Sequence[str]) -> None:
        """Moves these sentences of a line of prose, or else the whole line, to private.md as a fact."""
        with self._writing():
            page, private = (self._folder.page(passage.space, name) for name in (passage.file, PRIVATE))
            for line in [line for line, each in passages_in(page) if each == passage]:
                [item] = parse(f"- {cut(page, line, passage, sentences)}{page.newline}")
                if item.role == "item":
                    item.stamp = write_stamp(Fact(item.text, origin="file"))
                if all(each.text != item.text for each in private.lines):  # an editor may save it again
                    layout.insert(private, item, line.heading or layout.OTHER)

    def prose(self) -> Sequence[Fact]:
        """Returns each line of prose as it was typed, including its Markdown syntax."""
        with self.pages() as pages:
            lines = [(page, line) for page in pages for line in page.lines if line.role == "prose"]
            return [replace(page.fact(line), text=line.raw.strip().replace("\xa0", " ")) for page, line in lines]

    def remove_prose(self, space: str, sentence: str) -> None:
        with self._writing():
            for page in (page for page in self._folder.pages if page.space == space):
                for line in [each for each in page.lines if each.role == "prose"]:
                    if sentence in line.raw.replace("\xa0", " "):
                        cut(page, line, Passage(space, page.name, line.text, "", "", is_code=False), [sentence])

    def copies(self) -> Sequence[FileCopy]:
        with self.pages() as pages:
            return [*filter(None, map(Page.copy, pages))]

    def is_unused(self) -> bool:
        with self.pages() as pages:
            return all(page.is_unused for page in pages)

    def lost_among(self, files: Sequence[FileCopy]) -> Sequence[FileCopy]:
        """Returns the copies whose file here is missing or has no facts or prose."""
        with self.pages() as pages:
            in_use = {(page.space, page.name) for page in pages if not page.is_unused}
        return [copy for copy in files if (copy.space, copy.name) not in in_use]

    def restore(self, files: Sequence[FileCopy], is_dead: IsDead) -> int:
        """Restores files from their copies, as `Page.restore` does. Returns the number of prose lines restored."""
        with self._writing():
            return sum(self._folder.page(copy.space, copy.name).restore(copy, is_dead) for copy in files)

    def reload(self) -> None:
        """Discards the in-memory changes of a failed merge."""
        with self._lock:
            self._folder.discard_changes(everywhere=True)

    def shrink(self) -> None:
        """Keeps the files in memory in a compact form, which is as quick to search."""
        with self._lock:
            for page in self._folder.pages:
                page.pack()

    def warnings(self) -> Iterator[str]:
        """Yields warnings about the owner's own lines and files, which Recuerda may not move."""
        with self.pages() as pages:
            for path in self._folder.stray_copies():
                yield (
                    f"{path} looks like a copy that a sync tool or an editor left, so it is not read. Move any lines "
                    "that you want into the original and delete it, or give it a name of its own in topics/."
                )
            for page in (page for page in pages if page.is_auto_loaded):
                if not layout.fits(page.lines):
                    yield (
                        f"{page.path} is over 200 lines or 12,000 characters with your own text alone, so agents may "
                        "not load all of it. Move some lines to a file in topics/."
                    )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self.pages() as pages:
                if edited := next((page for page in pages if page.unmerged), None):
                    raise UnmergedEditError(f"{edited.name} has edits that are not merged yet.")
                try:
                    yield
                    self._flush()
                finally:
                    self._folder.discard_changes()
        except LayerError as error:
            self._write_problem = None if isinstance(error, UnmergedEditError) else str(error)
            raise
        self._write_problem = None

    def _flush(self) -> None:
        for space in {page.space for page in self._folder.pages if page.dirty}:
            self._fit(self._folder.page(space, AUTO_LOADED))
        # A line on the move is written to its new file first, so that a crash cannot lose it.
        dirty = [page for page in self._folder.pages if page.dirty]
        for page in sorted(
            dirty, key=lambda page: (page.by_id.keys() <= page.base.keys(), not page.is_private, page.is_auto_loaded)
        ):
            if not page.is_auto_loaded:
                for line in page.items:
                    line.write_stamp()
            if page.list_name and checklists.is_empty(page):
                page.delete()
            else:
                page.write(self._links(page))

    def _checklist(self, space: str, list_name: str) -> Page:
        pages = (page for page in self._folder.pages if page.space == space)
        return self._folder.page(space, checklists.file_for(list_name, pages))

    def _drop_done(self, ids: Sequence[str]) -> None:
        """Removes the lines of these tasks that the owner had ticked."""
        for page in self._folder.pages:
            for line in [each for each in page.done if each.id in ids]:
                page.drop(line)

    def _home(self, fact: Fact) -> Page:
        if reserved := layout.reserved_page(fact):
            return self._folder.page(fact.space, reserved)
        if fact.list_name:
            return self._checklist(fact.space, fact.list_name)
        return self._folder.page(fact.space, AUTO_LOADED)

    def _find(self, fact_id: str) -> tuple[Page, Line] | None:
        return next(((page, line) for page in self._folder.pages if (line := page.find(fact_id))), None)

    def _place(self, fact: Fact) -> None:
        kept = None
        if found := self._find(fact.id):
            page, line = found
            before = page.fact(line)
            # The store redacts keys and card numbers, so a line that has one is the only copy of it.
            kept = line if line.text == fact.text or (fact.private and "[redacted]" in fact.text) else None
            stays = (before.space, layout.reserved_page(before)) == (fact.space, layout.reserved_page(fact))
            is_retagged = (title := layout.section(fact)) != layout.section(before)
            stays &= before.list_name == fact.list_name and not (is_retagged and layout.is_misfiled(page, line, title))
            if stays and kept and page.is_private == fact.private and (before.pinned == fact.pinned or not fact.pinned):
                if write_stamp(before) != write_stamp(fact):
                    line.stamp = write_stamp(replace(fact, private=False))
                    line.write_stamp()
                    if fact.list_name:
                        line.write_box(is_ticked=fact.is_ticked)
                    page.changed()
                return
            page.move_out(line)
        if fact.kind == TASK:
            self._drop_done([fact.id])
        self._insert(page := self._home(fact), fact, kept)
        if page.is_auto_loaded and len(page.lines) % layout.FACTS_PER_TOPIC == 0:
            self._fit(page)  # keeps the page short, since each insertion scans all its lines

    def _insert(self, page: Page, fact: Fact, as_written: Line | None = None) -> None:
        if page.unmerged:
            raise UnmergedEditError(f"{page.name} has edits that are not merged yet.")
        # Lines in private.md have no "private" flag, so that moving one out of the file makes it ordinary.
        line = Line.of(replace(fact, private=False) if page.is_private else fact, page.newline)
        title = layout.section(fact)
        if as_written:  # with the owner's own formatting and comments
            line.raw, line.text, line.written = as_written.on_its_own() + page.newline, as_written.text, ""
            line.write_stamp()
            if fact.list_name:
                line.write_box(is_ticked=fact.is_ticked)
            if page.is_private and not fact.pinned and as_written.heading not in ("", *layout.SECTIONS):
                title = as_written.heading  # it may be all that says what a code is for
        if page.list_name:
            checklists.insert(page, line)
        else:
            layout.insert(page, line, title)

    def _links(self, page: Page) -> str:
        return layout.links(self._folder.topics(page.space)) if page.is_auto_loaded else ""

    def _fits(self, page: Page, *more: Line) -> bool:
        return layout.fits([*page.rendered(self._links(page), page.latest_revision + 1), *more])

    def _fit(self, page: Page) -> None:
        """Moves the least important movable lines to topic files until MEMORY.md is within its budget."""
        movable = [line for line in page.items if layout.is_movable(page, line)]
        owners = [line for line in page.items if line not in movable]
        # Ids on the owner's own lines are a convenience; they must not crowd facts out.
        if page.dirty and layout.fits([Line(line.raw + line.stamp) for line in owners], share=0.5):
            for line in page.items:
                line.write_stamp()
        movable.sort(key=lambda line: layout.importance(page.fact(line)), reverse=True)
        while movable and (len(movable) > layout.MOST_LINES or not self._fits(page)):
            fact = page.fact(movable[-1])
            page.drop(movable.pop())
            topics = (self._folder.page(fact.space, layout.topic_page(fact, number)) for number in count(1))
            self._insert(next(topic for topic in topics if len(topic.lines) < layout.FACTS_PER_TOPIC), fact)
        if self._links(page) != page.links:
            if page.blank and not page.dirty:
                layout.introduce(page)
            page.changed()

    def _promote(self, page: Page) -> None:
        spare = Line("\n" * 3 + " " * 200)  # room for a heading and a link, so that no line has to move back out
        if not self._fits(page, spare):
            return
        waiting = [
            (topic.fact(line), topic, line)
            for topic in self._folder.topics(page.space)
            for line in topic.items
            if layout.is_movable(topic, line) and not layout.reserved_page(topic.fact(line))
        ]
        for fact, topic, line in sorted(waiting, key=lambda each: layout.importance(each[0]), reverse=True):
            if not self._fits(page, spare, line):
                break
            topic.drop(line)
            self._insert(page, fact)
