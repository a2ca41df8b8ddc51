"""Turns a message into facts to save, questions to answer, and requests to forget or undo."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, zip_longest
from typing import Literal, NamedTuple

from gateway.base.inputs import LIMITS
from gateway.base.redaction import CONTEXT, FORGOTTEN, REDACTED
from gateway.models.loaded import NO_MODELS, LoadedModels
from gateway.nlp import commands, lexicon, locales
from gateway.nlp.classifier import classify
from gateway.nlp.comparing.attributes import tells_of_a_move
from gateway.nlp.lists.headings import opens_with_a_verb, take_lists
from gateway.nlp.messages.forget_requests import ForgetRequest, opens_with_a_request, requests_in
from gateway.nlp.messages.fragments import completed, is_exception
from gateway.nlp.messages.requests import parts_of, read_request
from gateway.nlp.messages.spans import MOST_WORDS, in_long_clause, in_question, in_statement
from gateway.nlp.parsing.clauses import HEADING_ENDS, Clause, Piece, split, without_lead_in
from gateway.nlp.parsing.pronouns import resolved_in_question
from gateway.nlp.parsing.statement import parse
from gateway.nlp.reading import read
from gateway.nlp.secrets.classifier import is_secret
from gateway.nlp.secrets.rules import continues_a_secret, is_sensitive, secret_words
from gateway.nlp.when.fact_dates import names_its_end

MOST_CLAUSES = 60  # the model reads these; of the rest, only those whose words suggest a fact or a question
MOST_QUESTIONS = 10
_SURE_BY_WORDS, _FACT_CHANCE_BY_WORDS, _WORTH_READING, _FAINT_CHANCE = 0.75, 0.5, 0.1, 0.02
_CONTEXT = 600  # characters on each side of a clause
_QUESTION_CHANCE, _QUESTION_CHANCE_AFTER_WHAT, _UNSUPPORTED = 0.35, 0.05, 0.5
_UNSUPPORTED_QUESTION = 0.9

_QUOTED_OR_FORWARDED = re.compile(
    rf"{CONTEXT}|^```.*?(?:^```|\Z)|^[ \t]*>[^\n]*"
    r"|^[- ]*(?:begin )?(?:forwarded message|mensaje reenviado|original message|mensaje original)[-: ]*$.*",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_QUOTATION = re.compile(r"""["“«][^"“”«»]{1,2000}["”»]|(?<!\w)['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,500}['’](?!\w)""")
_HYPOTHETICAL = re.compile(rf"{locales.phrases('cues.hypothetical')}\b")
_HTML_TAG = re.compile(r"</?[a-z]+(?: [^<>]{0,500}=[^<>]{0,500})?/?>")
_REPLY_OPENING = re.compile(r"(?:no|nope|sorry|oops|perd[oó]n|s[ií]),", re.IGNORECASE)
_JOINING = re.compile(rf"^{locales.phrases('clauses.conjunctions')} ", re.IGNORECASE)
_IT_IS = re.compile(r"(?:it|its|es) ")
_ASKS = re.compile(
    r"(?:(?:am|is|are|was|do|does|did|can|could|should|will|would|have|has) (?:i|we|you|u|my|our)|(?:tell|show|help) me"
    # A subject follows the verb in "is mateo allergic", but not in "is allergic to kiwi" or "is very shy".
    r"|(?:is|are|does)(?:nt)? (?!(?:an?|not?|in|on|at|very|also|now|still|really|\w+ing) )[a-z]+ "
    r"(?!(?:to|of|on|in|at|with|and)\b)[a-z]+"
    rf"|(?:can|could|did|should) (?!(?:not|only|also|now|still) )[a-z]+ (?:{'|'.join(sorted(lexicon.BARE_VERBS))})"
    r"|as an? (?:\w+ ){1,5}(?:, )?(?:am|do|can|should|will) i)\b"
)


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
    clauses = [*_with_headings(_clauses(rest, after, nlp))]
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


def own_words(message: str) -> str:
    """Returns the message without quoted lines, code blocks, forwarded text and recalled context."""
    return _QUOTED_OR_FORWARDED.sub("", message).strip()


def without_quotations(text: str) -> str:
    """Replaces quoted first-person sentences with "...", since someone else said them."""
    return _QUOTATION.sub(_mask_if_speech, text)


def is_asserted(clause: Clause) -> bool:
    """Whether the clause is a statement, not a question or a hypothetical."""
    plain = clause.statement.plain
    return not (clause.has_question_mark or _ASKS.match(plain) or _HYPOTHETICAL.match(plain))


