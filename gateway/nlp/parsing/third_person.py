"""Rewrites what someone says about themself as others would say it: "I'm allergic" becomes "Ana is allergic"."""

import re

from gateway.nlp import lexicon, locales
from gateway.nlp.parsing import spanish_third_person
from gateway.nlp.parsing.language import language_of
from gateway.nlp.parsing.rewriting import Rewriting, UnsureError

_ADVERBS = locales.words("third_person.adverbs", language="en")
_UNCHANGING = locales.words("third_person.unchanging") | lexicon.ENGLISH_PAST
_NUMBERED = locales.words("third_person.numbered")
_AFTER_SOY = locales.words("third_person.after_soy")
_IRREGULAR = {"am": "is", "have": "has", "do": "does", "dont": "doesn't", "havent": "hasn't", "wanna": "wants to"}
_INVERTED = {**_IRREGULAR, "arent": "isn't"}
_CONTRACTIONS = {"im": "is", "ive": "has", "i'll": "will", "i'd": "would"}
_OBJECTS = {"me": "{}", "myself": "{}", "my": "{}'s", "mine": "{}'s"}
_ONLY_ENGLISH = {"i", "im", "ive", "my", "myself"}
_ENGLISH_VERBS = lexicon.BARE_VERBS | {f"{verb}s" for verb in lexicon.BARE_VERBS} | _UNCHANGING
_ONLY_SPANISH = {"estoy", "tengo", "mis", "conmigo"}
_CONJUNCTIONS = {"and", "but", "or", "&"}
_NO_VERB = lexicon.PREPOSITIONS | lexicon.DETERMINERS | lexicon.INDEFINITES | _CONJUNCTIONS | {"", "is", "has", "does"}


def in_third_person(text: str, name: str) -> str:
    """Returns the text with `name` for each "I", "me" and "my", in English or Spanish, and with verbs that agree.

    A text with no first person singular is returned unchanged. One that cannot be rewritten with confidence is
    quoted after the name. The name is repeated where a pronoun would have to guess a gender.
    """
    words = Rewriting(text)
    is_spanish = _is_spanish(words)
    try:
        (spanish_third_person.rewrite if is_spanish else _rewrite)(words, name)
        if not is_spanish and any(words[at] in _ONLY_SPANISH for at in words.places):
            raise UnsureError
    except UnsureError:
        return f"{name} dijo: «{text}»" if is_spanish else f"{name} said: “{text}”"
    return words.result()


def _is_spanish(words: Rewriting) -> bool:
    is_soya = words[0] == "soy" and words[1] in _AFTER_SOY
    if (
        is_soya
        or re.search(r"(?i)^i\b|\bi['’](?:ll|d)\b", words.text)
        or any(words[at] in _ONLY_ENGLISH - {"i"} and not words.is_acronym(at) for at in words.places)
    ):
        return False
    has_english_verb = any(word in _ENGLISH_VERBS or word.endswith("ed") for word in words.folded)
    # Accents are left out, since a name such as José says nothing of the language.
    return language_of(" ".join(words.folded), "en" if has_english_verb else "es") == "es"


def _rewrite(words: Rewriting, name: str) -> None:
    for at in words.places:
        word, spelt = words[at], words.typed(at).lower().replace("’", "'")
        if words.is_acronym(at):
            continue
        if word == "i" and _is_a_pronoun(words, at):
            words.replace(at, name)
            _make_verbs_agree(words, at)
        elif verb := _CONTRACTIONS.get(spelt) or _CONTRACTIONS.get(word) or _without_apostrophe(words, at):
            is_perfect = verb == "would" and words[at + 1] in ("been", "better", "had")
            words.replace(at, f"{name} {'had' if is_perfect else verb}")
            _inflect_later_verbs(words, at)
        elif word == "am" and not at and words[1] != "i":
            words.replace(at, f"{name} is")
        elif word in _OBJECTS and (words.opens_clause(at) or not words.is_name(at)) and not _is_a_pit(words, at):
            words.replace(at, _OBJECTS[word].format(name))


def _is_a_pit(words: Rewriting, at: int) -> bool:
    """Whether the word is the noun "mine", as in "at a coal mine"."""
    before = {words[at - 1], words[at - 2]}
    return words[at] == "mine" and bool(before & {"a", "the"}) and not before & {"of", "is", "are", "was", "like"}


