"""Reads a correction, such as "sorry, I meant 4812" or "change my rate to 95", and applies it to a fact's text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rapidfuzz import fuzz, process

from gateway.models.loaded import LoadedModels
from gateway.nlp import lexicon, locales
from gateway.nlp.commands import PLEASE
from gateway.nlp.messages.forget_requests import requests_in
from gateway.nlp.messages.replies import is_a_value, value_kind
from gateway.nlp.parsing.clauses import split, without_lead_in
from gateway.nlp.parsing.statement import Statement, parse
from gateway.nlp.reading import Reading, read
from layers.words import fold

# The tagger's probability of a correction: in any wording, after "change ... to", and after "I meant".
SURE, LIKELY, POSSIBLE = 0.5, 0.3, 0.1
MOST_SPLITS = 8
ALIKE_SPELLING = 60  # out of 100

# The usual forms. They need no models, and give exact spans.
_SLIP = rf"(?:{locales.phrases('corrections.slip')}\b[ ,.:!]*|\*)"
_MEANT = re.compile(rf"{_SLIP}{{0,4}}{locales.phrases('corrections.meant')}\b[ ,:]*(.+)", re.IGNORECASE)
_SPELLING = re.compile(rf"{_SLIP}{{0,4}}{locales.phrases('corrections.spelling')}[ :]+(\w+(?: \w+)?)", re.IGNORECASE)
_DETAIL = re.compile(rf"\b{locales.phrases('corrections.detail')} ", re.IGNORECASE)
_SHE_IS = re.compile(r"^(?:s?he|it|they)(?:['’]?s|['’]?re| is| are) (?=\S)", re.IGNORECASE)
_AFTER_A_SLIP = re.compile(rf"({_SLIP}{{0,4}})((?:it['’]?s|it is|es|era) )?(.+?)(,? {_SLIP})?", re.IGNORECASE)
_REWRITE = re.compile(
    rf"¿?(?:{locales.phrases('commands.please', 'forget.opening')}[ ,]+){{0,4}}"
    rf"{locales.phrases('corrections.change')}\b(.+)",
    re.IGNORECASE,
)
_BESIDE_A_FACT = re.compile(
    rf"^{locales.phrases('corrections.change', 'corrections.news')}: +"
    rf"|(?:,| so| as[ií] que) (?:{PLEASE} )?{locales.phrases('corrections.afterwards')}(?:,? {PLEASE})?[.!]*$",
    re.IGNORECASE,
)
_FROM = re.compile(r" (?:from|de) (.+)", re.IGNORECASE)
_TO = re.compile(
    r"(?: (?:(?:in)?to(?: say)?|with|for|al?|por|con):?|:|,(?: it['’]?s| es)?)(?: that| que)?(?= )", re.IGNORECASE
)
_THAT = re.compile(r"(?:that|this|it|eso|esto|lo del?|que)\b ?", re.IGNORECASE)
_NOT = re.compile(r",? (?:not|y no|no) (\S+)$")
_FINAL_PLEASE = re.compile(rf",? {PLEASE}$", re.IGNORECASE)
_DEVICE_SETTINGS = locales.words("corrections.device_settings")
_AROUND = " ,\"'“”‘’«»"
_HOUR = r"\d\d?(?::\d\d)?(?: ?[ap]m)?"
_AT_AN_HOUR = rf"(?:(?<=\bat )|(?<=\blas )){_HOUR}\b"
_PREPOSITIONS, _ARTICLES = lexicon.PREPOSITIONS, lexicon.ARTICLES | lexicon.INDEFINITES | {"del"}
_BEFORE_A_VALUE = _PREPOSITIONS | _ARTICLES
_NOT_A_VALUE = _ARTICLES | lexicon.BARE_VERBS | lexicon.PRONOUNS


@dataclass(frozen=True)
class Correction:
    """One way to read a request to correct a fact."""

    new: str  # a value or a whole statement; empty if the request lacks it
    about: str = ""  # a description of the fact; empty for the one just saved or used
    wrong: str = ""  # the value that is said to be wrong: the "12" of "I meant 21, not 12"
    is_explicit: bool = False  # it says what to change, so the new wording need not resemble the old
    is_sure: bool = False  # the tagger agrees, so any words may be the new value
    is_answer: bool = False  # it is the message after our "what should it say?", which may be something else
    is_a_spelling: bool = False  # it replaces the words that look like it


def corrections_in(text: str, nlp: LoadedModels) -> list[Correction]:
    """Returns the ways to read the text as a correction, if any. "Change A to B to C" has two."""
    text = _FINAL_PLEASE.sub("", text.rstrip(".! "))
    if (asked := requests_in(text)).forget and len(parse(asked.rest).content) < 2:  # "forget that my sister is Ana"
        return []
    intents = nlp.tagger.tag(text).labels["intent"] if nlp.available else {}
    chance = intents.get("correct", 0)
    said, is_sure = without_lead_in(text), chance > SURE
    if found := _SPELLING.fullmatch(said):
        return [Correction(found[1], is_a_spelling=True)]
    if (found := _MEANT.fullmatch(said)) and not found[1].startswith("to "):  # not "I meant to call"
        return [_with_wrong_value(found[1], is_sure=chance > POSSIBLE)]
    if (found := _REWRITE.fullmatch(said.rstrip("?"))) and (ways := [*_splits(found[1], chance > LIKELY)]):
        is_about_a_device = intents.get("unsupported", 0) > SURE or _names_a_setting(ways[0].new)
        return ways[:MOST_SPLITS] if ways[0].about else [] if is_about_a_device else ways[:1]
    if found := _AFTER_A_SLIP.fullmatch(said):
        meant = _with_wrong_value(found[3], is_sure=is_sure)
        is_a_swap = meant.wrong and len(meant.new.split()) == 1  # "21 not 12"
        may_be_meant = found[2] or _figures(meant.new) or chance > POSSIBLE  # "no Thanks" is only a name by its capital
        if is_a_swap or ((found[1] or found[4]) and may_be_meant and (is_a_value(meant.new) or _is_an_hour(meant.new))):
            return [meant]
    if is_sure:
        return [_as_tagged(text, nlp)]
    # A less likely correction counts only if it has both parts, and then only if a fact fits them.
    is_possible = chance > POSSIBLE and intents["fact"] + intents["question"] < SURE
    tagged = _as_tagged(text, nlp) if is_possible else Correction("")
    return [replace(tagged, is_sure=False, is_explicit=True)] if tagged.about and tagged.new else []


def without_instruction(text: str) -> str:
    """Removes "update:" before a statement and "please update that" after it. Neither says which fact is meant."""
    return _BESIDE_A_FACT.sub("", text)


def _names_a_setting(text: str) -> bool:
    """Whether the text is a setting of a device, such as "dark mode"."""
    return len(text.split()) <= 3 and parse(text).has_any(_DEVICE_SETTINGS)


def _with_wrong_value(text: str, *, is_sure: bool) -> Correction:
    new, wrong, *_ = (*_NOT.split(text), "")
    return Correction(new, wrong=wrong, is_sure=is_sure)


def _splits(text: str, is_sure: bool) -> Iterator[Correction]:
    for joint in _TO.finditer(text):
        about, new = (each.strip(_AROUND) for each in (text[: joint.start()], text[joint.end() :]))
        if (not about and joint[0][0] in ",:") or (joint[0][0] == "," and not is_sure):
            continue  # "correct, thanks", "fix my car, it won't start"
        about = about[that.end() :] if (that := _THAT.match(about)) else about
        for each in (about, *_FROM.findall(about)):  # "my preference from tea" may name only the old value
            yield Correction(new, each.strip(_AROUND), is_explicit=True, is_sure=is_sure)


def _as_tagged(text: str, nlp: LoadedModels) -> Correction:
    tagged = nlp.tagger.tag(text)
    things, new = (tagged.texts("request", kind) for kind in ("thing", "new"))
    is_denied = len(new) == 2 and parse(text.partition(new[0])[0]).is_negated  # "not Tuesday, Wednesday"
    right, wrong, *_ = [*(new[::-1] if is_denied else new), "", ""]
    if len(new) == 2 and not parse(text).is_negated:  # one wording, with a gap in its marks
        right, wrong = text[text.find(right) : text.rfind(wrong) + len(wrong)], ""
    return Correction(right, " ".join(things), wrong, is_sure=True)


def is_a_statement(correction: Correction, nlp: LoadedModels) -> bool:
    """Whether the new wording can stand as a fact, and is not only a value."""
    said, about = parse(correction.new), parse(correction.about)
    if len(said.tokens) < 2 or is_a_value(said.text):
        return False
    if said.opens_with(lexicon.SELF) or (said.language == "es" and said.verb_at == 0):
        return True
    if about.tokens and about.verb_at is None and not any(map(about.has, said.content)):
        return False  # "change my password to open the gate"
    if len(said.tokens) < 3 or said.verb_at is not None:
        return len(said.tokens) > 2
    reading = read(said.text, nlp)  # its verb may be one that the parser does not know
    is_a_phrase = said.opens_with(_BEFORE_A_VALUE | lexicon.POSSESSIVES) and not reading.subjects
    return bool(reading.labels and reading.values) and not is_a_phrase


def stated_in(text: str, nlp: LoadedModels) -> str:
    """Returns the statement after an opening "no," or "sorry", if it has a subject of its own, or else ""."""
    found = _AFTER_A_SLIP.fullmatch(text)
    said = parse(found[3] if found and found[1] and not found[2] else "")
    has_a_subject = said.verb_at and any(each in said.content for each in said.tokens[: said.verb_at])
    return said.text if has_a_subject and is_a_statement(Correction(said.text), nlp) else ""


def names_only_the_subject(correction: Correction, fact: Statement) -> bool:
    """Whether the description says whom the fact is about and no more, which fits any other fact about them."""
    about = parse(correction.about).content
    is_someone = all(any(each.is_someone and each.matches(token) for each in fact.subject) for token in about)
    return bool(about) and is_someone and not (fact.has_any(lexicon.COPULAS) and parse(correction.about).kin)


def with_its_subject(text: str, fact: str) -> str:
    """Gives a new wording the subject that it leaves out: "likes purple" or "she likes purple"."""
    said = parse(text)
    if (
        said.opens_with(lexicon.PRONOUNS)
        and len(clauses := [*split(text, after=fact)]) == 1
        and clauses[0].text != text
    ):
        return clauses[0].text
    span = None if said.subject or said.opens_with(lexicon.SELF) else _span_of(text.partition(" ")[0], fact)
    opening = parse(fact[: span[0]] if span else "")
    is_a_subject = opening.verb_at is None and any(each.is_someone for each in opening.content)
    return opening.text + text if is_a_subject and not opening.is_negated else text


def as_a_statement(correction: Correction) -> str:
    """Returns "my rate is 95" for "change my rate to 95"."""
    return f"{correction.about} {'es' if parse(correction.about).language == 'es' else 'is'} {correction.new}"


def adds_a_detail(correction: Correction) -> bool:
    """True for "make that with oat milk"."""
    return bool(_DETAIL.match(correction.new)) and not correction.wrong


def with_new_value(fact: str, reading: Reading, correction: Correction) -> str | None:
    """Returns the fact with only the value replaced, or None if it is not clear which of its words are wrong."""
    meant, old = parse(_SHE_IS.sub("", correction.new)), parse(fact)
    if not meant.content or "?" in meant.text:
        return None
    if correction.is_a_spelling:
        return _respelt(fact, meant.text)
    if adds_a_detail(correction) and not _DETAIL.search(fact):
        return f"{fact.rstrip('.! ')} {meant.text}"
    if span := _span_of(correction.wrong or _named_value(correction.about, old, reading), fact):
        return _substituted(fact, span, meant)
    if correction.wrong:  # it is not in this fact
        return None
    span, is_typed = _value_span(old, reading), is_a_value(meant.text) or _is_an_hour(meant.text)
    is_a_figure = meant.content[0].kind in ("number", "weekday", "month")
    is_whole = correction.about and (reading.attribute in ("code", "phone", "email") or not is_a_figure)
    if is_typed and not (is_whole and span) and (by_kind := _with_same_kind(old, meant)):
        return by_kind
    if not span:
        return None
    if correction.is_answer:
        is_meant = is_typed or (len(meant.tokens) <= 4 and any(each.is_value for each in meant.content))
    elif correction.about:
        # "Replace the filter with a new one" is a chore, and gives no value.
        is_own = parse(correction.about).has_any(lexicon.POSSESSIVES) and not meant.opens_with(_NOT_A_VALUE)
        is_a_new_value = is_typed or (is_own and len(meant.tokens) <= 4)
        is_meant = (correction.is_sure or (correction.is_explicit and is_a_new_value)) and not names_only_the_subject(
            correction, old
        )
    else:
        is_meant = (correction.is_sure or correction.is_explicit) and _may_stand_for(meant, fact[slice(*span)], old)
    return _substituted(fact, span, meant) if is_meant else None


def _respelt(fact: str, right: str) -> str | None:
    """Replaces the words that are spelt most like the right ones, if any come close."""
    runs = re.findall(rf"\b(?=(\w+(?: \w+){{{right.count(' ')}}}))", fact)
    found = process.extractOne(right, runs, scorer=fuzz.ratio, processor=fold, score_cutoff=ALIKE_SPELLING)
    return re.sub(rf"\b{found[0]}\b", right, fact) if found else None


def _may_stand_for(meant: Statement, value: str, fact: Statement) -> bool:
    """Whether two values are of one sort. "No, it's Tuesday" is not about "my locker is 212"."""
    has_figures = bool(_figures(meant.text))
    if _figures(value) != _figures(meant.text) or (has_figures and is_a_value(meant.text)):
        return False
    is_a_name, was_a_name = (any(each.is_name for each in said.tokens) for said in (meant, parse(value)))
    is_only_a_name = is_a_name and not was_a_name and any(each.is_name for each in fact.tokens)  # "sorry Dan"
    return not (is_only_a_name or meant.opens_with(lexicon.PRONOUNS))


def _is_an_hour(text: str) -> bool:
    return bool(re.fullmatch(_HOUR, text, re.IGNORECASE)) and not text.isdecimal()


def _figures(text: str) -> set[str]:
    return {value_kind(token) for token in parse(text).content if token.is_value}


def _with_same_kind(old: Statement, meant: Statement) -> str | None:
    """Puts a number in place of a number, a day in place of a day, and so on."""
    fact = old.text
    if _is_an_hour(meant.text) and len(re.findall(_AT_AN_HOUR, fact, re.IGNORECASE)) == 1:
        return re.sub(_AT_AN_HOUR, meant.text, fact, flags=re.IGNORECASE)
    kinds = {value_kind(token) for token in meant.content}
    alike = [token for token in old.tokens[1:] if token.kind != "empty" and value_kind(token) in kinds and token.typed]
    wrong = [token for token in alike if token not in old.subject] or alike
    if not wrong or len(wrong) > len(meant.content) + ("name" in kinds):
        return None
    span = re.search(".{0,4}?".join(re.escape(token.typed) for token in wrong), fact)
    value = meant.text[meant.text.index(meant.content[0].typed) :]
    return fact[: span.start()] + value + fact[span.end() :] if span else None


def _named_value(about: str, fact: Statement, reading: Reading) -> str:
    """Returns the description if it is the wrong value itself, as in "change Leeds to York"."""
    named = parse(about)
    is_a_value_of_it = any(all(map(parse(value).has, named.content)) for value in reading.values)
    is_its_subject = any(map(fact.subject.__contains__, named.content))
    is_its_verb = fact.verb_at is not None and named.words == (fact.words[fact.verb_at],)
    return about if is_a_value_of_it or is_its_verb or (is_a_value(about) and not is_its_subject) else ""


def _value_span(fact: Statement, reading: Reading) -> tuple[int, int] | None:
    """Returns where the fact's only value is. In "X is Y" that is all of Y, of which the tagger may mark a part."""
    text, at = fact.text.rstrip(".! "), fact.verb_at
    values = [each for each in reading.values if fold(each) not in _BEFORE_A_VALUE]
    if at and fact.words[at] in lexicon.COPULAS | {":", "="} and "," not in text and not fact.is_negated:
        verb = re.search(rf"(?:(?<!\w){re.escape(fact.tokens[at].typed)}|[:=]) +(?=\S)", text)
        others = (*reading.labels, *reading.qualifiers, *reading.periods)
        is_plain = verb and not any(each in text[verb.end() :] for each in others)
        if verb and is_plain and len(values) < 2 and fact.words[at + 1] not in ("called", "named"):
            return verb.end(), len(text)
    return _span_of(values[0], text) if len(values) == 1 else None


