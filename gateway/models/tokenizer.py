"""Saves and loads a model's tokenizer in a form that needs little memory.

`tokenizers` needs 270 MB and two seconds for a multilingual vocabulary, so SentencePiece holds that part instead.
"""

import json
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import tokenizers
from sentencepiece import SentencePieceProcessor


class Tokens(NamedTuple):
    ids: list[int]
    kinds: list[int]  # which of two texts each belongs to
    word_starts: list[int]  # where each of `text.split()` begins, as far as they fit


def write_tokenizer(source: Path, most_tokens: int, folder: Path) -> None:
    """Converts a Hugging Face tokenizer.json to the files that `Tokenizer` loads."""
    original = tokenizers.Tokenizer.from_file(str(source))
    original.no_padding()
    original.no_truncation()
    # The special tokens around one text and around two, with None where a text goes.
    templates = []
    for sample in (original.encode("a"), original.encode("a", "a")):
        slots = zip(sample.ids, sample.type_ids, sample.special_tokens_mask, strict=True)
        template: list[tuple[int | None, int]] = []
        for token, kind, is_special in slots:
            if is_special or not template or template[-1][0] is not None:
                template.append((token if is_special else None, kind))
        templates.append(template)
    description = json.loads(original.to_str())
    if description["model"]["type"] == "Unigram":
        (folder / "pieces.model").write_bytes(
            _as_sentencepiece(description["model"]["vocab"], description["model"]["unk_id"])
        )
        description |= {"model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}, "added_tokens": []}
    (folder / "tokenizer.json").write_text(json.dumps(description))
    (folder / "templates.json").write_text(json.dumps({"most_tokens": most_tokens, "templates": templates}))


def _as_sentencepiece(vocabulary: list[tuple[str, float]], unknown: int) -> bytes:
    from sentencepiece import sentencepiece_model_pb2  # only conversion needs protobuf

    model = sentencepiece_model_pb2.ModelProto()  # type: ignore[attr-defined]
    for index, (piece, score) in enumerate(vocabulary):
        kinds = model.SentencePiece
        is_special = score == 0 and piece[0] + piece[-1] in ("<>", "[]")
        kind = kinds.UNKNOWN if index == unknown else kinds.CONTROL if is_special else kinds.NORMAL
        model.pieces.add(piece=piece, score=score, type=kind)
    model.normalizer_spec.add_dummy_prefix = model.normalizer_spec.remove_extra_whitespaces = False
    return bytes(model.SerializeToString())


class Tokenizer:
    """Splits one text, or a pair, into a model's tokens."""

    def __init__(self, folder: Path) -> None:
        self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        pieces = folder / "pieces.model"
        self._pieces = SentencePieceProcessor(model_file=str(pieces)) if pieces.exists() else None
        about = json.loads((folder / "templates.json").read_text())
        self._most_tokens, self._templates = about["most_tokens"], about["templates"]
        self.room: int = self._most_tokens - len(self._templates[0]) + 1  # for one text
        self._ids = lru_cache(maxsize=20_000)(self._ids_of)

    def count(self, text: str) -> int:
        return sum(len(self._ids(f" {word}")) for word in _words(text))

    def encode(self, *texts: str) -> Tokens:
        """Tokenizes one text or a pair, truncated to the model's limit."""
        template, remaining = self._templates[len(texts) - 1], iter(texts)
        room = (self._most_tokens - len(template)) // len(texts) + 1
        tokens = Tokens([], [], [])
        for special, kind in template:
            if special is None:
                self._add(next(remaining), tokens, len(tokens.ids) + room)
            else:
                tokens.ids.append(special)
            tokens.kinds.extend([kind] * (len(tokens.ids) - len(tokens.kinds)))
        return tokens

    def _add(self, text: str, tokens: Tokens, end: int) -> None:
        for number, word in enumerate(_words(text)):
            if len(tokens.ids) == end:
                return
            tokens.word_starts.append(len(tokens.ids))
            tokens.ids.extend(self._ids(f" {word}" if number else word)[: end - len(tokens.ids)])

    def _ids_of(self, text: str) -> list[int]:
        if self._pieces is None:
            return list(self._tokenizer.encode(text, add_special_tokens=False).ids)
        normalised = self._tokenizer.normalizer.normalize_str(text) if self._tokenizer.normalizer else text
        words = self._tokenizer.pre_tokenizer.pre_tokenize_str(normalised)
        return [token for word, _ in words for token in self._pieces.encode(word)]


def _words(text: str) -> list[str]:
    return (text.lower() if text.isupper() else text).split()
