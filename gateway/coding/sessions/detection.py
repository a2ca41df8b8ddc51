"""Reads the sentences of a coding session. It favours precision over recall, and has no access to storage.

It finds rules, decisions, attempts, learnings and tasks; the owner's preferences; instructions that contradict a rule;
and reports that a task is done.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from gateway.coding.sessions.classifier import classify
from gateway.models.loaded import LoadedModels
from gateway.nlp import commands, lexicon
from gateway.nlp.coding.decisions import ABOUT_CHOOSING, ALTERNATIVE, REASON
from gateway.nlp.coding.prose import Sentence
from gateway.nlp.coding.triggers import Trigger, trigger_of
from gateway.nlp.coding.vocabulary import is_a_work_preference, keys_in
from gateway.nlp.lexicon import any_of
from layers.fact import RULE
from layers.words import fold, words

# Minimum probabilities: higher for agents, who say far more, and lower for rules, which start as drafts.
SURE, SURE_OF_A_RULE, CONTINUES = {"owner": 0.8, "assistant": 0.88}, 0.7, 0.3
DOUBTFUL = {"owner": 0.99, "assistant": 0.8}  # at this probability of "none", even a cue is ignored
LONGEST_ENTRY, LONGEST_RULE = 600, 300

_GIVES_A_REASON = re.compile(r"(?:because|(?:the )?reason|porque|la razon|el motivo)\b")
_POINTS_BACK = re.compile(rf"{any_of('that, thats, this, it, its, they, those, same, eso, esto, es, asi, y')}\b")

# Cues: patterns that plainly mark an entry. A match counts even if the classifier is unsure.
_LASTING = any_of(r"""from now on, going forward, in (?:the )?future, next time, as a rule, by convention, any ?more,
    (?:in|for) (?:this|our) (?:repo\w*|project|codebase), a partir de ahora, de ahora en adelante, la proxima vez,
    en (?:este|nuestro) (?:repo\w*|proyecto)""")
_ALWAYS = any_of(r"""(?:(?:you|we) (?:should |must )?)?(?:always|never)(?! mind| \w+(?:ed|en|s)\b(?<!ss)(?<!us)),
    (?:siempre|nunca|jamas) (?:\w+(?:es|as|amos|emos|imos)|usa|escribe|haz|pon|ejecuta), (?:rule|convention|regla),
    (?:our|the) (?:convention|rule|policy)(?: here)? is, we (?:only |dont |do not )?(?:use|prefer), (?:no )?usamos""")
_FORBIDS = any_of(r"don ?t, do not, stop \w+ing, avoid, no (?:me )?\w+(?:es|as), deja de, evita, nada de")
_ORDERS = any_of("use, prefer, run, write, put, keep, name, add, make sure, usa, escribe, pon, ejecuta")
_HABITS = any_of(r"us(?:e|ing|es|ar), mock\w*, hard ?cod\w+")
_OR_ELSE = any_of("instead of, rather than, not, en vez de, en lugar de, y no")
_BECAUSE = any_of("because, since, so that, porque, ya que")
_DECIDED = any_of(r"""(?:we|i|weve|ive)(?: have)? (?:decided|chose|chosen|settled on|opted|went with|picked),
    (?:were|we are|well|we will|lets) (?:go|going|stick|sticking) with, decision, decided (?:to|on|against),
    (?:hemos |he )?(?:decidido|elegido|optado), decidi(?:mos)?, elegi(?:mos)?, nos quedamos con, vamos con""")
_CHOOSES = any_of(r"""(?:lets|well|we will|ill|i will|were going to) (?:use|switch|move|migrate|drop|store|replace),
    (?:were|we are) (?:using|switching|moving), (?:we|i|weve|ive) (?:switched|moved|migrated), switch (?:to|from),
    usemos, usaremos, vamos a (?:usar|cambiar|migrar), (?:cambiamos|pasamos|migramos) (?:a|de)""")
_TRIED = any_of("(?:we|i|weve|ive) (?:already |first )?tried, tried, probamos, probe, intentamos, intente")
_TO_DO = any_of("(?:we|i) still (?:need|have) to, still (?:need to|to do), (?:todavia|aun) (?:falta|hay que)")
_CUES = {
    RULE: rf"{_ALWAYS}\b|{_LASTING}\b|(?:{_FORBIDS}|{_ORDERS})\b.*\b{_LASTING}\b"
    rf"|(?={_FORBIDS}\b)(?:\w+ ){{1,2}}{_HABITS}\b|(?:use|usa) .*\b{_OR_ELSE}\b(?!.*\b{_BECAUSE}\b)|prefer\b",
    "decision": rf"{_DECIDED}\b|{_CHOOSES}\b.*\b(?:{_BECAUSE}|instead of|en vez de)\b",
    "attempt": rf"{_TRIED} (?!again|it\b|that\b|to run).+\b(?:but|pero)\b",
    "task": rf"{_TO_DO}\b",
}

# Instructions: one-off requests, permissions and revocations.
_FOR_NOW = any_of(r"""for now, right now, this time, (?:this|for) once, yet, today, tonight, for the moment,
    temporarily, (?:for|in) this (?:one|task|change|fix|pr|commit|ticket|case|run), por ahora, de momento,
    por el momento, esta vez, todavia, hoy, en este caso, line \d+""")
_CODE = re.compile(r"`[^`]*`|\S*\w[._(]\S*[\w)]")
_MAY = any_of(r"""(?:its|it is) (?:fine|ok|okay|alright) to, (?:you|we) (?:can|may)(?! not| never| only), feel free to,
    (?<!no )puedes, (?<!no )se puede""")
_FINE = any_of(r"(?:are|is) (?:now |actually )?(?:fine|ok|okay|allowed), (?<!no )estan? (?:bien|permitid\w+)")
_ALLOWS = re.compile(
    rf"(?:.*, )?(?:now |ya |ahora )?(?:{_MAY} (?P<after>.+)|(?P<before>[^,]+?) {_FINE}\b(?P<where>[^,]*))"
)
_THE_RULE = any_of("(?:the|that|my) rule, what i said, la regla, lo que (?:te )?dije")
_ABOUT = any_of("about, on, against, de, del, sobre")
_DROP, _IS_OVER = any_of("forget, ignore, drop, scrap, olvida, ignora"), any_of("no longer, doesnt apply, ya no")
_REVOKES = re.compile(
    rf"(?:.*, )?(?:{_DROP} (?:about )?(?:{_THE_RULE} {_ABOUT} (.+)|(?:the|that|my) (?:no )?(.+) rule)"
    rf"|{_THE_RULE} {_ABOUT} (.+?) {_IS_OVER})\b"
)
_ASKS = re.compile(rf"{any_of('dont, do not, never, stop, (?:lets )?use, usa, no uses, nunca, deja de')}\b")

# Reports that a task is done.
_ABOUT_TIMING = keys_in("""todo still need remaining left next session follow up later tomorrow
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

