"""The privacy filter for everything sent to a remote layer, a language model or an agent."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from gateway.access.sharing import may_see
from gateway.base.grant import Grant
from gateway.base.message import Message
from gateway.base.redaction import redact
from gateway.models.loaded import NO_MODELS, LoadedModels
from gateway.nlp import commands
from gateway.nlp.events.timing import read_exact
from gateway.nlp.parsing.statement import parse
from gateway.nlp.secrets.classifier import is_secret
from gateway.nlp.secrets.rules import secret_words
from gateway.nlp.when.fact_dates import without_dates
from gateway.store.sessions import ANY_PERSONAL_FACT
from gateway.store.store import Store
from layers.fact import NOT_SECRET, Fact
from layers.words import content_words, fold, stem_keys, text_keys

RESTATES, RESTATES_CLOSELY = 0.7, 0.8  # similarity thresholds
LONGEST_RESTATEMENT = 300  # characters

_WORD = re.compile(r"[^\W_]+")


def is_a_secret(fact: Fact, nlp: LoadedModels = NO_MODELS) -> bool:
    """Whether the fact gives a secret, unless the owner has said that it does not."""
    text = exact[0] if (exact := read_exact(fact.text)) else without_dates(fact.text)  # these dates look like codes
    return NOT_SECRET not in fact.tags and is_secret(text, nlp, is_about_software=fact.is_about_software)


def restates(text: str, private: Iterable[Fact], nlp: LoadedModels, threshold: float) -> bool:
    """Whether the text says one of the private facts again. Secrets are left out: all codes are alike in meaning."""
    return any(nlp.similarity(text, each.text) > threshold for each in private if not is_secret(each.text, nlp))


def may_leave(fact: Fact) -> bool:
    """Whether a fact may be sent off this machine."""
    return fact.current and not fact.private


def safe_query(query: str, private: Iterable[Fact], nlp: LoadedModels) -> str:
    """Removes the words that reveal a private fact, as in "is my door code 4821?". Empty if nothing safe is left."""
    asked = set(content_words(query))
    hidden = _secret_in(query, nlp)
    for fact in private:
        said = set(content_words(fact.text))
        if said and said <= asked:
            return ""
        # If the fact has no code to single out, any of its words may be the private part.
        hidden |= _secret_in(fact.text, nlp) or said
    safe = _WORD.sub(lambda word: "" if fold(word[0]) in hidden else word[0], redact(query))
    return safe if content_words(safe) or not asked else ""


def may_send(message: Message, private: Sequence[Fact], nlp: LoadedModels = NO_MODELS) -> bool:
    """Whether a message may be sent off this machine: it has no secret, and reveals no private fact."""
    text = f"{message.subject}\n{message.text}".strip()
    if rests_on(message, private) or commands.in_private(message.text)[1] or gives_away(text, private, nlp):
        return False
    # A message that says a private fact again is not yet among its sources.
    return len(text) > LONGEST_RESTATEMENT or not restates(text, private, nlp, RESTATES)


def may_see_message(store: Store, grant: Grant, message: Message) -> bool:
    """Whether the agent may see every fact taken from the message, and every fact its author had been told."""
    drew_on = {*message.details.drew_on}
    told = store.disclosures.told_before_message(message.id) if message.speaker == "assistant" else []
    used = store.get({*told, *message.details.fact_ids})
    if drew_on - used.keys() - {ANY_PERSONAL_FACT}:  # a fact that it drew on has since been forgotten
        return False
    said = [each for each in store.facts.said_in([message.id]) if not each.is_held_back]
    is_covered = grant.personal or ANY_PERSONAL_FACT not in (*drew_on, *told)
    return is_covered and all(map(partial(may_see, grant), [*used.values(), *said]))


def rests_on(message: Message, facts: Iterable[Fact]) -> bool:
    """Whether the message is a source of one of the facts, answers or quotes a source, or is a reply that used one."""
    used, messages = message.details.fact_ids, {message.id, message.question_id, *message.details.quoted}
    return any(fact.id in used or any(source.message_id in messages for source in fact.sources) for fact in facts)


def gives_away(text: str, private: Iterable[Fact], nlp: LoadedModels = NO_MODELS) -> bool:
    """Whether text with no known link to a private fact contains a secret, or spells out such a fact."""
    keys = text_keys(text)
    for fact in private:
        said = {word: bool(stem_keys(word) & keys) for word in content_words(fact.text)}
        if secret := _secret_in(fact.text, nlp) & said.keys():
            telling = [word for word in secret if len(word) > 3 and not word.isalpha()]
        else:
            secret, telling = {*said}, _rare_words(fact.text, nlp)
        if secret and (all(said[word] for word in secret) or any(map(said.get, telling))):
            return True
    return is_secret(text, nlp)


def _secret_in(text: str, nlp: LoadedModels) -> set[str]:
    """Returns the words that are the secret itself, or the last word if the rules do not know the language."""
    return (secret_words(text) or {*content_words(text)[-1:]}) if is_secret(text, nlp) else set()


def _rare_words(text: str, nlp: LoadedModels) -> list[str]:
    """Returns long numbers, codes and rare words such as drugs. Names are left out, as ordinary facts have them too."""
    long = [each for each in parse(text).content if len(each.word) > 4]
    rare = [each for each in long if nlp.available and not (each.is_name or nlp.encoder.knows([each.word]))]
    return [each.word for each in long if each.kind in ("number", "code") or each in rare]
