"""Replaces the parts of a text that repeat a forgotten fact with "[forgotten]"."""

import re
from collections.abc import Collection, Iterable, Sequence

from gateway.base.redaction import FORGOTTEN
from gateway.nlp import lexicon
from gateway.nlp.parsing.clauses import sentences, split
from gateway.nlp.parsing.statement import Statement, parse
from gateway.nlp.when.phrases import fold_aligned
from layers.words import content_words, stem_keys, text_keys, words

_TITLE = re.compile(r"\b(?i:dra?|doctora?|mrs?|ms|miss|sra?|señora?|don|doña|prof|professor)\.? (?=[A-ZÁÉÍÓÚÑ])")


def without_titles(text: str) -> str:
    """Removes titles such as "Dr." before names, since people often omit them."""
    return _TITLE.sub("", text)


def blank_run(text: str, run: Sequence[str]) -> str:
    """Blanks each occurrence of this sequence of words, ignoring case, accents and punctuation."""
    pattern = r"(?:['’]\w\w?)?[\W_]+".join("['’]?".join(map(re.escape, word)) for word in run)
    for found in reversed([*re.finditer(rf"(?<![^\W_]){pattern}(?![^\W_])", fold_aligned(text))]):
        text = text[: found.start()] + FORGOTTEN + text[found.end() :]
    return text


def scrub(text: str, wordings: Collection[str], spared: Collection[str], *, is_source: bool) -> str:
    """Blanks the clauses that repeat any of `wordings`. Text that other facts came from (`spared`) is kept."""
    for wording in sorted(wordings, key=len, reverse=True) if is_source else ():
        if not any(wording in other for other in spared):
            text = _blank(text, wording)
    for clause in dict.fromkeys(each.wording for each in split(text)):
        if not any(other in clause for other in spared) and repeats(clause, wordings):
            text = _blank(text, clause)
    # No one clause holds all of "we chose X, because Y".
    if compound := [each for each in wordings if len(split(each)) > 1]:
        for sentence in [*sentences(text)]:
            if not any(other in sentence for other in spared) and repeats(sentence, compound):
                text = _blank(text, sentence)
    return text


def _blank(text: str, wording: str) -> str:
    edge = "[A-Za-z0-9]"
    words_only = wording.rstrip(".!?") or wording  # the full stop stays, to keep the next sentence apart
    return re.sub(f"(?<!{edge}){re.escape(words_only)}(?!{edge})", FORGOTTEN, text)


def repeats(clause: str, wordings: Iterable[str]) -> bool:
    """Whether the clause has all the content words of a wording, about the same people.

    A wording with fewer than two content words must appear word for word.
    """
    keys = text_keys(clause)
    for wording in wordings:
        needed = content_words(wording)
        if len(needed) < 2:
            if f" {' '.join(words(wording))} " in f" {' '.join(words(clause))} " and words(wording):
                return True
        elif all(stem_keys(word) & keys for word in needed) and _same_people(parse(clause), parse(wording)):
            return True
    return False


def _same_people(clause: Statement, wording: Statement) -> bool:
    """Whether both are about the same people. Where Marta lives is not where the owner lives."""
    names = [token for token in clause.tokens[1:] if token.is_name]
    is_about_another = not clause.has_any(lexicon.SELF) and not all(map(wording.has, names))
    return clause.kin == wording.kin and not (is_about_another and not wording.subject)