def _span_of(words: str, text: str) -> tuple[int, int] | None:
    found = re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text, re.IGNORECASE) if words else None
    return found.span() if found else None


def _substituted(fact: str, span: tuple[int, int], meant: Statement) -> str:
    """Keeps the prepositions and articles before the old value, except those that the new value brings itself."""
    before, old = fact[: span[0]], fact[slice(*span)].split(" ")
    while len(old) > 1 and fold(old[0]) in _BEFORE_A_VALUE:
        before += f"{old.pop(0)} "
    kept = before.split(" ")
    # A preposition that is not listed shows by the article after it: "under the mat", "debajo del felpudo".
    has_a_preposition = meant.opens_with(_PREPOSITIONS) or (meant.text.islower() and {*meant.words[1:2]} & _ARTICLES)
    dropped = _BEFORE_A_VALUE if has_a_preposition else _ARTICLES if meant.opens_with(_ARTICLES) else ()
    while len(kept) > 1 and fold(kept[-2]) in (*dropped, meant.words[0]):
        del kept[-2]
    # The new value may repeat the words after the old one: "oat milk" for the "soy" of "soy milk".
    after, said = fact[span[1] :], f" {meant.text}"
    repeated = max((end.end() for end in re.finditer(r"\w+", after) if said.endswith(after[: end.end()])), default=0)
    return " ".join(kept) + meant.text + after[repeated:]
