"""Finds secrets in text stored without the model: hand edits, restores, older facts and saves during loading."""

import json
import threading
from contextlib import suppress
from dataclasses import replace

from gateway.access.privacy import is_a_secret, may_leave
from gateway.base.errors import StorageError
from gateway.base.redaction import redact
from gateway.base.spaces import is_project
from gateway.models.loaded import LoadedModels
from gateway.models.loader import Models
from gateway.nlp.parsing.clauses import sentences
from gateway.nlp.secrets.classifier import VERSION, is_secret
from gateway.nlp.secrets.rules import continues_a_secret, is_secrets_heading
from gateway.store.store import Store
from layers.contract import LayerError
from layers.fact import NOT_SECRET, Fact, digest
from layers.markdown import Passage

MAX_WORDS_UNDER_A_LABEL = 4
WAIT_SECONDS = 2  # for a batch that another thread is checking, which may hold what an agent is about to read


class Screening:
    """Makes the secrets that it finds private. Checkpoints record how far it has got."""

    def __init__(self, store: Store, models: Models) -> None:
        self._store, self._models = store, models
        self._running = threading.Lock()
        self._files_judged_at: tuple[int, bool] | None = None  # (store.repairs, whether the model was loaded)

    def may_send(self, fact: Fact) -> bool:
        """The last check before a fact goes to a remote layer. Returns False while the model is still loading."""
        nlp = self._models.get()
        if not nlp.available and self._models.state != "off":
            return False
        with suppress(LayerError, StorageError):
            if fact.origin == "file" and not self._judge_files(nlp, most=50):
                return False  # the heading above its line may make it a secret
            if is_a_secret(fact, nlp):
                self._make_private(fact.id, fact.text)
            return (stored := self._store.fact(fact.id)) is not None and may_leave(stored) and stored.text == fact.text
        return False

    def run(self, most: int) -> bool:
        """Moves secrets to private.md, which removes them from remote layers. Returns whether more remain to check."""
        if self._running.acquire(timeout=WAIT_SECONDS):
            try:
                with suppress(LayerError, StorageError):
                    has_more = self._judge_facts(most)
                    return not self._judge_files(self._models.loaded, most) or has_more
            finally:
                self._running.release()
        return False

    def _judge_facts(self, most: int) -> bool:
        """Checks changed facts and returns whether more remain. Those checked by keywords alone are redone later."""
        checkpoints = self._store.checkpoints
        by_model, by_words = f"secrets {VERSION} {self._models.name}", f"secrets {VERSION}"
        done = int(checkpoints.get(by_model) or 0)
        if not self._store.facts.changed_since(done, 1):
            return False
        nlp = self._models.get()
        after = done if nlp.available else max(done, int(checkpoints.get(by_words) or 0))
        changed = self._store.facts.changed_since(after, most)
        for fact in self._store.get([*changed]).values():
            if may_leave(fact) and is_a_secret(fact, nlp):
                self._make_private(fact.id, fact.text)
        if changed:
            checkpoints.put(by_model if nlp.available else by_words, str(max(changed.values())))
        return len(changed) == most

    def _judge_files(self, nlp: LoadedModels, most: int) -> bool:
        """Checks the owner's prose, and items whose label marks them as secret. Returns whether all are checked."""
        state = self._store.repairs, nlp.available
        if state == self._files_judged_at:
            return True
        passages = {digest(f"{VERSION} {each.label} {each.text}"): each for each in self._store.markdown.passages()}
        before = {*json.loads(self._store.checkpoints.get("secrets in files") or "[]")}
        waiting = [key for key in passages if key not in before]
        nlp = self._models.get() if waiting and not nlp.available else nlp
        batch = waiting[:most] if nlp.available else waiting
        cleared = before & passages.keys() | {key for key in batch if not self._move_secret(passages[key], nlp)}
        if cleared != before and (nlp.available or not waiting):
            self._store.checkpoints.put("secrets in files", json.dumps([*cleared]))
        self._files_judged_at = state if batch == waiting else None
        return batch == waiting

    def _move_secret(self, passage: Passage, nlp: LoadedModels) -> bool:
        def has_secret(text: str) -> bool:
            is_about_software = passage.is_code or is_project(passage.space)
            return redact(text) != text or is_secret(text, nlp, is_about_software=is_about_software)

        is_short = passage.label and len(passage.text.split()) <= MAX_WORDS_UNDER_A_LABEL
        by_label = is_secrets_heading(passage.label) or bool(
            is_short and has_secret(f"{passage.label}: {passage.text}")
        )
        if passage.fact_id:
            return by_label and self._make_private(passage.fact_id, None)
        said = [*sentences(passage.text)]
        found = [at for at, sentence in enumerate(said) if has_secret(sentence)]
        if not (by_label or found):
            return False
        end = found[-1] + 1 if found else 0
        end += end < len(said) and continues_a_secret(said[end])
        with self._store.lock():
            self._store.markdown.make_private(passage, [] if by_label else said[found[0] : end])
        self._store.catch_up(thoroughly=True)
        return True

    def _make_private(self, fact_id: str, judged: str | None) -> bool:
        with self._store.lock():
            fact = self._store.fact(fact_id)
            if fact is None or not may_leave(fact) or NOT_SECRET in fact.tags or judged not in (None, fact.text):
                return False
            self._store.commit([replace(fact, private=True)])
            return True
