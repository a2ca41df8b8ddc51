"""Rewrites a reminder for the member who gets it: "take his pills to my mum" becomes "take your pills to Ana's mum"."""

import re

from gateway.nlp import lexicon, locales
from gateway.nlp.parsing.language import language_of
from gateway.nlp.parsing.rewriting import Rewriting
from gateway.nlp.parsing.third_person import in_third_person
from layers.words import STOP_WORDS, wordset

_OWN = {"his": "your", "her": "your", "their": "your", "su": "tu", "sus": "tus"}
_SELF = {"himself": "yourself", "herself": "yourself"}
_CONTRACTED = {"hes": "you're", "shes": "you're", "he'll": "you'll", "she'll": "you'll"}
_AGREEING = {"is": "are", "was": "were", "has": "have", "doesnt": "don't", "hasnt": "haven't", "isnt": "aren't"}
_SENDER = wordset("i im ive ill id me my mine myself mi mis yo")
_CLITICS = wordset("no se me le les lo la los las nos")
_NO_NOUN = lexicon.PREPOSITIONS | lexicon.DETERMINERS | lexicon.INDEFINITES | wordset("up back out off and or that if")
_FIRST_PERSONS = wordset("cojo tengo mantengo vengo hago pongo salgo digo traigo oigo veo")
_SOMEONE_ELSE = {*lexicon.KIN, *lexicon.ACQUAINTANCES, "him", "them", "le", "les", "ella"}


def _subjunctives() -> set[str]:
    """Returns forms such as "saque" and "ponga", which are built on the first person of the present."""
    stems = (each[:-1] for each in locales.words("third_person.ar_verbs"))
    others = (*locales.words("third_person.er_verbs"), *_FIRST_PERSONS)
    ar_verbs = {re.sub("z$", "c", re.sub("g$", "gu", re.sub("(?<=[^c])c$", "qu", stem))) + "e" for stem in stems}
    return ar_verbs | {f"{each[:-1]}a" for each in others if each.endswith("o")} | {"vaya", "sea"}


_SUBJUNCTIVES = _subjunctives()


def for_its_recipient(text: str, sender: str, *, keeps_pronouns: bool = False) -> str:
    """With `keeps_pronouns`, "his" and "su" may mean someone whom the rest of the message named, and stay."""
    words = Rewriting(text)
    verb = _spanish_verb(words)
    if verb is not None:
        _address_in_spanish(words, verb)
    elif not keeps_pronouns:
        _address_in_english(words)
    for at in () if keeps_pronouns else words.places:
        if words[at] in _SELF:
            words.replace(at, _SELF[words[at]])
        elif words[at] in _OWN and words[at + 1].isalpha() and (words[at] != "her" or _is_possessive(words, at)):
            words.replace(at, _OWN[words[at]])
        elif words[at] in ("him", "her") and words[0] in _SENDER:  # "I'll pick him up"
            words.replace(at, "you")
        elif _is_a_person(words, at):
            break
    said = words.result()
    said = said[:1].lower() + said[1:] if text[:1].islower() else said
    may_name_sender = language_of(text) == "es" or not _SENDER.isdisjoint(words.folded)  # "vote" is not "voté"
    return in_third_person(said, sender) if may_name_sender else said


def names_someone(text: str) -> bool:
    words = Rewriting(text)
    opens_with_a_name = words.is_name(0) and words[0] not in STOP_WORDS and words[1] in lexicon.VERBS
    return opens_with_a_name or any(_is_a_person(words, at) for at in words.places)


def _is_a_person(words: Rewriting, at: int) -> bool:
    is_a_name = at and words.is_name(at) and not words.is_acronym(at) and words[at] not in ("i", "im")
    return words[at] in _SOMEONE_ELSE or bool(is_a_name and words[at] not in {*lexicon.WEEKDAYS, *lexicon.MONTHS})


def _is_possessive(words: Rewriting, her: int) -> bool:
    """False in "pick her up" and "give her the keys"."""
    return words[her + 1] not in _NO_NOUN and words[her + 1] not in ("about", "some", "later", "again", "to")


def _address_in_english(words: Rewriting) -> None:
    if new := _CONTRACTED.get(words.typed(0).lower().replace("’", "'")) or _CONTRACTED.get(words[0]):
        words.replace(0, "you've" if words[1] == "got" else new)
    elif words[0] in ("he", "she") and not re.fullmatch(r"\w+[ai]do", words[1]):
        words.replace(0, "you")
        at = 1 + (words[1] in ("still", "also", "really", "never", "always"))
        plain = re.sub(r"(?<=[^s])s$", "", re.sub(r"(?<=ss|sh|ch|go|do)es$", "", words.typed(at)))
        words.replace(at, _AGREEING.get(words[at], plain))


def _spanish_verb(words: Rewriting) -> int | None:
    """Returns the place of the opening verb, if the recipient is its subject."""
    verb = next(at for at in range(words[0] in ("que", "q"), len(words.folded) + 1) if words[at] not in _CLITICS)
    is_an_order = words[0] in ("que", "q") and words[verb] in _SUBJUNCTIVES
    return verb if is_an_order or (words[verb] in ("tiene", "debe") and not words.is_name(verb + 1)) else None


def _address_in_spanish(words: Rewriting, first: int) -> None:
    """Turns "que se duche y me llame" into "que te duches y le llames"."""
    verbs = [first]
    for at in (each for each in range(first + 1, len(words.folded)) if words[each] in ("y", "e", "ni", ",")):
        verb = next(each for each in range(at + 1, len(words.folded) + 1) if words[each] not in _CLITICS | {"que", "q"})
        verbs += [verb] * (words[verb] in _SUBJUNCTIVES and words[verb - 1] not in lexicon.ARTICLES)
    for verb in verbs:
        words.replace(verb, words.typed(verb) + ("S" if words.typed(verb).isupper() else "s"))
        before = verb - 1 - (words[verb - 1] in ("lo", "la", "los", "las"))
        if words[before] == "me":
            words.replace(before, "le" if before == verb - 1 else "se")
        elif words[before] == "se" and (before == verb - 1 or words[verb + 1] not in ("a", "al")):
            words.replace(before, "te")