def _without_repeats(drafts: Sequence[Draft]) -> Iterator[Draft]:
    """Drops a phrase such as "my niece Ada" if the next fact repeats it: "my niece Ada loves horses"."""
    for draft, following in zip_longest(drafts, drafts[1:]):
        said = parse(draft.text)
        is_a_phrase = following and said.verb_at is None and following.text != following.wording and not draft.is_task
        if not (is_a_phrase and said.content and all(map(parse(following.text).has, said.content))):
            yield draft


def _clauses(message: str, after: str, nlp: LoadedModels) -> list[Clause]:
    """Splits the message by its punctuation and then by the tagger, and completes each fragment."""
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
            label, found = _read_clause(clause, around, nlp, must_save=must_save)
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
    return is_stated and len(clause.text) <= LIMITS["fact"] and not _is_blanked(clause)


def _is_blanked(clause: Clause) -> bool:
    return REDACTED in clause.text or FORGOTTEN in clause.text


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


def _mask_if_speech(quotation: re.Match[str]) -> str:
    """Returns "..." for a quoted first-person sentence. Any other quotation, such as a title, is unchanged."""
    said = parse(quotation[0])
    is_title = sum(token.is_capitalised for token in said.tokens) > 0.7 * len(said.tokens)
    is_spoken = len(said.words) > 3 and said.has_any(lexicon.SELF | lexicon.POSSESSIVES)
    return "..." if is_spoken and not is_title else quotation[0]


def _is_unsupported(clause: Clause, nlp: LoadedModels) -> bool:
    """Memory is still searched for anything that may be a question about the owner's life."""
    intents = nlp.tagger.tag(clause.text[:400]).labels["intent"]
    return intents["unsupported"] > _UNSUPPORTED and intents["question"] < 1 - _UNSUPPORTED_QUESTION


def _read_clause(clause: Clause, message: str, nlp: LoadedModels, *, must_save: bool) -> tuple[str, list[Piece]]:
    """Returns the clause's label (fact, question or chatter) and the facts in it."""
    statement, whole = clause.statement, [Piece(clause.wording, clause.text)]
    if not any(character.isalpha() for character in _HTML_TAG.sub("", clause.text)) or _is_blanked(clause):
        return "chatter", []
    if len(clause.text) > LIMITS["fact"]:
        found = in_long_clause(clause, nlp) if nlp.available else []
        return "question" if clause.has_question_mark else "chatter", found
    if must_save and not clause.has_question_mark:
        return "fact", whole
    is_a_fragment = _REPLY_OPENING.match(clause.text) and statement.verb_at is None and len(statement.content) <= 2
    is_a_bare_value = _IT_IS.match(statement.plain) and all(token.kind == "number" for token in statement.content)
    if _HYPOTHETICAL.match(statement.plain) or is_a_fragment or is_a_bare_value:
        return "chatter", []
    chances = classify(clause.text, nlp)
    # A question taken for chatter goes unanswered, which is worse than the reverse.
    bar = _QUESTION_CHANCE_AFTER_WHAT if statement.opens_with(lexicon.QUESTION_WORDS) else _QUESTION_CHANCE
    is_asked = clause.has_question_mark or _ASKS.match(statement.plain)
    if nlp.available and _is_unsupported(clause, nlp):
        return "unsupported", in_question(clause, message, nlp)
    if is_asked or (nlp.available and chances["question"] > bar):
        return "question", in_question(clause, message, nlp) if nlp.available else []
    may_give_secret = len(statement.words) > 3 or any(token.is_value for token in statement.tokens)
    may_give_secret &= lexicon.QUESTION_WORDS.isdisjoint(statement.words[:4])
    if nlp.available and may_give_secret and is_secret(clause.text, nlp):
        return "fact", in_statement(clause, message, nlp) or whole
    gives_code = is_sensitive(clause.text) and bool(secret_words(clause.text))
    is_plain = (gives_code and not nlp.available) or tells_of_a_move(statement) or names_its_end(clause.text)
    is_plain &= lexicon.QUESTION_WORDS.isdisjoint(statement.words[:4])
    by_words = whole if chances["fact"] > _FACT_CHANCE_BY_WORDS else []
    found = in_statement(clause, message, nlp) if nlp.available else by_words
    # The reader misses some plain sentences, so naive Bayes decides the close cases.
    is_close = not found and chances["fact"] > _WORTH_READING and statement.verb_at is not None
    is_plain |= is_close and classify(clause.text, NO_MODELS)["fact"] > _SURE_BY_WORDS
    if found or (is_plain and chances["fact"] > _FAINT_CHANCE):
        return "fact", found or whole
    return "question" if chances["question"] > chances["chatter"] else "chatter", []
