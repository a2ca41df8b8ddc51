"""Turns a message into facts to save, questions to answer, and requests to forget or undo."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Literal, NamedTuple

from gateway.base.inputs import LIMITS
from gateway.models.loaded import NO_MODELS, LoadedModels
from gateway.nlp import commands, lexicon
from gateway.nlp.classifier import classify
from gateway.nlp.lists.headings import opens_with_a_verb, take_lists
from gateway.nlp.messages.forget_requests import ForgetRequest, opens_with_a_request, requests_in
from gateway.nlp.messages.labelling import is_asserted, is_blanked, label_clause
from gateway.nlp.messages.quotations import own_words, without_quotations
from gateway.nlp.messages.spans import MOST_WORDS
from gateway.nlp.messages.splitting import MOST_CLAUSES, clauses_of
from gateway.nlp.parsing.clauses import HEADING_ENDS, Clause, without_lead_in
from gateway.nlp.parsing.pronouns import resolved_in_question
from gateway.nlp.parsing.statement import parse
from gateway.nlp.secrets.classifier import is_secret
from gateway.nlp.secrets.rules import continues_a_secret

MOST_QUESTIONS = 10
_WORTH_READING = 0.1  # naive Bayes's probability of a fact
_CONTEXT = 600  # characters on each side of a clause


@dataclass(frozen=True)
class Hints:
    """A language model's opinion of a fact. It can confirm a borderline match, but the safety checks still apply."""

    relations: Mapping[str, Literal["same", "replaces"]] = field(default_factory=dict)  # by the id of a known fact
    # The fact never replaces another without the owner's word. Set if, say, only a language model found it.
    never_replaces: bool = False


NO_HINTS = Hints()


@dataclass(frozen=True)
class Draft:
    """A fact found in a message and not yet saved."""

    text: str
    wording: str  # as it stands in the message
    private: bool = False
    hints: Hints = NO_HINTS
    is_task: bool = False


@dataclass
class Understanding:
    """Everything that a message says and asks for."""

    facts: list[Draft] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    forget: list[ForgetRequest] = field(default_factory=list)
    undo: bool = False
    unsaved_items: int = 0  # list items that were not saved, although others in the list were
    has_more_questions: bool = False
    has_unsupported: bool = False  # it asks for something that Recuerda cannot do, such as booking a table
    has_overlong_fact: bool = False


class _LabelledClause(NamedTuple):
    clause: Clause
    label: str  # fact, question, unsupported or chatter
    facts: list[Draft]


def understand(message: str, nlp: LoadedModels, after: str = "") -> Understanding:
    """Returns the facts, questions and requests in a message.

    `after` is the fact said just before, which a pronoun may refer to.
    """
    understanding = Understanding()
    rest = _take_requests(own_words(message), understanding)
    rest, is_private = commands.in_private(rest)
    items, rest = take_lists(rest)
    understanding.facts = [Draft(each.text, each.wording, is_private, is_task=each.is_task) for each in items]
    clauses = [*_with_headings(clauses_of(rest, after, nlp))]
    understanding.has_overlong_fact = any(must_save and len(each.text) > LIMITS["fact"] for each, must_save in clauses)
    situation = ""
    for group in _group_clauses(_read_each(clauses, rest, nlp, is_private=is_private)):
        for clause, label, facts in _with_missed_items(group, understanding):
            understanding.facts += facts
            understanding.has_unsupported |= label == "unsupported"
            if label == "question":
                # "The sink is leaking, who do I call?" cannot be answered from its second half.
                is_bare = len(parse(clause.text[: LIMITS["query"]]).content) <= 2
                question = f"{situation if is_bare else ''}{clause.text}"[-LIMITS["query"] :]
                topic = understanding.facts[-1].text if understanding.facts else after
                understanding.questions.append(resolved_in_question(question, topic))
            is_situation = label == "chatter" and len(clause.text.split()) in range(3, 12)
            situation = f"{clause.text.rstrip('.!')}, " if is_situation else ""
    questions = [*dict.fromkeys(understanding.questions)]
    understanding.questions = questions[:MOST_QUESTIONS]
    understanding.has_more_questions = len(questions) > MOST_QUESTIONS
    understanding.facts = [*_without_repeats([*{each.text: each for each in understanding.facts}.values()])]
    return understanding


def _without_repeats(drafts: Sequence[Draft]) -> Iterator[Draft]:
    """Drops a phrase such as "my niece Ada" if the next fact repeats it: "my niece Ada loves horses"."""
    for draft, following in zip_longest(drafts, drafts[1:]):
        said = parse(draft.text)
        is_a_phrase = following and said.verb_at is None and following.text != following.wording and not draft.is_task
        if not (is_a_phrase and said.content and all(map(parse(following.text).has, said.content))):
            yield draft


def _read_each(
    clauses: Sequence[tuple[Clause, bool]], message: str, nlp: LoadedModels, *, is_private: bool
) -> Iterator[_LabelledClause]:
    """Labels each clause and extracts its facts, marking those that are secret as private."""
    after_secret, position, seen = False, 0, set[str]()
    for index, (clause, must_save) in enumerate(clauses):
        position = max(position, message.find(clause.wording, position, position + 2 * LIMITS["fact"]))
        around = message[max(0, position - _CONTEXT) : position + len(clause.wording) + _CONTEXT]
        continues = after_secret and continues_a_secret(clause.text) and not clause.has_question_mark
        must_save = must_save or continues or is_private
        after_secret = continues or is_secret(clause.text, nlp if index < MOST_CLAUSES else NO_MODELS)
        is_a_late_repeat = index >= MOST_CLAUSES and clause.text in seen
        if is_a_late_repeat or not (index < MOST_CLAUSES or must_save or after_secret or _is_worth_reading(clause)):
            yield _LabelledClause(clause, "question" if clause.has_question_mark else "chatter", [])
        else:
            label, found = label_clause(clause, around, nlp, must_save=must_save)
            private = continues or is_private or (after_secret and label == "fact" and len(found) == 1)
            yield _LabelledClause(clause, label, [Draft(each.text, each.wording, private) for each in found])
        seen.add(clause.text)
        position += len(clause.wording)


