"""Finds the requests to remind other members, such as "remind Luis to ...". The patterns match folded text.

A name must be spelt as the member's is, and the words must be an order. Anything less is left to the speaker.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gateway.base.inputs import LIMITS
from gateway.base.members import Member
from gateway.nlp import lexicon
from gateway.nlp.lexicon import any_of
from gateway.nlp.messages.requests import Request, quoted_passages
from gateway.nlp.parsing.clauses import sentences, without_lead_in
from gateway.nlp.when.parts import Calendar, Parts
from gateway.nlp.when.phrases import find_joined, fold_aligned
from gateway.reminders.new_reminders import COURTESY, POLITE, NewReminder, own_triggers, read_for_another

_ENGLISH = any_of("""(?P<noun>(?:(?:set|add|create|make|schedule|put)(?: up)? an? |^(?:new )?)reminder for),
    send a reminder to, re?m(?:inde?|nd|id|imd|ing), (?P<wraps>send|give|set|don.?t let)""")
_SPANISH = any_of("""(?:rec(?:ue|o|u|e)rd[ae]|acuerda)(?:les?|selo|me|(?P<us>nos)), rec(?:ue|o)rda,
    (?P<asked>recordar(?:les?|nos)?), (?:les?|se lo|nos) (?:recuerd[ae]s|(?:puedes|podrias|podes) recordar),
    ha(?:z|ce)les? acordar, (?P<alert>avisa(?:les?)?),
    (?P<nombre>(?:(?:pon(?:e|er)?|crear?|programar?|mandar?|enviar?)(?:les?)? un |^)recordatorio)""")
_VERB = re.compile(rf"¿?(?P<polite>{POLITE})\b(?:{_ENGLISH}|(?P<spanish>{_SPANISH}))\b")
_WRAPPED = re.compile(r" (?:a reminder|forget)\b")  # the end of "send Luis a reminder"
_TO = r"(?:a|al|para) "
_SELF = re.compile(r"(?:me|myself|yo|mi(?= (?:y|e|tambien|que?|q|a las?|el|hoy|manana|(?!mujer)\w+[aei]r)\b|,|$))\b")
_GROUP = re.compile(
    r"(?:(?P<two>us both|both of us|l[oa]s dos)|us(?: all)?|all of us|(?:todos )?nosotr[oa]s"
    r"|(?:every(?:one|body|1)|tod[oa]s|todo el mundo)(?P<others> else)?(?: (?:at home|en casa))?"
    r"|(?P<rest>the others|l[oa]s demas)"
    r"|(?:(?:the|my|our|(?:toda )?(?:la|mi)|(?:todo )?el) )?(?:whole )?"
    r"(?P<space>family|household|team|familia|equipo))\b"
)
_AND = re.compile(rf"(?:,? (?:and|&|n|y|e)|,) (?:{_TO})?")
_LINK = r"(?:to|that|about|of|(?:de )?que|q|de|para|sobre)\b"
_STRANGER = re.compile(r"(?:(?:my|our|the|mis?|los|las|la|el) )?[^\W\d]+(?:['’]s \w+)?")
_REST_OF_A_NAME = re.compile(rf" (?!{_LINK})[^\W\d]+(?= {_LINK}| (?:at|a las?|from|del?) )")
_PRONOUNS = ("him", "her", "them", "you", "u", "ella")
_FILLER = re.compile(
    rf"(?:[ ,]+(?:{COURTESY}|(?P<too>too|also|as well|tambien)|(?P<instead>instead)|again|otra vez)\b)*"
)
_BOUNDARY = re.compile(
    r"(?:^(?:yo)?|[,;]| -|\b(?:so|but|pero|oh|asi que)|(?P<and>\b(?:and|y|then|also|tambien)))[ ,]*$"
)
_SURE = 0.75


@dataclass
class Address:
    """Who a request is for, and what it asks."""

    start: int  # in the sentence
    end: int
    text: str = ""  # all of the request, as it was typed
    members: list[Member] = field(default_factory=list)
    has_speaker: bool = False
    group: str | None = None  # the word for it, such as "family", or "" for "us" and "everyone"
    is_a_pair: bool = False  # "us both"
    strangers: list[str] = field(default_factory=list)  # those who are no members
    unclear: list[Member] = field(default_factory=list)  # several members have the first name that was given
    is_also: bool = False  # "remind Luis too"
    is_instead: bool = False  # "no, remind Marta"
    needs_a_time: bool = False  # "avisa a Luis" is otherwise no reminder
    when: Parts = field(default_factory=Parts)  # given before the names
    requests: list[NewReminder] = field(default_factory=list)
    asides: list[str] = field(default_factory=list)  # facts and questions that followed the reminder

    @property
    def is_for_members(self) -> bool:
        return bool(self.members or self.unclear or self.group is not None)


@dataclass(frozen=True)
class AddressReader:
    """Reads one message. `parts` are its parts as the tagger split them."""

    members: Sequence[Member]
    calendar: Calendar
    parts: Sequence[Request]

    def read(self, text: str) -> Iterator[Address]:
        quoted = quoted_passages(text)
        for sentence in sentences(text):
            if len(sentence) <= LIMITS["fact"] and not any(sentence in each for each in quoted):
                yield from self._in_sentence(sentence)

    def _in_sentence(self, sentence: str) -> Iterator[Address]:
        folded = fold_aligned(sentence)
        found = [each for verb in _VERB.finditer(folded) if (each := self._after_verb(verb, sentence))]
        own = [at for at in own_triggers(sentence, self.calendar) if not any(e.start <= at < e.end for e in found)]
        found += self._without_a_verb(sentence, [*own, *(each.start for each in found)])
        others = [sentence.find(each.text) for each in self.parts if _is_another_request(each)]
        ends = sorted({*own, *others, *(each.start for each in found), len(sentence)})
        for each in sorted(found, key=lambda each: each.start):
            end = next(at for at in ends if at >= each.end)
            each.text = sentence[each.start : end].strip()
            each.requests, each.asides = read_for_another(sentence[each.end : end], each.when, self.calendar)
            if each.requests[0].when or not each.needs_a_time:
                yield each

    def _after_verb(self, verb: re.Match[str], sentence: str) -> Address | None:
        folded, address = verb.string, Address(verb.start(), verb.end(), needs_a_time=bool(verb["alert"]))
        if (verb["asked"] and not verb["polite"]) or "remember" in verb["polite"]:
            return None  # "recordarle a Luis" and "remember to remind Luis" are notes to oneself
        if verb["spanish"]:
            self._read_spanish_names(address, sentence, is_us="nos" in verb["spanish"])
        elif folded[address.end : address.end + 1] == " ":
            self._read_names(address, sentence, address.end + 1)
        if (verb["spanish"] or "").endswith("me") and not address.has_speaker:  # only as in "a mí y a Ana"
            return None
        if verb["wraps"]:
            if not (wrapped := _WRAPPED.match(folded, address.end)):
                return None
            address.end = wrapped.end()
        self._skip_fillers(address, folded)
        is_a_noun = verb["noun"] or verb["nombre"] or (verb["spanish"] or "") in ("recuerda", "recorda")
        if is_a_noun and not (address.is_for_members and self._opens_a_request(sentence, address.end)):
            return None  # "a reminder for Luis birthday"
        return (
            address if (address.is_for_members or address.strangers) and self._is_an_order(address, sentence) else None
        )

    def _read_spanish_names(self, address: Address, sentence: str, *, is_us: bool) -> None:
        """The names may come before the verb, or after the time: "a Luis recuérdale", "recuérdale hoy a Luis"."""
        folded, later = fold_aligned(sentence), Address(address.start, address.end)
        self._skip_fillers(later, folded)
        time = next((each for each in find_joined(sentence, self.calendar) if each.start == later.end + 1), None)
        at = time.end if time else later.end
        if to := re.compile(f" {_TO}").match(folded, at):
            self._read_names(address, sentence, to.end())
        if address.is_for_members or address.strangers:
            address.when, address.is_also = time.parts if time else Parts(), later.is_also
        elif fronted := re.search(r"\ba (?=[\w ,]{1,60}$)", folded[: address.start]):
            end = address.end
            self._read_names(address, sentence[: address.start].rstrip(" ,"), fronted.end())
            is_whole = not folded[address.end : address.start].strip(" ,") and address.end < end
            address.start, address.end = fronted.start() if is_whole else address.start, end
            if not is_whole:
                address.members, address.unclear, address.strangers, address.group = [], [], [], None
        if is_us and not address.members:
            address.group = address.group or ""
        address.has_speaker |= is_us

    def _read_names(self, address: Address, sentence: str, at: int) -> None:
        """Reads "Ana, Luis and me", and moves the address's end past it."""
        folded, is_first = fold_aligned(sentence), True
        while True:
            named, end = self._members_at(sentence, at)
            if named:
                (address.unclear if named[1:] else address.members).extend(named)
            elif found := _GROUP.match(folded, at):
                if not self._ends_a_name(sentence, end := found.end()):
                    return
                address.group, address.is_a_pair = found["space"] or "", bool(found["two"])
                address.has_speaker |= not (found["others"] or found["rest"])
            elif found := _SELF.match(folded, at):
                address.has_speaker, end = True, found.end()
            elif (found := _STRANGER.match(folded, at)) and self._is_a_stranger(sentence, found, is_first=is_first):
                end = found.end()
                if is_first and (rest := _REST_OF_A_NAME.match(folded, end)) and not self._opens_a_time(sentence, end):
                    end = rest.end()
                address.strangers.append(sentence[at:end])
            else:
                return
            address.end, is_first = end, False
            if not (joined := _AND.match(folded, end)):
                return
            at = joined.end()

    def _members_at(self, sentence: str, at: int) -> tuple[list[Member], int]:
        """Returns the member whose whole name is here, or else those with this first name."""
        folded, names = fold_aligned(sentence), {each: fold_aligned(each.name) for each in self.members}
        for spelt in (names, {each: name.split()[0] for each, name in names.items()}):
            here = {each: at + len(name) for each, name in spelt.items() if folded.startswith(name, at)}
            if here and self._ends_a_name(sentence, end := max(here.values())):
                return [each for each in here if here[each] == end], end
        return [], at

    def _ends_a_name(self, sentence: str, end: int) -> bool:
        """False if a surname or a possessive follows, as in "Luis Pardo", "luis pardo to" and "Luis's mum"."""
        rest = fold_aligned(sentence)[end:]
        if re.match(r"[\w'’]|-\w| de (?!que\b|l[oa]s?\b|\w+[aei]r\b)| (?:del|from) [a-z]", rest):
            return self._opens_a_time(sentence, end)
        if not (word := re.match(r" ([^\W\d]+)", rest)) or self._opens_a_request(sentence, end):
            return True
        if word[1] in lexicon.VERBS | lexicon.SELF | lexicon.PRONOUNS | lexicon.DETERMINERS or _AND.match(rest):
            return True
        is_capitalised = sentence[end + 1].isupper() and not sentence.isupper()
        goes_on = re.match(r"(?: [^\W\d]+){1,4}? (?:to|that|about|que)\b", rest)  # "ana garcia from work to"
        return not (is_capitalised or goes_on)

    def _is_a_stranger(self, sentence: str, found: re.Match[str], *, is_first: bool) -> bool:
        is_a_word = found[0] in lexicon.PREPOSITIONS | lexicon.SUBORDINATORS | lexicon.ARTICLES | {"to", "that", "que"}
        if is_a_word or found[0] in _PRONOUNS or self._opens_a_request(sentence, found.start() - 1):
            return False
        return is_first or self._opens_a_request(sentence, found.end()) or bool(_AND.match(found.string, found.end()))

    def _opens_a_request(self, sentence: str, at: int) -> bool:
        opens = re.compile(
            rf"[ ,]+(?:{_LINK}|{COURTESY}|too|also|as well|instead|again|tambien|forget|a reminder)\b| ?:|\W*$"
        )
        return bool(opens.match(fold_aligned(sentence), at)) or self._opens_a_time(sentence, at)

    def _opens_a_time(self, sentence: str, at: int) -> bool:
        gap = re.compile(r"[ ,]*(?:for |para )?")
        folded, phrases = fold_aligned(sentence), find_joined(sentence, self.calendar)
        return any(each.start > at and gap.fullmatch(folded, at, each.start) for each in phrases)

    def _skip_fillers(self, address: Address, folded: str) -> None:
        if fillers := _FILLER.match(folded, address.end):
            address.end, address.is_also = fillers.end(), address.is_also or bool(fillers["too"])
            address.is_instead |= bool(fillers["instead"])

    def _is_an_order(self, address: Address, sentence: str) -> bool:
        """False in "I have to remind Luis". Moves the start to take in a time that comes first: "every Monday"."""
        lead = sentence[: address.start]
        time = next(iter(find_joined(lead, self.calendar)[-1:]), None)
        if time and not lead[time.end :].strip(" ,") and self._may_follow(lead[: time.start], sentence):
            address.start, address.when = time.start, time.parts | address.when
            return True
        address.is_also |= bool(re.search(r"\b(?:also|tambien)\W*$", fold_aligned(lead)))
        address.is_instead |= bool(re.fullmatch(r"(?:no|sorry|perdon), (?:mejor )?", fold_aligned(lead)))
        return self._may_follow(lead, sentence)

    def _may_follow(self, lead: str, sentence: str) -> bool:
        """After "and", the order must be a request of its own, unlike in "I'll phone and remind Luis"."""
        said = re.sub(rf"{POLITE}$", "", fold_aligned(without_lead_in(lead + "#")[:-1])).strip(" ¿¡")
        boundary = _BOUNDARY.search(said)
        if boundary and not (boundary["and"] and re.search(r"\w[^,;]*[^,; ] *$", said[: boundary.start()])):
            return True
        if boundary and (own_triggers(lead, self.calendar) or _VERB.match(said)):
            return bool(find_joined(lead, self.calendar) and find_joined(sentence[len(lead) :], self.calendar))
        starts = [sentence.find(each.text) for each in self.parts]
        return bool(boundary) and any(0 <= len(lead) - at <= len("tambien ") for at in starts)

    def _without_a_verb(self, sentence: str, requests: Sequence[int]) -> Iterator[Address]:
        """Yields the second request of "remind Luis to cook at 7 and Ana to lay the table at 8". Each needs a time."""
        folded = fold_aligned(sentence)
        for joined in _AND.finditer(folded, min(requests, default=len(folded))):
            address = Address(joined.start(), joined.end())
            self._read_names(address, sentence, joined.end())
            is_named = (address.members or address.has_speaker) and not address.strangers
            before = sentence[max(at for at in requests if at <= joined.start()) : joined.start()]
            after = sentence[address.end : min([at for at in requests if at > joined.start()], default=None)]
            is_timed = find_joined(before, self.calendar) and find_joined(after, self.calendar)
            if (
                is_named
                and is_timed
                and re.search(r" (?:to|que|q) \w", fold_aligned(after))
                and (self._opens_a_request(sentence, address.end))
            ):
                yield address


def _is_another_request(part: Request) -> bool:
    is_named = part.list_name or part.intent.endswith((".read", ".free", "forget"))
    is_linked = re.match(_LINK, fold_aligned(part.text))
    return bool(is_named) and not is_linked and part.chance("list.", "task.", "agenda.", "forget") > _SURE
