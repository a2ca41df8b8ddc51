"""Finds the rules, decisions, attempts, learnings and tasks in a message. It favours precision over recall."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gateway.coding.rules.wishes import is_passing, lifts_a_rule
from gateway.coding.sessions.classifier import classify
from gateway.coding.sessions.cues import cued
from gateway.coding.sessions.finishing import ABOUT_TIMING
from gateway.models.loaded import LoadedModels
from gateway.nlp.coding.decisions import ABOUT_CHOOSING, ALTERNATIVE, REASON
from gateway.nlp.coding.prose import Sentence
from gateway.nlp.coding.triggers import trigger_of
from gateway.nlp.coding.vocabulary import keys_in
from gateway.nlp.lexicon import any_of
from layers.fact import RULE

# Minimum probabilities: higher for agents, who say far more, and lower for rules, which start as drafts.
SURE, SURE_OF_A_RULE, CONTINUES = {"owner": 0.8, "assistant": 0.88}, 0.7, 0.3
DOUBTFUL = {"owner": 0.99, "assistant": 0.8}  # at this probability of "none", even a cue is ignored
LONGEST_ENTRY, LONGEST_RULE = 600, 300

_GIVES_A_REASON = re.compile(r"(?:because|(?:the )?reason|porque|la razon|el motivo)\b")
_POINTS_BACK = re.compile(rf"{any_of('that, thats, this, it, its, they, those, same, eso, esto, es, asi, y')}\b")


@dataclass(frozen=True)
class Spotted:
    kind: str
    sentences: tuple[Sentence, ...]

    @property
    def text(self) -> str:
        return ". ".join(each.capitalised for each in self.sentences)


def entries_in(said: Sequence[Sentence], speaker: str, nlp: LoadedModels | None) -> list[Spotted]:
    found: list[Spotted] = []
    chances = classify([each.wording for each in said], speaker, nlp)
    for place, (sentence, chance) in enumerate(zip(said, chances, strict=True)):
        kind = _kind(sentence, chance, speaker)
        if found and found[-1].sentences[-1] is said[place - 1] and _continues(found[-1], sentence, chance, kind):
            found[-1] = Spotted(found[-1].kind, (*found[-1].sentences, sentence))
        elif kind:
            found.append(Spotted(kind, (sentence,)))
    return [each for each in found if _stands_alone(each) and (speaker == "owner" or _says_enough(each))]


def _kind(sentence: Sentence, chance: Mapping[str, float], speaker: str) -> str | None:
    if sentence.is_question:
        return None
    if sentence.listed_as == "task" or (sentence.listed_as and speaker == "owner"):
        return sentence.listed_as
    cue = cued(sentence) if chance["none"] < DOUBTFUL[speaker] else None
    kind = cue or max(chance.keys() - {"none"}, key=lambda label: (chance[label], label))
    may_be_a_rule = speaker == "owner" and not (is_passing(sentence) or lifts_a_rule(sentence))
    if kind == RULE and not (may_be_a_rule and len(sentence.text) <= LONGEST_RULE):
        return None
    return kind if cue or 1 - chance["none"] >= (SURE_OF_A_RULE if kind == RULE else SURE[speaker]) else None


def _continues(entry: Spotted, sentence: Sentence, chance: Mapping[str, float], kind: str | None) -> bool:
    """Whether the sentence continues the entry, as a decision's reason does. Two rules or two tasks stay apart."""
    if sentence.is_question or len(entry.text) + len(sentence.text) > LONGEST_ENTRY:
        return False
    if _GIVES_A_REASON.match(sentence.plain) or (kind == entry.kind and _POINTS_BACK.match(sentence.plain)):
        return True
    lacks_a_reason = len(entry.sentences) == 1 and not REASON.search(entry.sentences[0].plain)
    return entry.kind not in (RULE, "task") and lacks_a_reason and chance[entry.kind] >= CONTINUES


def _stands_alone(entry: Spotted) -> bool:
    """Whether the entry names its subject. "Let's go with the second option" means nothing in another session."""
    if entry.kind == RULE:
        return bool(trigger_of(entry.text).words)
    subject = keys_in(REASON.split(entry.sentences[0].plain)[0] if entry.kind == "decision" else entry.text)
    return len(subject - ABOUT_CHOOSING - ABOUT_TIMING) >= (3 if entry.kind == "learning" else 1)


def _says_enough(entry: Spotted) -> bool:
    """An agent reports every small change as settled, so its decision counts only with a reason or an alternative."""
    plain = " ".join(each.plain for each in entry.sentences)
    is_weighed = len(entry.sentences) > 1 or REASON.search(plain) or ALTERNATIVE.search(plain) or ": " in entry.text
    return entry.kind != "decision" or bool(is_weighed)
