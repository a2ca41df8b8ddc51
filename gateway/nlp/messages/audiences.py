"""Finds the words that name an audience, as in "tell the family that ...", and the other requests about sharing.

Sharing what was not meant to be shared cannot be taken back, so only an order to the assistant counts: one that opens
or ends a sentence of the member's own. The patterns read a copy of the sentence in which the known names are masked.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Literal, NamedTuple

from gateway.base.inputs import LIMITS
from gateway.models.loaded import LoadedModels
from gateway.nlp import commands, lexicon, locales
from gateway.nlp.classifier import classify
from gateway.nlp.lists.terms import is_typo
from gateway.nlp.messages.requests import MOST_SENTENCES, parts_of
from gateway.nlp.parsing.clauses import sentences
from gateway.nlp.parsing.statement import parse
from gateway.nlp.when.parts import Calendar
from gateway.nlp.when.phrases import find, fold_aligned
from layers.fact import now
from layers.words import STOP_WORDS, words

# "tell" gives something new to an audience, and "place" names its list or calendar. "own" has no audience.
Kind = Literal["own", "tell", "place", "share", "unshare", "who_sees", "what_is_shared"]

GROUPS = locales.synonyms("sharing.groups")
AROUND_NAMES = locales.words("sharing.before_names") | locales.words("sharing.after_names") | {"at", "in", "on", "en"}
JOINING = locales.words("sharing.joining")


def _any(name: str) -> str:
    return f"(?:{'|'.join(sorted(locales.words(f'sharing.{name}')))})"


_MASKED = r"\0++(?:[ -]\0++){0,4}"
_NAME = rf"(?!of |del? )(?:{_any('before_names')} ){{0,4}}@?{_MASKED}(?: (?:at|in|on|of|en|del?) (?:the |la |el )?\0+)?"
_NAME += rf"(?: {_any('after_names')})?(?![\w\0]|['’]s)"
_AND = rf",? (?:{_any('joining')}|[&+]) (?:with |con )?"
_NAMES = rf"{_NAME}(?:(?:, {_NAME}){{0,20}}(?:{_AND}{_NAME}){{1,20}})?"
_NAMES_WITH_COMMAS = rf"{_NAME}(?:(?:{_AND}|, ?){_NAME}){{0,20}}"
_ANYONE = r"(?!(?:me|us|you|myself|a mi:)\b)[\w\0'’]+(?:,? [\w\0'’&]+){0,5}?"
_LEAD = rf"[\s¿¡]*(?:(?:{commands.PLEASE}|{locales.phrases('sharing.opening', 'clauses.lead_in')})[\s,:!¿¡]+){{0,5}}"
_END = rf"(?:[ ,]+(?:{commands.PLEASE}|{_any('around_requests')})){{0,4}}[^\w\0]*$"
_COLON = rf"(?: {commands.PLEASE})?(?: ?:(?!\d\d\b)| [-–—]+ )\s*"
_THAT = rf"(?:,? (?:de )?{_any('statements')}\b:?\s*|{_COLON})"


class _Form(NamedTuple):
    """A kind of order: the phrases of an entry under `[sharing]`, and what may stand in and around them."""

    entry: str
    who: str = _NAMES
    after: str = _END
    before: str = _LEAD


_TELL = _Form("tell", _NAMES_WITH_COMMAS, _THAT), _Form("heading", after=_COLON), _Form("mention", after=r"(?::|,)? ")
_TELL_A_GROUP = (_Form("for_groups", _NAME, _COLON),)
_TELL_AT_ONCE = (_Form("tell", after=",? "),)
_TELL_ANYONE = (_Form("tell", _ANYONE, _THAT),)
_HINT = (_Form("hint", after=_THAT),)
_SHARE = _Form("tell", _NAMES_WITH_COMMAS), _Form("share_it", _NAMES_WITH_COMMAS)
_SHARE_AND_TELL = (_Form("share_it", after=_COLON),)
_SHARE_WITH_ANYONE = (_Form("share_it", _ANYONE, before=rf"{_LEAD}(?=share|compart)"),)
_ABOUT_SHARING: tuple[Kind, ...] = ("what_is_shared", "who_sees", "unshare")

_WITHHOLDING = re.compile(
    rf"(?<![\w\0]){locales.phrases('sharing.withhold').replace('@', _NAMES)}(?![\w\0])"
    rf"(?: (?:{_any('it')}(?= with| to| con| a |\W*$)|anything|nada|with|to|from|con)\b)*"
    rf"(?: (?:{_NAMES}|any(?:one|body)|a nadie)(?: know| see)?)?"
)
_BEFORE_WITHHOLDING = re.compile(rf"(?:[ ,(–—-]+(?:(?:{_any('but')}|{_any('joining')}|{commands.PLEASE}) )*)$")
_AFTER_WITHHOLDING = re.compile(rf"{_THAT}|,? {_any('but')} |, ")
_BEFORE_AN_ORDER = re.compile(rf", ?| [-–—]+ | \(|(?<=\d) |(?<= and) | (?={commands.PLEASE} |compartel|[dc]\w+sel[oa])")
_ASIDE = re.compile(
    rf"(?:,|,? (?:{_any('joining')}|{_any('but')}|oh and)) {locales.phrases('sharing.aside')}\b| btw\b|, {_any('but')} "
)
_NOT_A_REQUEST = re.compile(rf"\b{locales.phrases('sharing.not_a_request')}\b|\bno$")
_TAKEN_BACK = re.compile(
    rf"[,.;!\n] ?(?:(?:{locales.phrases('sharing.opening')}|{_any('but')}|no)\W+){{0,3}}"
    rf"{locales.phrases('sharing.takes_it_back')}{_END}"
)
_ASKS_POLITELY = re.compile(r"\b(?:you|u|pued[eo]s|podrias|dices|avisas)\b")
_PLEASE_AT_THE_END = re.compile(rf"(?i),? {commands.PLEASE}[.!]?$")
_PLACE, _OURS = (locales.phrases(f"sharing.{name}") for name in ("places", "ours"))
_TITLE = r"(?P<name>(?:(?!(?:to|on|in|from|off|and|the|my|a|en|y)\b)[\w-]+ ){0,3}?)"
_PLACES = [
    re.compile(rf"(?<!my )(?<![\w\0])(?P<cut>(?:our )?(?:shared )?(?P<who>{_MASKED})(?:['’]s)? ){_TITLE}{_PLACE}\b"),
    re.compile(rf"\b(?P<cut>(?:{_OURS} )+){_TITLE}{_PLACE}\b(?P<more> del? (?:la |el )?\w+)?"),
    re.compile(
        rf"(?<!mi )(?<!mis )\b{_PLACE}(?P<name> del? (?:la |el )?\w+)??"
        rf"(?P<cut> (?:del? (?:la |el )?)?(?P<who>{_MASKED})| {_OURS})(?P<more> del? (?:la |el )?\w+)?(?![\w\0])"
    ),
]
_QUOTATION = re.compile(r"""["“«][^"“”«»]*(?:["”»]|$)|(?<!\w)['‘].{1,2000}?['’](?!\w)""", re.DOTALL)
_LISTED = re.compile(r"(?:[-*•]|\d{1,2}[.)]) ")
_OTHER_OPENERS = {"there", "theres", "no", "his", "her", "their", "your"}
_OPENS_A_CLAUSE = lexicon.DETERMINERS | lexicon.PRONOUNS | (lexicon.SELF - {"me", "us"}) | _OTHER_OPENERS
_NOT_IN_A_SUBJECT = STOP_WORDS | lexicon.SUBORDINATORS | {"except", "menos"}
_BEFORE_A_PERSON = locales.words("sharing.before_a_person")
_IT, _BUILDINGS = locales.words("sharing.it"), locales.words("sharing.buildings")


@dataclass(frozen=True)
class Part:
    """A sentence of a message, or a part of one."""

    kind: Kind
    wording: str  # as it stands in the message
    text: str = ""  # without the words about sharing. For what exists already, a description, or "" for "that".
    audience: str = ""  # as it was said. Empty for "our list".
    list_name: str = ""
    not_for: str | None = None  # who must not see it; "" for anyone
    is_plain: bool = True  # it is an order, and not only a wish


@dataclass(frozen=True)
class AudienceReader:
    """Reads messages for a member who knows these words as names of members and of shared spaces."""

    members: Collection[str]
    spaces: Collection[str]
    nlp: LoadedModels

    def parts(self, message: str) -> list[Part]:
        """Returns the parts that say something about sharing, in order. A wish for privacy counts anywhere."""
        parts, end, is_reported = list[Part](), 0, False
        quoted = [each.span() for each in _QUOTATION.finditer(message)]
        for sentence in sentences(message):
            start = message.index(sentence, end)
            gap, end = message[end:start], start + len(sentence)
            is_read = not is_reported and len(parts) < 5 * MOST_SENTENCES and len(sentence) <= LIMITS["fact"]
            first, *rest = self._read(sentence, may_share=is_read and not any(a < start < b for a, b in quoted))
            if parts and (joined := self._joined(parts[-1], gap, first)):
                parts[-1] = joined
            else:
                parts += [first, *rest]
                is_reported |= parts[-1].kind == "own" and self._introduces(sentence)
        if _TAKEN_BACK.search(fold_aligned(message[-100:])):  # "... no wait, never mind"
            parts = [replace(each, not_for="") if each.kind in ("tell", "share") else each for each in parts]
        return _with_wishes_applied(parts)

    def _joined(self, last: Part, gap: str, part: Part) -> Part | None:
        """Joins "The code is 4821." and "Share that with Ana", or "for the team:" and a line below it."""
        wording, not_for = last.wording + gap + part.wording, _all_of([last.not_for, part.not_for])
        if _is_continued_by(last, part.wording, gap):
            return replace(last, wording=wording, text=f"{last.text}\n{part.wording}".strip(), not_for=not_for)
        if (last.kind, part.kind, part.text) != ("own", "share", ""):
            return None
        if self._can_be_told(last.text, part.wording, is_apart="\n" in gap):
            return Part("tell", wording, last.text, part.audience, not_for=not_for)
        return Part("own", wording, wording, not_for=not_for)

    def _introduces(self, sentence: str) -> bool:
        """Whether what follows may be another's words or things to do, as after "Luis wrote:" or "todo:"."""
        head, colon, rest = f"{sentence} ".partition(": ")
        is_a_speaker = head.istitle() or not {*words(head)[-1:]}.isdisjoint(self.members)
        return bool(colon and (is_a_speaker or not rest.strip() or _NOT_A_REQUEST.search(fold_aligned(head))))

    def _read(self, sentence: str, *, may_share: bool) -> Iterator[Part]:
        masked = self._masked(sentence) if may_share else ""
        for kind in _ABOUT_SHARING if may_share else ():
            if found := _first([_Form(kind)], masked):
                yield Part(kind, sentence, _described(sentence, found), _group(sentence, found, "who"))
                return
        text, not_for = self._without_wish(sentence)
        if not (may_share and text):
            yield Part("own", sentence, text, not_for=not_for)
        elif part := self._order(text):
            aside = _aside_in(part) if not_for is None else ""
            wording = sentence[: sentence.rindex(aside)] if aside else sentence
            yield replace(part, wording=wording, text=part.text.removesuffix(aside), not_for=not_for)
            yield from self._read(aside.lstrip(", "), may_share=True) if aside else ()
        elif any(each.search(masked) for each in _PLACES) and not_for is None:
            pieces = parts_of(sentence, self.nlp) if self.nlp.available and ":" not in sentence else [sentence]
            yield from (self._place(each) or Part("own", each, each) for each in pieces)
        else:
            yield Part("own", sentence, text, not_for=not_for)

    def _order(self, text: str) -> Part | None:
        """Reads a sentence that opens or ends with an order to share."""
        masked = self._masked(text)
        if "?" in text and not _ASKS_POLITELY.search(masked[:30]):
            return None
        is_told = (found := _first(_TELL, masked)) and not re.match(_END, f" {masked[found.end() :]}")
        if not is_told and (found := _first(_SHARE, masked)) and (part := self._sharing(text, found)):
            return part
        for forms in (_TELL, _TELL_A_GROUP, _SHARE_AND_TELL, _TELL_AT_ONCE, _TELL_ANYONE):
            if not (found := _first(forms, masked)):
                continue
            who, rest = _group(text, found, "who"), _PLEASE_AT_THE_END.sub("", text[found.end() :].rstrip("? "))
            if forms is _TELL_ANYONE and find(who, Calendar(now().date())):  # "avisa a Ana a las 6 que" is a reminder
                return None
            if forms is _TELL_AT_ONCE and (part := self._after_a_name(text, who, rest)):
                return part
            if forms is _SHARE_AND_TELL:
                return Part("tell", text, ": ".join(filter(None, [_described(text, found), rest])), who)
            if forms is not _TELL_AT_ONCE and (forms is not _TELL_A_GROUP or self._are_people(who, text)):
                return Part("tell", text, rest, who)
        if found := _first(_HINT, masked):
            who, is_bare = _group(text, found, "who"), re.match(_END, f" {masked[found.end() :]}")
            if not re.match(_LEAD + _NAME + _COLON, masked) or self._are_people(who, text):
                return Part(
                    "share" if is_bare else "tell", text, "" if is_bare else text[found.end() :], who, is_plain=False
                )
        if found := _first(_SHARE_WITH_ANYONE, masked):
            return self._sharing(text, found)
        return self._ending_order(text, masked)

    def _sharing(self, text: str, found: re.Match[str]) -> Part | None:
        """Reads "share X with Ana", where X is "that", a description or a statement."""
        what, who = _described(text, found), _group(text, found, "who")
        if text.rstrip().endswith(":"):
            return Part("tell", text, "", who)
        if re.match(rf"{_any('statements')} .+", fold_aligned(what)) and self._is_stated(rest := what.split(" ", 1)[1]):
            return Part("tell", text, rest, who)
        if what and not parse(what).opens_with(lexicon.DETERMINERS | _IT) and not re.match("(?i)share|compart", text):
            return None
        if parse(what).opens_with(lexicon.INDEFINITES):  # "share an office with Ana"
            return None
        return Part("tell" if what and self._is_stated(what) else "share", text, what, who)

    def _after_a_name(self, text: str, who: str, rest: str) -> Part | None:
        """Reads "tell the family dinner is at 8". In "tell the family doctor I'm ill", the audience goes on."""
        said = [word for each in rest.split()[:4] for word in words(each)[:1]]
        verb = next((at for at, word in enumerate(said) if at and word in lexicon.VERBS), 0)
        is_a_subject = verb and _NOT_IN_A_SUBJECT.isdisjoint(said[:verb]) and (verb == 1 or not rest[0].isupper())
        if _OPENS_A_CLAUSE.intersection(said[:1]):
            return Part("tell" if self._is_stated(rest) else "share", text, rest, who)
        is_contracted = re.match(r"\w+['’]s (?:at|on|in|not|\w+ing|\w+ed)\b", rest)
        return Part("tell", text, rest, who) if is_a_subject or is_contracted else None

    def _ending_order(self, text: str, masked: str) -> Part | None:
        """Reads "the code is 4821, share that with Ana"."""
        for gap in islice(_BEFORE_AN_ORDER.finditer(masked, max(0, len(masked) - 150)), 20):
            head, order = text[: gap.start()].rstrip(", "), text[gap.end() :]
            if commands.to_remember(head) or order.lower().startswith("comp"):
                head = re.sub(rf" {_any('joining')}$", "", head)
            elif gap[0] == " " and words(head[-4:])[-1:] == ["and"]:
                continue  # "I cook and share it with Ana"
            found = _first(_SHARE, masked[gap.end() :]) or _first(_SHARE_WITH_ANYONE, masked[gap.end() :])
            if found and not _described(order, found) and self._can_be_told(head, order, is_apart=False):
                return Part("tell", text, head, _group(order, found, "who"))
        return None

    def _can_be_told(self, text: str, order: str, *, is_apart: bool) -> bool:
        """Whether the order is for us and about the text. A bare "tell Ana" may be one of several things to do."""
        is_bare = not re.search(rf"\b(?:{commands.PLEASE}|share|compart|que|q\b)|sel[oa]\b", fold_aligned(order))
        found = [*_NOT_A_REQUEST.finditer(plain := fold_aligned(text))]
        if not text or "?" in text or _QUOTATION.sub("", text).count('"') or any(m.end() == len(plain) for m in found):
            return False
        return not is_bare or not (found or is_apart or not self._is_stated(text))

    def _place(self, text: str) -> Part | None:
        """Reads "add milk to the household list" as "add milk to the list". A member's name makes no such place."""
        masked = self._masked(text, members=False)
        if not (found := next(filter(None, (each.search(masked) for each in _PLACES)), None)):
            return None
        (start, end), name = found.span("cut"), _group(text, found, "name") or _group(text, found, "more")
        is_first = masked.startswith(("our", "nuestr"), start) and not masked.endswith(("the ", "la "), 0, start)
        article = ("the " if masked[start] == "o" else "la " if "nuestra" in found["cut"] else "el ") * is_first
        return Part("place", text, text[:start] + article + text[end:], _group(text, found, "who"), name.strip())

    def _without_wish(self, sentence: str) -> tuple[str, str | None]:
        """Takes "don't tell Luis" off either end of the sentence. Returns the rest, and who must not see it."""
        masked = self._masked(sentence)
        if not (found := _WITHHOLDING.search(masked)):
            return sentence, None
        before, after = masked[: found.start()], masked[found.end() :]
        names = re.search(_NAMES, found[0])
        who = sentence[found.start() :][names.start() : names.end()] if names else ""
        is_first, is_last = re.fullmatch(_LEAD, before), re.match(rf"(?: about)?(?: {_any('it')})?{_END}", after)
        if is_first and is_last:
            return "", who
        if _WITHHOLDING.search(after):
            return sentence, ""
        if is_last and (gap := _BEFORE_WITHHOLDING.search(before[-40:])):
            return sentence[: found.start() - len(gap[0])], who
        if is_first and (gap := _AFTER_WITHHOLDING.match(after)):
            return sentence[found.end() + gap.end() :], who
        return sentence, ""

    def _masked(self, text: str, *, members: bool = True) -> str:
        def mask(found: re.Match[str]) -> str:
            word = found[0]
            is_known = members if word in self.members else word in self.spaces or group_of(word)
            is_a_name = word not in STOP_WORDS or (word in self.members and _is_used_as_a_name(text, found))
            return "\0" * len(word) if is_known and is_a_name else word

        return re.sub(r"[^\W_]+", mask, fold_aligned(text).replace("\0", " "))

    def _are_people(self, who: str, text: str) -> bool:
        """ "For the team:" names an audience. "For Ana:" and "for the house:" may say what something is for."""
        said = {*words(who)}
        is_whole = not said.isdisjoint(["whole", "all", "toda", "todo", "space", "espacio"])
        is_a_group = any(group_of(word) and word not in _BUILDINGS for word in said)
        return said.isdisjoint(self.members) and (is_whole or is_a_group)

    def _is_stated(self, text: str) -> bool:
        said = parse(text)
        has_a_verb = said.has_any(lexicon.COPULAS) or said.opens_with(lexicon.SELF | lexicon.PRONOUNS)
        return has_a_verb or (len(said.words) > 2 and classify(text, self.nlp)["fact"] > 0.7)


def group_of(word: str) -> str:
    """Returns "household", "team" or "everyone" for a general word such as "familia", or else ""."""
    return GROUPS.get(word) or next((key for each, key in GROUPS.items() if len(each) > 5 and is_typo(word, each)), "")


def _is_used_as_a_name(text: str, word: re.Match[str]) -> bool:
    """Whether "will" is Will: it has a capital inside the sentence, or it follows a word such as "tell"."""
    before = word.string[max(0, word.start() - 12) : word.start()].split()[-1:]
    return bool(before) and (text[word.start()].isupper() or before[0] in _BEFORE_A_PERSON)


def _first(forms: Iterable[_Form], masked: str) -> re.Match[str] | None:
    return next(filter(None, (each.match(masked) for form in forms for each in _patterns(form))), None)


@cache  # on first use, since a single user needs none
def _patterns(form: _Form) -> list[re.Pattern[str]]:
    """The groups are numbered, as a phrase may have one in each of two branches."""

    def group(mark: re.Match[str]) -> str:
        return f"(?P<who{mark.start()}>{form.who})" if mark[0] == "@" else f"(?P<what{mark.start()}>.{{1,300}}?)"

    phrases = locales.each_phrase(f"sharing.{form.entry}")
    return [re.compile(form.before + re.sub("[@#]", group, each) + form.after) for each in phrases]


def _group(text: str, found: re.Match[str], name: str) -> str:
    """Returns the group as it stands in the unmasked text."""
    keys = (key for key, value in found.groupdict().items() if value and key.startswith(name))
    return next((text[slice(*found.span(key))] for key in keys), "")


def _described(text: str, found: re.Match[str]) -> str:
    what = _group(text, found, "what").strip("¿? ")
    return "" if (_IT | {"one", "last", "ultimo", "too"}).issuperset(words(what)) else what


def _aside_in(part: Part) -> str:
    """Returns the end of a sentence that goes on to something else: "..., and remind me to ..."."""
    found = _ASIDE.search(fold_aligned(part.text)) if part.kind == "tell" else None
    return part.text[found.start() :] if found and part.wording.rstrip("? ").endswith(part.text) else ""


def _is_continued_by(last: Part, sentence: str, gap: str) -> bool:
    """Whether the sentence is a line below a heading such as "for the team:"."""
    if last.kind not in ("tell", "place") or "\n" not in gap:
        return False
    is_next_item = _LISTED.match(sentence) and _LISTED.match(last.wording.rpartition("\n")[2])
    is_on_the_list = last.kind == "place" and last.wording.partition("\n")[0].endswith(":") and len(sentence) < 30
    return last.wording.endswith(":") or (gap.count("\n") == 1 and bool(is_next_item or is_on_the_list))


def _all_of(wishes: Iterable[str | None]) -> str | None:
    names = [each for each in wishes if each is not None]
    return (", ".join(dict.fromkeys(names)) if all(names) else "") if names else None


def _with_wishes_applied(parts: list[Part]) -> list[Part]:
    """A sentence that is only "don't tell Luis" covers the whole message, or else what was said before."""
    wishes = [each for each in parts if each.kind == "own" and each.not_for is not None and not each.text]
    if wishes and len(wishes) == len(parts):
        return [Part("unshare", each.wording, audience=each.not_for or "") for each in wishes[:1]]
    if wishes:
        not_for = _all_of(each.not_for for each in parts)
        parts = [replace(each, not_for=not_for) for each in parts]
    return [each for each in parts if each.kind != "own" or each.not_for is not None]
