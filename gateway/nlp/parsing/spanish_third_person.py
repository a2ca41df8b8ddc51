"""Rewrites Spanish in the third person. The subject is usually left out, so the verb's ending has to tell."""

import re
from functools import cache

from gateway.nlp import lexicon, locales
from gateway.nlp.parsing.rewriting import Rewriting, UnsureError
from layers.words import fold, wordset

_AR_VERBS = locales.words("third_person.ar_verbs")
_ER_VERBS = locales.words("third_person.er_verbs")
_ALSO_NOUNS = locales.words("third_person.also_nouns")
_NOT_VERBS = locales.words("third_person.not_verbs")
CLITICS = locales.words("third_person.clitics")
_OPENERS = locales.words("third_person.clause_openers")
_BEFORE_NOUN = locales.words("third_person.before_noun")
_ADJECTIVES = locales.words("third_person.adjectives")
_FEMININE = locales.words("third_person.feminine")
_MASCULINE = locales.words("third_person.masculine")
_EITHER_GENDER = locales.words("third_person.either_gender")
_ADVERBS = locales.words("third_person.adverbs", language="es")
# Each first person without accents, and its third person with them.
_IRREGULAR_PAIRS = wordset("""
    soy:es estoy:está voy:va doy:da he:ha se:sabe tengo:tiene mantengo:mantiene vengo:viene hago:hace pongo:pone
    supongo:supone salgo:sale digo:dice traigo:trae oigo:oye veo:ve fui:fue di:dio vi:vio tuve:tuvo estuve:estuvo
    hice:hizo puse:puso pude:pudo quise:quiso supe:supo dije:dijo pedi:pidió dormi:durmió senti:sintió segui:siguió
    consegui:consiguió elegi:eligió inverti:invirtió creci:creció lei:leyó cai:cayó tendre:tendrá hare:hará ire:irá
    sere:será estare:estará podre:podrá saldre:saldrá vendre:vendrá pondre:pondrá
""")
_IRREGULAR = dict(pair.split(":") for pair in sorted(_IRREGULAR_PAIRS))
_ARTICLES = wordset("el la los las")
_PREPOSITIONS = locales.words("grammar.prepositions", language="es") | {"a", "entre", "sobre", "tras"}
_DETERMINERS = lexicon.POSSESSIVES | lexicon.INDEFINITES | wordset("el su sus tu este ese cada otro buen primer")
_TIMES = {*lexicon.WEEKDAYS, *lexicon.MONTHS, *lexicon.CONTRASTS} - {"mayor", "menor"}
_FUNCTION_WORDS = CLITICS | _OPENERS | _PREPOSITIONS | _DETERMINERS | _ADVERBS
_PARTICIPLE = re.compile(r"\w+(?:[ai]do|cho|sto|lto|rto|ito)")
_INFINITIVE = re.compile(r"\w*[aei]r(?:me|se|l[oae]s?)?")


def _stems(forms: frozenset[str]) -> set[str]:
    """Returns the stems that the past tenses are built on: "jug" for "juego", and "empez" for "empiezo"."""
    changes = (("", ""), ("ue", "o"), ("ue", "u"), ("ie", "e"), ("zc", "c"), ("j", "g"))
    return {form[:-1].replace(old, new) for form in forms for old, new in changes}


_AR_STEMS, _ER_STEMS = _stems(_AR_VERBS), _stems(_ER_VERBS)
# These are the same in the first and the third person.
_IMPERFECTS = {f"{stem}aba" for stem in _AR_STEMS} | {f"{stem}ia" for stem in _ER_STEMS} | {"tenia", "iba", "solia"}


def rewrite(words: Rewriting, name: str) -> None:
    """Replaces each word in the first person singular. Raises `UnsureError` if that would not give Spanish."""
    subject_at = None  # the last verb whose subject is the speaker
    for at in words.places:
        word = words[at]
        if verb := _verb_in_third_person(words, at):
            words.replace(at, verb)
            _name_the_subject(words, at, name, subject_at)
            subject_at = at
        elif words.is_acronym(at) or (words.is_name(at) and not words.opens_clause(at)):
            continue
        elif word == "yo":
            if "y" in (words[at - 1], words[at + 1]) and any(
                each.endswith("mos") for each in words.folded[at : at + 9]
            ):
                raise UnsureError
            words.replace(at, name)
        elif word == "me" and not _verb_in_third_person(words, _after_clitics(words, at)):
            _name_the_object(words, at, name)
        elif word in ("mi", "mis") and (not words[at - 1].isdigit() or _is_a_noun(words, at + 1)):
            _name_the_owner(words, at, name)
        elif re.fullmatch("mi[oa]s?|conmigo", word):
            words.replace(at, f"{'con' if word == 'conmigo' else 'de'} {name}")
        elif re.fullmatch(r"(?:\w*[aei]r|\w+[ae]ndo)me", word) and not re.search("(?:du|in)erme|firme|alarme", word):
            is_own = subject_at is not None and at - subject_at <= 4
            words.replace(at, words.typed(at)[:-2] + ("se" if is_own else f"le a {name}"))