# The owner's preferences.
_LIKES = any_of(r"""i (?:generally |usually |really |strongly )?(?:prefer|like|love|hate|dislike|always|never),
    (?:yo )?(?:prefiero|odio|siempre \w+o|nunca \w+o), (?:no )?me gustan?""")
_PREFERENCE = re.compile(rf"{_LIKES}\b(?! (?:it|that|this|how|what|the|eso|esto|como)\b)")


class Candidate(NamedTuple):
    """Consecutive sentences that make one entry."""

    sentences: tuple[Sentence, ...]
    kind: str = "fact"

    @property
    def text(self) -> str:
        return ". ".join(each.capitalised for each in self.sentences)


def candidates_in(said: Sequence[Sentence], speaker: str, nlp: LoadedModels) -> list[Candidate]:
    """Returns the rules, decisions, attempts, learnings and tasks in one message's sentences."""
    found: list[Candidate] = []
    chances = classify([each.wording for each in said], speaker, nlp)
    for place, (sentence, chance) in enumerate(zip(said, chances, strict=True)):
        kind = _kind(sentence, chance, speaker)
        if found and found[-1].sentences[-1] is said[place - 1] and _continues(found[-1], sentence, chance, kind):
            found[-1] = Candidate((*found[-1].sentences, sentence), found[-1].kind)
        elif kind:
            found.append(Candidate((sentence,), kind))
    return [each for each in found if _stands_alone(each) and (speaker == "owner" or _is_justified(each))]


def _kind(sentence: Sentence, chance: Mapping[str, float], speaker: str) -> str | None:
    if sentence.is_question:
        return None
    if sentence.listed_as == "task" or (sentence.listed_as and speaker == "owner"):
        return sentence.listed_as
    cue = _cued_kind(sentence) if chance["none"] < DOUBTFUL[speaker] else None
    kind = cue or max(chance.keys() - {"none"}, key=lambda label: (chance[label], label))
    may_be_a_rule = speaker == "owner" and not (_is_temporary(sentence) or _lifts_a_rule(sentence))
    if kind == RULE and not (may_be_a_rule and len(sentence.text) <= LONGEST_RULE):
        return None
    return kind if cue or 1 - chance["none"] >= (SURE_OF_A_RULE if kind == RULE else SURE[speaker]) else None


def _continues(entry: Candidate, sentence: Sentence, chance: Mapping[str, float], kind: str | None) -> bool:
    """Whether the sentence continues the entry, as a decision's reason does. Two rules or two tasks stay apart."""
    if sentence.is_question or len(entry.text) + len(sentence.text) > LONGEST_ENTRY:
        return False
    if _GIVES_A_REASON.match(sentence.plain) or (kind == entry.kind and _POINTS_BACK.match(sentence.plain)):
        return True
    lacks_a_reason = len(entry.sentences) == 1 and not REASON.search(entry.sentences[0].plain)
    return entry.kind not in (RULE, "task") and lacks_a_reason and chance[entry.kind] >= CONTINUES


