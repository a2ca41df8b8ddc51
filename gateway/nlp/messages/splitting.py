"""Splits a message into clauses that make sense alone: by its punctuation, and then by the tagger."""

import re
from dataclasses import replace
from itertools import pairwise

from gateway.models.loaded import LoadedModels
from gateway.nlp import commands, lexicon, locales
from gateway.nlp.messages.fragments import completed, is_exception
from gateway.nlp.messages.requests import parts_of, read_request
from gateway.nlp.messages.spans import MOST_WORDS
from gateway.nlp.parsing.clauses import Clause, split, without_lead_in
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import read

MOST_CLAUSES = 60  # the tagger reads these; of the rest, only those whose words suggest a fact

_JOINING = re.compile(rf"^{locales.phrases('clauses.conjunctions')} ", re.IGNORECASE)


def clauses_of(message: str, after: str, nlp: LoadedModels) -> list[Clause]:
    """`after` is the fact said just before, which a fragment may refer to."""
    clauses: list[Clause] = []
    for whole in split(message, after=after):
        if not nlp.available or len(clauses) > MOST_CLAUSES or len(whole.wording.split()) > MOST_WORDS:
            clauses.append(whole)
            continue
        for each in _parts(whole, nlp):
            if not each.has_question_mark and each.wording.endswith(each.text):
                previous, text = clauses[-1].text if clauses else after, each.text
                is_an_exception = is_exception(each.wording) or is_exception(_word_before(each, message))
                text = completed(
                    text, previous, nlp, is_same_sentence=not each.opens_sentence, is_exception=is_an_exception
                )
                each = replace(each, text=text)
            clauses.append(each)
    return clauses


def _word_before(clause: Clause, message: str) -> str:
    return "".join(message.partition(clause.wording)[0][-20:].split()[-1:])


def _parts(clause: Clause, nlp: LoadedModels) -> list[Clause]:
    """Splits a clause that holds several facts or questions, unless that would cut a fact off from its subject."""
    wordings = [*parts_of(clause.wording, nlp)] if clause.wording.endswith(clause.text) else []
    if len(wordings) < 2 or commands.to_remember(clause.text) is not None:
        return [clause]
    parts = [read_request(each, nlp) for each in wordings]
    for left, right in pairwise(parts):
        is_about_another = bool(read(left.text, nlp).subjects) and not parse(right.text).is_in_first_person
        is_cut_off = left.intent == right.intent == "fact" and is_about_another and not read(right.text, nlp).subjects
        rest = parse(_JOINING.sub("", right.text))
        is_cut_off |= right.intent == "fact" and rest.verb_at is None and rest.opens_with(lexicon.PREPOSITIONS | {"a"})
        is_cut_off |= left.intent == "fact" and parse(left.text).words[-1:] in (("que",), ("that",))
        if is_cut_off or "chatter" in (left.intent, right.intent) or not rest.content:
            return [clause]
    return [
        replace(
            clause,
            wording=each.text,
            text=_JOINING.sub("", without_lead_in(each.text)).rstrip(",") or each.text,
            has_question_mark=clause.has_question_mark and each.intent != "fact",
            opens_sentence=clause.opens_sentence and each is parts[0],
        )
        for each in parts
    ]