def verb_in_first_person(typed: str) -> str:
    """Returns the first person of a verb in the third person, or "" if the word is not known to be one."""
    past = re.sub("ó$", "é", re.sub("ió$", "í", typed))
    return _first_persons().get(fold(typed)) or (past if past != typed else "")


@cache
def _first_persons() -> dict[str, str]:
    forms = {**{first: _present(first) for first in _AR_VERBS | _ER_VERBS}, **_IRREGULAR}
    return {fold(third): first for first, third in forms.items()}


def _verb_in_third_person(words: Rewriting, at: int) -> str:
    """Returns the third person of the word, if it is a verb in the first person here. Otherwise ""."""
    word, typed, before = words[at], words.typed(at).lower(), words[at - 1]
    if not word.isalpha() or word in _NOT_VERBS or (words.is_name(at) and not words.opens_clause(at)):
        return ""
    if words.is_acronym(at) or before in _DETERMINERS | _PREPOSITIONS or typed.endswith("ó"):
        return ""
    start = _before_clitics(words, at)
    clitics = words.folded[start:at]
    has_yo = "yo" in words.folded[words.clause_start(start, _OPENERS) : start]
    if word in _IRREGULAR:
        return _IRREGULAR[word] if _is_the_irregular_verb(words, at) else ""
    follows_a_verb = words.current(at - 1) != words.typed(at - 1) and before.endswith(("o", "e", "i", "y"))
    if typed.endswith(("é", "í")) and len(word) > 3:
        is_an_object = start == at and not has_yo and (follows_a_verb or before in lexicon.VERBS)
        is_listed = _ar_stem(word) in _AR_STEMS or word[:-1] in _ER_STEMS
        return "" if (is_an_object or before in _ARTICLES) and not is_listed else _past_or_future(typed)
    if before == "se" or (follows_a_verb and start == at and not has_yo and word in _ALSO_NOUNS):
        return ""
    if not (has_yo or _has_no_subject(words, start)):
        # Without its accent, "Leo compró" looks like the first person. "Prefiero" cannot.
        return _present(typed) if word in _ER_VERBS - _ALSO_NOUNS - {"como"} else ""
    if not has_yo and _ARTICLES.issuperset(clitics) and _reads_as_a_noun(words, at):
        return ""
    if word in _AR_VERBS | _ER_VERBS:
        return _present(typed)
    if word in _IMPERFECTS and (has_yo or not words.clause_start(start)) and "me" not in clitics:
        return typed
    return _past_without_accent(words, at, start)


def _past_without_accent(words: Rewriting, at: int, start: int) -> str:
    """Returns the third person of "compre" for "compré", or "". Raises `UnsureError` for a verb that is not listed."""
    word = words[at]
    if words[start - 1] in ("que", "q") and "?" not in words.text:
        return ""  # a subjunctive
    if (word.endswith("e") and _ar_stem(word) in _AR_STEMS) or (word.endswith("i") and word[:-1] in _ER_STEMS):
        return _past_or_future(words.typed(at).lower())
    is_third_person = (
        word in lexicon.VERBS or word[:-1] in _ER_STEMS or re.search("(?:io|jo|izo|uso|ece|ele|ene)$", word)
    )
    is_a_verb = words[at - 1] in ("yo", "me") or (not at and words[1] in ("mi", "mis"))
    if is_a_verb and word.endswith(("o", "e", "i")) and not is_third_person and word not in _FUNCTION_WORDS:
        raise UnsureError
    return ""


def _is_the_irregular_verb(words: Rewriting, at: int) -> bool:
    after = words[at + 1]
    if words[at] == "se":
        return words.typed(at).lower() == "sé" or bool(_INFINITIVE.fullmatch(after))
    if words[at] == "he":
        return bool(_PARTICIPLE.fullmatch(after))
    return words[at] != "di" or words[at - 1] in CLITICS