def _stands_alone(entry: Candidate) -> bool:
    """Whether the entry names its subject. "Let's go with the second option" means nothing in another session."""
    if entry.kind == RULE:
        return bool(trigger_of(entry.text).words)
    subject = keys_in(REASON.split(entry.sentences[0].plain)[0] if entry.kind == "decision" else entry.text)
    return len(subject - ABOUT_CHOOSING - _ABOUT_TIMING) >= (3 if entry.kind == "learning" else 1)


def _is_justified(entry: Candidate) -> bool:
    """An agent reports every small change as settled, so its decision counts only with a reason or an alternative."""
    plain = " ".join(each.plain for each in entry.sentences)
    is_weighed = len(entry.sentences) > 1 or REASON.search(plain) or ALTERNATIVE.search(plain) or ": " in entry.text
    return entry.kind != "decision" or bool(is_weighed)


def _cued_kind(sentence: Sentence) -> str | None:
    """Returns the kind of entry whose pattern the sentence matches, or None."""
    if sentence.is_a_correction and re.match(rf"{_FORBIDS} (?!\w+ (?:it|that|this)$)", sentence.plain):
        return RULE
    return next((kind for kind, cue in _CUES.items() if re.match(cue, sentence.plain)), None)


class Instruction(NamedTuple):
    """A request or a permission of the owner's. It creates no rule, but may contradict one."""

    trigger: Trigger
    is_general: bool  # a permission or a revocation; a plain order may apply only once

    def contradicts(self, rule: Trigger) -> bool:
        """True only if it names all that the rule is about: "go ahead and push" spares "never push to main"."""
        own = self.trigger
        is_reversed = any(
            theirs and theirs <= ours for theirs, ours in ((rule.unwanted, own.wanted), (rule.wanted, own.unwanted))
        )
        return is_reversed and (
            bool(rule.scope & own.words)
            or not (own.scope and rule.scope if self.is_general else rule.scope | own.scope)
        )


def _is_temporary(sentence: Sentence) -> bool:
    """Whether the sentence is for one occasion ("for now", "this time"), and so neither makes nor ends a rule."""
    return bool(re.search(rf"\b{_FOR_NOW}\b", _CODE.sub("", fold(sentence.text))))


def instructions_in(sentence: Sentence) -> list[Instruction]:
    """Returns what the sentence asks for, allows or revokes."""
    if sentence.is_question or _is_temporary(sentence):
        return []
    if revoked := _REVOKES.match(sentence.plain):
        named = revoked[revoked.lastindex or 0]
        return [Instruction(trigger_of(each), True) for each in (named, f"not {named}")]
    if allowed := _ALLOWS.match(sentence.plain):
        return [Instruction(trigger_of(allowed["after"] or allowed["before"] + allowed["where"]), True)]
    return [Instruction(trigger_of(sentence.text), False)] if _ASKS.match(sentence.plain) else []


def _lifts_a_rule(sentence: Sentence) -> bool:
    """Whether the sentence allows or revokes something. "No unwrap, it's fine in tests" is a rule, so it does not."""
    return not re.match(r"(?:no|never|dont|nunca)\b", sentence.plain) and any(
        each.is_general for each in instructions_in(sentence)
    )


def reports_done(sentence: Sentence, task: str) -> bool:
    """Needs "done" or the task's own verb in the past, and either nearly all of the task's keywords or no others."""
    if sentence.is_question or re.search(rf"\b{_NOT_YET}\b", sentence.plain):
        return False
    did = _DID.match(sentence.plain)
    verb = _IRREGULAR.get(did[1] or "", did[1] or did[2]) if did else ""
    stem = re.sub(r"(?:ed|[ai]do|[ai]mos|[ei])$", "", verb)[:4]
    if not (_IS_DONE.search(sentence.plain) or (len(stem) > 2 and any(word.startswith(stem) for word in words(task)))):
        return False
    wanted, said = keys_in(task) - _ABOUT_TIMING, keys_in(_IS_DONE.sub("", sentence.plain).replace(verb, ""))
    shared = len(wanted & said) + bool(wanted & keys_in(verb))
    return shared >= max(0.75 * len(wanted), min(len(wanted), 2), 1) or (shared > 1 and said <= wanted)


def is_a_preference(sentence: Sentence) -> bool:
    is_stated = _PREFERENCE.match(sentence.plain) and not (sentence.is_question or _is_temporary(sentence))
    return bool(is_stated) and is_a_work_preference(sentence.text, is_a_taste=True)


def asks_to_remember(sentence: Sentence) -> bool:
    """Matches "remember ...", but not "note:", which programs print, or "remember to", which is an order."""
    asked = re.sub(r"(?i)^(?:(?:ok|also|and|oh|btw|y)\b[ ,]*)+|^not[ae]:.*", "", sentence.wording)
    rest = (commands.to_remember(asked) or "").lower().split()
    return len(rest) > 2 and not sentence.is_question and rest[0] not in {"to", *lexicon.QUESTION_WORDS}


def is_about_family(text: str) -> bool:
    return any(first in ("my", "mi", "mis") and second in lexicon.KIN for first, second in pairwise(words(text)))
