"""Whether a sentence says that a task is done."""

import re

from gateway.nlp.coding.prose import Sentence
from gateway.nlp.coding.vocabulary import keys_in
from gateway.nlp.lexicon import any_of
from layers.words import words

ABOUT_TIMING = keys_in("""todo still need remaining left next session follow up later tomorrow
    pendiente queda falta hay todavia aun luego manana anadir""")

_FINISHED = any_of(r"done, finished, completed?, implemented, merged, in place, hech[oa]s?, terminad[oa]s?, list[oa]s?")
_IS_DONE = re.compile(
    rf"\b(?:is|are|estan?|queda) (?:now |all |ya )?{_FINISHED}\b"
    r"|^(?:(?:i|we|ive|weve|ya|he|hemos|have|just) )*(?:done|finished|completed|implemented|termin(?:e|amos|ado))\b"
)
_DID = re.compile(
    r"(?:(?:i|we|ive|weve|have|just|now) )*(\w+ed|wrote|written|built|made)\b|(?:ya |(?:he|hemos) )+(\w+)"
)
_IRREGULAR = {"wrote": "write", "written": "write", "built": "build", "made": "make"}
_NOT_YET = any_of("""not, isnt, havent, didnt, yet, still, once, when, if, until, after, except, but, partly, sure,
    should, must, no, todavia, aun, cuando, pero, asegurate""")


def reports_done(sentence: Sentence, task: str) -> bool:
    """Needs "done" or the task's own verb in the past, and either nearly all of the task's keywords or no others."""
    if sentence.is_question or re.search(rf"\b{_NOT_YET}\b", sentence.plain):
        return False
    did = _DID.match(sentence.plain)
    verb = _IRREGULAR.get(did[1] or "", did[1] or did[2]) if did else ""
    stem = re.sub(r"(?:ed|[ai]do|[ai]mos|[ei])$", "", verb)[:4]
    if not (_IS_DONE.search(sentence.plain) or (len(stem) > 2 and any(word.startswith(stem) for word in words(task)))):
        return False
    wanted, said = keys_in(task) - ABOUT_TIMING, keys_in(_IS_DONE.sub("", sentence.plain).replace(verb, ""))
    shared = len(wanted & said) + bool(wanted & keys_in(verb))
    return shared >= max(0.75 * len(wanted), min(len(wanted), 2), 1) or (shared > 1 and said <= wanted)