def _present(typed: str) -> str:
    if fold(typed) in _AR_VERBS:
        return f"{typed[:-1]}a"
    return re.sub("zc$", "c", re.sub("(?<!te)j$", "g", re.sub("(?<=si)g$", "gu", typed[:-1]))) + "e"


def _ar_stem(past: str) -> str:
    return re.sub("qu$", "c", re.sub("gu$", "g", re.sub("c$", "z", past[:-1])))


def _past_or_future(typed: str) -> str:
    if typed.endswith(("i", "í")):
        return f"{typed[:-1]}{'yó' if re.search('[aeo].$|[^gq]u.$', typed) else 'ió'}"
    is_future = re.search("[aei]r.$", typed) and fold(typed[:-1]) not in _AR_STEMS
    return f"{typed[:-1]}á" if is_future else f"{_ar_stem(typed)}ó"


def _has_no_subject(words: Rewriting, at: int) -> bool:
    """Whether nothing comes before this place in its clause but a time, a place or a question word."""
    opening = range(words.clause_start(at, _OPENERS), at)
    if not opening:
        return True
    if any(words[each] in lexicon.VERBS and words[each] not in _ALSO_NOUNS for each in opening):
        return False
    if words[opening.start - 1] in lexicon.QUESTION_WORDS and words.clause_start(at) >= opening.start - 3:
        return not any(map(words.is_name, opening))  # "¿qué coche conduzco?"
    last = words[at - 1]
    is_a_time = (
        last in _TIMES | _ADVERBS or last.endswith("mente") or last.isdigit() or last in (")", "pasado", "pasada")
    )
    return words[opening[0]] in _PREPOSITIONS - {"a"} or (is_a_time and not _has_someone(words, opening))


def _has_someone(words: Rewriting, places: range) -> bool:
    is_common = _FUNCTION_WORDS | _TIMES
    return any(
        words[at] in ("mi", "mis")
        or (words.is_name(at) and words[at] not in is_common and not words[at].endswith("mente"))
        for at in places
    )


def _reads_as_a_noun(words: Rewriting, at: int) -> bool:
    """Whether a form such as "trabajo", "pago" or "como" is something other than a verb here."""
    word, after = words[at], words[at + 1]
    rest = words.folded[at + 1 : at + 6]
    if word == "como":
        is_after_a_time = words[at - 1] in _TIMES | _ADVERBS
        return (
            bool(at and not is_after_a_time)
            or not lexicon.VERBS.isdisjoint(rest)
            or after in CLITICS
            or "?" in words.text
        )
    if word not in _ALSO_NOUNS:
        return False
    if word in ("trabajo", "vivo") and after == "de":  # "de" may give a role here
        return words.is_name(at + 2) or words[at + 2] in _ARTICLES | _DETERMINERS
    is_followed_by_a_verb = after in lexicon.VERBS or after in CLITICS - _ARTICLES or after in ("y", ":", ",")
    is_last = not after.isalnum() and words[words.clause_start(at)] not in lexicon.QUESTION_WORDS | _PREPOSITIONS
    is_leo = word == "leo" and after not in _DETERMINERS | _ADVERBS | {"libros", "novelas"}
    is_listed = words[at - 1] in ("y", "o", ",", ":") and not after.isdigit() and after not in _FUNCTION_WORDS
    is_described = after in {"de", "del", *_ADJECTIVES} and not words.is_name(at + 1)
    is_described |= after == "para" and word not in ("trabajo", "estudio", "ahorro")
    return is_followed_by_a_verb or is_last or is_leo or is_listed or is_described


def _before_clitics(words: Rewriting, verb: int) -> int:
    return next((at for at in range(verb, max(verb - 4, 0), -1) if words[at - 1] not in CLITICS), max(verb - 4, 0))


def _after_clitics(words: Rewriting, at: int) -> int:
    return next((each for each in range(at + 1, at + 3) if words[each] not in _ARTICLES), at + 1)


def _name_the_subject(words: Rewriting, verb: int, name: str, last_verb: int | None) -> None:
    start = _before_clitics(words, verb)
    for at in range(start, verb):
        if words[at] == "me":
            words.replace(at, "se")
    if "yo" in (words[verb + 1], *words.folded[words.clause_start(start, _OPENERS) : start]):
        return
    if last_verb is not None and lexicon.VERBS.isdisjoint(words.folded[last_verb + 1 : start]):
        return  # "vivo en Vigo y trabajo en Acme"
    _insert(words, start, verb, name, is_after=_is_asked(words, start))