def _without_apostrophe(words: Rewriting, at: int) -> str:
    """Returns the auxiliary in "ill be there" or "id like", which are otherwise the words "ill" and "ID"."""
    if words.opens_clause(at) and words[at + 1] in lexicon.BARE_VERBS | {"be", "have", "rather", "never"}:
        return {"ill": "will", "id": "would"}.get(words[at], "")
    return ""


def _is_a_pronoun(words: Rewriting, at: int) -> bool:
    """False for the "I" of "vitamin I", "World War I" and "Charles I of England"."""
    before, after = words[at - 1], words[at + 1]
    if before in _NUMBERED:
        is_described = words[at - 2] in lexicon.DETERMINERS or words[at - 2] in lexicon.QUESTION_WORDS
        return is_described and not words.is_name(at - 1) and after in lexicon.VERBS - _NO_VERB
    if before in lexicon.AUXILIARIES | _CONJUNCTIONS | _UNCHANGING | set(_INVERTED):
        return True
    return after.isalpha() and after not in _NO_VERB and not (words.is_name(at - 1) and words.is_name(at + 1))


def _make_verbs_agree(words: Rewriting, subject: int) -> None:
    before = words[subject - 1]
    opening = [words[at] for at in range(words.clause_start(subject), subject - 1)]
    is_asked = lexicon.SELF.isdisjoint(opening) and (
        not opening or words.text.rstrip().endswith("?") or not lexicon.QUESTION_WORDS.isdisjoint(opening)
    )
    if before in _INVERTED and (is_asked or before == "am") and not words[subject - 2].isdigit():
        words.replace(subject - 1, _INVERTED[before])
        return
    if is_asked and before in _UNCHANGING and before not in lexicon.ENGLISH_PAST - {"was", "did", "had"}:
        return
    has_a_verb = any(word in lexicon.VERBS | lexicon.SELF or word.endswith("ed") for word in opening)
    if before in ("and", "&") and 0 < len(opening) <= 4 and not has_a_verb and words[subject + 1] != "am":
        return  # "Leo and I go"
    verb = _after_adverbs(words, subject + 1)
    if words[verb] in _NO_VERB or not words[verb].isalpha():
        raise UnsureError
    words.replace(verb, _inflected(words[verb]) or words.typed(verb))
    if words[verb] in ("am", "have") or (_inflected(words[verb]) and words[verb] not in _IRREGULAR):
        _inflect_later_verbs(words, verb)


def _inflect_later_verbs(words: Rewriting, first: int) -> None:
    """Inflects the verbs that share a subject with the first: "I live in Vigo and work at Acme"."""
    if words[first] in ("ill", "id") or words[words.clause_start(first)] in lexicon.SUBORDINATORS:
        return
    for at in range(first + 1, min(first + 40, len(words.folded))):
        if words[at] in {*lexicon.SELF, *lexicon.PRONOUNS, ".", ";"} - {"me", "it"}:
            return
        if words[at] == "to" and words[at + 1] not in {*_NO_VERB, "work"} and not words.is_name(at + 1):
            return  # the later verbs may be infinitives too
        verb = _after_adverbs(words, at + 1)
        is_a_verb = words[verb] in lexicon.BARE_VERBS or words[verb] in _IRREGULAR
        if words[at] in _CONJUNCTIONS | {","} and is_a_verb and words[verb + 1].isalnum():
            words.replace(verb, _inflected(words[verb]) or words.typed(verb))


def _after_adverbs(words: Rewriting, at: int) -> int:
    while words[at] in _ADVERBS or (words[at].endswith("ly") and not re.fullmatch("f?ly|.*ply|rely", words[at])):
        at += 1
    return at


def _inflected(verb: str) -> str:
    """Returns the form that follows "she", or "" if it is the same."""
    if verb in _IRREGULAR:
        return _IRREGULAR[verb]
    if verb in _UNCHANGING or re.search(r"(?<!^sh)(?<!e)ed$|(?:agre|fre)ed$|[^su]s$|[aeiou].*ing$", verb):
        return ""
    if re.search("[^aeiou]y$", verb):
        return f"{verb[:-1]}ies"
    return f"{verb}es" if verb.endswith(("s", "sh", "ch", "x", "z", "go", "do")) else f"{verb}s"