def _is_worth_reading(clause: Clause) -> bool:
    return len(clause.wording.split()) > MOST_WORDS or classify(clause.text, NO_MODELS)["fact"] > _WORTH_READING


def _group_clauses(labelled: Iterable[_LabelledClause]) -> Iterator[list[_LabelledClause]]:
    """Groups the clauses of one sentence, and the items of one list."""
    group: list[_LabelledClause] = []
    for each in labelled:
        is_next_item = each.clause.is_listed and group and (group[-1].clause.is_listed or ": " in group[0].clause.text)
        if group and each.clause.opens_sentence and not is_next_item:
            yield group
            group = []
        group.append(each)
    yield group


def _with_missed_items(group: Sequence[_LabelledClause], understanding: Understanding) -> list[_LabelledClause]:
    """Returns the group with the list items that the model missed turned into facts.

    The model judges each item alone, so it can miss one that resembles its neighbours. If it missed more items than it
    kept, none is added and they are counted in `unsaved_items`.
    """
    kept = [each for each in group if each.facts]
    missed = [each for each in group if not each.facts and _may_be_an_item(each.clause)]
    are_tasks = any(_is_a_task(each.clause) and opens_with_a_verb(each.clause.text) for each in kept)
    if any(each.clause.is_listed for each in group):
        if len(missed) > len(kept):
            understanding.unsaved_items += len(missed) if kept else 0
            return [*group]
    else:
        missed = [each for each in missed if are_tasks and _is_a_task(each.clause)]
    is_private = any(draft.private for each in kept for draft in each.facts)
    return [
        _LabelledClause(each.clause, "fact", [Draft(each.clause.text, each.clause.wording, is_private)])
        if each in missed
        else each
        for each in group
    ]


def _may_be_an_item(clause: Clause) -> bool:
    statement = clause.statement
    is_stated = is_asserted(clause) and bool(statement.words) and not statement.opens_with(lexicon.QUESTION_WORDS)
    return is_stated and len(clause.text) <= LIMITS["fact"] and not is_blanked(clause)


def _is_a_task(clause: Clause) -> bool:
    """Whether the clause looks like a task, such as "call the vet", and is not addressed to the assistant."""
    statement = clause.statement
    is_for_us = statement.has_any(lexicon.YOU | {"me"})
    return len(statement.content) >= 2 and statement.verb_at in (0, None) and not is_for_us


def _with_headings(clauses: Sequence[Clause]) -> Iterator[tuple[Clause, bool]]:
    """Yields each clause, and whether "remember" introduced it.

    A heading such as "Allergies:" is put before each of its items.
    """
    must_save, heading, is_introduced = False, "", False
    for clause, following in zip_longest(clauses, clauses[1:]):
        if clause.opens_sentence and not (is_introduced or clause.is_listed):
            must_save, heading = False, ""
        if (text := commands.to_remember(clause.text)) is not None:
            is_pointed_at = " that " in clause.text[:30].lower()  # "remember that film?"
            must_save = not _asks_to_recall(
                text, has_question_mark=clause.has_question_mark, is_pointed_at=is_pointed_at
            )
            clause = replace(clause, text=text, has_question_mark=not must_save)
        has_values_below = following is not None and following.is_listed and clause.text.endswith(HEADING_ENDS)
        is_introduced = clause.text.endswith(":") or has_values_below or not clause.text
        if is_introduced:
            heading = clause.text if len(clause.text) < 200 and text is None else ""
        elif heading and clause.opens_sentence and clause.statement.verb_at is None:
            yield replace(clause, text=f"{heading} {clause.text}"), must_save
        else:
            yield clause, must_save
            name, _, first_item = clause.text.partition(": ")  # "my meds: iron; zinc"
            heading = f"{name}:" if first_item and clause.opens_sentence and not heading and len(name) < 40 else heading


def _asks_to_recall(text: str, *, has_question_mark: bool, is_pointed_at: bool) -> bool:
    """Whether the text after "remember" asks for a fact, as a question word or "my locker number?" does."""
    rest = parse(text[: LIMITS["fact"]])
    states_nothing = rest.verb_at is None and not any(token.is_value for token in rest.tokens)
    names_a_thing = rest.opens_with(lexicon.DETERMINERS)
    opens_with_a_noun = any(each.kind == "word" and not each.is_capitalised for each in rest.tokens[:1])
    is_an_occasion = is_pointed_at and opens_with_a_noun and not rest.has_any(lexicon.COPULAS)
    is_bare = has_question_mark and ((names_a_thing and states_nothing) or is_an_occasion)
    return is_bare or text.partition(" ")[0].lower() in lexicon.QUESTION_WORDS


def _take_requests(text: str, understanding: Understanding) -> str:
    """Records the requests to forget or undo in `understanding`, and returns the rest of the text."""
    opening = without_lead_in(text[: LIMITS["query"]])
    if not (commands.to_remember(opening) or opens_with_a_request(opening)):
        text = without_quotations(text)
    understanding.forget, understanding.undo, rest = requests_in(text)
    return rest