def _name_the_object(words: Rewriting, me: int, name: str) -> None:
    verb, start = _after_clitics(words, me), _before_clitics(words, me)
    if not words[verb].isalpha():
        raise UnsureError
    words.replace(me, "se" if words[me + 1] in _ARTICLES else "le")
    if words[start - 1] != "mi":
        _insert(words, start, verb, f"a {name}", is_after=_is_asked(words, start) or not _has_no_subject(words, start))


def _is_asked(words: Rewriting, at: int) -> bool:
    start = words.clause_start(at)
    return not lexicon.QUESTION_WORDS.isdisjoint(words.folded[start : min(at, start + 2)])


def _insert(words: Rewriting, start: int, verb: int, text: str, *, is_after: bool) -> None:
    """Puts the text after the verb, or before the verb and its clitics."""
    if is_after:
        end = verb + (words[verb] in ("he", "ha", "han"))
        words.replace(end, f"{words.current(end)} {text}")
    else:
        if words.current(start - 1).endswith(text):
            words.replace(start - 1, f"{words.current(start - 1)},")
        words.replace(start, f"{text} {words.current(start).lower()}")


def _is_a_noun(words: Rewriting, at: int) -> bool:
    return words[at] == "_" or (
        words[at].isalpha() and words[at] not in _FUNCTION_WORDS - _BEFORE_NOUN - _TIMES - {"dia", "te"}
    )


def _name_the_owner(words: Rewriting, mine: int, name: str) -> None:
    """Turns "mi coche nuevo" into "el coche nuevo de Ana", and "para mí" into "para Ana"."""
    noun = (
        mine
        + 1
        + (words[mine + 1] in _BEFORE_NOUN and _is_a_noun(words, mine + 2) and words[mine + 2] not in lexicon.VERBS)
    )
    has_a_noun = _is_a_noun(words, noun)
    if words[mine - 1] in _PREPOSITIONS and (words.typed(mine).lower() == "mí" or not has_a_noun):
        words.replace(mine, name)
        return
    if not has_a_noun:
        raise UnsureError
    end = noun
    while words[end + 1].removesuffix("s") in _ADJECTIVES or words[end + 1] in ("mayores", "menores"):
        end += 1
    is_a_person = words[noun] in lexicon.KIN or words[noun] in lexicon.ACQUAINTANCES
    if words[end + 1] == "de" and _is_a_noun(words, end + 2) and not words.is_name(end + 2):
        end += 2  # "mi número de pasaporte"
    if words[end + 2] in ("es", "son") and _is_a_noun(words, end + 1) and not (is_a_person or words.is_name(end + 1)):
        end += 1
    article = _article(words[noun], is_plural=words[mine] == "mis")
    if article == "el" and words[mine - 1] in ("a", "de"):
        words.replace(mine - 1, f"{words[mine - 1].removesuffix('e')}{'el' if words[mine - 1] == 'de' else 'l'}")
        article = ""
    words.replace(mine, article)
    is_in_lower_case = is_a_person and words[end + 1] not in lexicon.VERBS and words[end + 2] in lexicon.COPULAS
    is_named = (words.is_name(end + 1) or is_in_lower_case) and _is_a_noun(words, end + 1)
    words.replace(end, f"{words.typed(end)} de {name}{',' * is_named}")
    if is_named:
        last = next(at for at in range(end + 1, len(words.folded)) if not words.is_name(at + 1))
        words.replace(last, words.typed(last) + "," * words[last + 1].isalpha())


def _article(noun: str, *, is_plural: bool) -> str:
    """Returns the definite article. A noun such as "dentista" has both, and "el/la" avoids guessing."""
    forms = {noun, noun.removesuffix("s"), noun.removesuffix("es")} if is_plural else {noun}
    if forms & _EITHER_GENDER or (re.search("(?<!^l)(?<!v)(?<!^p)ista$", noun)):
        return "los" if is_plural else "el/la"
    has_ending = any(form.endswith(("a", "ion", "dad", "tad", "tud", "umbre", "itis", "osis")) for form in forms)
    is_feminine = bool(forms & _FEMININE) or (has_ending and not forms & _MASCULINE)
    return ("las" if is_feminine else "los") if is_plural else "la" if is_feminine else "el"
