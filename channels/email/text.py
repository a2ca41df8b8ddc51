"""Separates the words that the sender typed, in the body and the subject, from what they quoted or forwarded."""

import re
from email.message import EmailMessage
from email.utils import parseaddr
from typing import NamedTuple

import quotequail

from channels.email.parsing import answers_us, attached_mails, body_of, plain_header, raw_headers, subject_of
from channels.email.signatures import Sender, without_signature
from gateway.app.headings import under_heading
from gateway.base.inputs import LIMITS, clean
from gateway.base.redaction import redact
from layers.words import words

REPLY_PREFIX = re.compile(r"^(?:\s*(?:re|aw)\s*(?:\[\d+\])?\s*:)+\s*", re.IGNORECASE)

_FORWARD_PREFIX = re.compile(r"\[?(?:fwd?|rv|reenviar|enc)\s*:", re.IGNORECASE)
_TAG = re.compile(r"^(?:\[[^\]:]{1,30}\] ?)+")  # such as [EXTERNAL]
_AUTHOR = re.compile(r"^ ?\*?(?:from|de):\*? *([^\n>]+>?)", re.IGNORECASE | re.MULTILINE)
_NAMED = r"(?:(?:begin )?forwarded|original) message|(?:inicio del )?mensaje (?:reenviado|original)"
# Some programs put the marker on the same line as the text around it.
_MARK = re.compile(rf"^[-_ ]{{0,50}}(?:{_NAMED})[-_: ]*$|-{{3,50}} ?(?:{_NAMED}) ?-{{3,50}}", re.I | re.M)
# An itinerary has "From:" and "To:" too, but no address, or no date together with a subject.
_HEADERS = re.compile(
    r"^\*?(?:from|de):\*? (?:[^\n@]*@.*\n\*?\w[\w ]{0,12}:"
    r"|.*\n(?=(?:.+\n){0,4}\*?(?:sent|date|enviado|fecha))(?:.+\n){0,4}\*?(?:subject|asunto):)",
    re.I | re.M,
)
_SENDER_OR_DATE = r"(?:[<(] ?\n?[^\s@]{1,64}@|(?:\d{4}|\d/\d\d?/\d\d).{0,20}\d[:.]\d\d)"
_WROTE = re.compile(
    rf"^[- ]{{0,20}}(?:On|El|En) (?=.{{0,200}}?{_SENDER_OR_DATE})"
    r".{0,200}?(?:\n.{0,100}?){0,2}?\b(?:wrote|escribió) ?(?::|-+)",
    re.M,
)
# In any language, the line before a quote names a sender or a date, and ends with a colon.
_ATTRIBUTION = re.compile(
    rf"^(?!>)(?:(?=.{{0,300}}?{_SENDER_OR_DATE}).{{0,300}}(?:<\n.*)?|.{{0,200}}\b(?:wrote|escribió)): *\n\s*(?=>)", re.M
)
_DATED_SENDER = re.compile(r"^\*?(?:from|de):.*\n\*?(?:sent|date|enviado(?: el)?|fecha):", re.I | re.M)
_QUOTED = re.compile(r"(?:^[ \t]*>.*\n?)+", re.M)
_SAYS_FORWARDED = re.compile(r"forwarded|reenviado", re.I)
_LONGEST_PARSED_LINE = 2000


class _Divided(NamedTuple):
    typed: list[str]  # the text above, between and below the quotes
    theirs: str
    is_marked: bool  # the quoted text starts with a marker or a block of headers, as in a forward
    says_forwarded: bool

    @property
    def has_theirs(self) -> bool:
        """Whether anything was quoted. An HTML quote may have left only a gap between the typed parts."""
        return self.is_marked or len(self.typed) > 1 or bool(self.theirs)


class Forwarded(NamedTuple):
    """Someone else's words, which came with the owner's mail."""

    author: str
    text: str


def own_words(mail: EmailMessage) -> str:
    """Returns what the sender typed, without quotes or a signature, and under the subject if that says something."""
    divided = _divide(mail)
    if _is_called_a_forward(mail) and not (divided.has_theirs or any(attached_mails(mail))):
        return ""  # there is no way to tell where the other person's words begin
    name, address = parseaddr(plain_header(mail, "From"))
    sender = Sender(name or re.sub(r"<.*|\S+@\S+", "", plain_header(mail, "From")).strip(), address.lower())
    text = "\n\n".join(filter(None, (without_signature(each, sender) for each in divided.typed)))
    return under_heading(subject_of(mail), text) if _wrote_the_subject(mail, divided) else text


def forwarded_in(mail: EmailMessage) -> Forwarded | None:
    """Returns the forwarded text, if any. A reply's quote does not count: it is usually our own earlier reply."""
    texts = [
        f"From: {plain_header(each, 'From')}\nSubject: {subject_of(each)}\n\n{body_of(each, with_quotes=True)}"
        for each in attached_mails(mail)
    ]
    divided = _divide(mail, with_quotes=True)
    if divided.says_forwarded or (divided.is_marked and not _is_a_reply(mail)):
        texts.append(divided.theirs)
    elif _is_called_a_forward(mail) and not texts:
        texts.append(divided.theirs or body_of(mail, with_quotes=True))
    if not (text := clean("\n\n".join(texts))):
        return None
    author = _AUTHOR.search(text[:1000])
    return Forwarded(redact(author[1].strip("* "))[:200] if author else "", text)


def _is_called_a_forward(mail: EmailMessage) -> bool:
    return bool(_FORWARD_PREFIX.match(_TAG.sub("", subject_of(mail))))


def _is_a_reply(mail: EmailMessage) -> bool:
    return not _is_called_a_forward(mail) and (_is_called_a_reply(mail) or bool(raw_headers(mail, "In-Reply-To")))


def _is_called_a_reply(mail: EmailMessage) -> bool:
    return bool(REPLY_PREFIX.match(_TAG.sub("", subject_of(mail))))


def _wrote_the_subject(mail: EmailMessage, divided: _Divided) -> bool:
    """Whether the sender typed the subject. In a reply or forward, only if it clearly replaces the original."""
    if _is_called_a_forward(mail) or _is_called_a_reply(mail) or any(attached_mails(mail)):
        return False
    if former := re.search(r"(?:Subject|Asunto):(.{0,500})", divided.theirs):
        return not set(words(subject_of(mail))) & set(words(former[1]))
    return answers_us(mail) or not (divided.has_theirs or _is_a_reply(mail))


def _divide(mail: EmailMessage, *, with_quotes: bool = False) -> _Divided:
    body = body_of(mail, with_quotes=with_quotes)
    mark = min(
        filter(None, (_MARK.search(_blank_quotes(body)), _HEADERS.search(body))), key=re.Match.start, default=None
    )
    top = body[: mark.start()] if mark else body
    for wrote in reversed([*_WROTE.finditer(top)]):
        rest = top[wrote.end() :]
        top = top[: wrote.start()] + (rest if rest.lstrip().startswith(">") else "")
    typed = _QUOTED.split(_ATTRIBUTION.sub("", top))
    quoted = re.sub(r"(?m)^[ \t]*>+ ?", "", "".join(_QUOTED.findall(top)))
    if mark:
        theirs = re.sub(r"(?m)^>+ ?", "", body[mark.end() if mark.re is _MARK else mark.start() :])
    else:
        mark, theirs = _MARK.search(quoted), quoted
    if _is_a_reply(mail):
        typed[-1] = _above_unmarked_quote(typed[-1])
    return _Divided(typed, theirs, bool(mark), bool(mark and _SAYS_FORWARDED.search(mark[0])))


def _blank_quotes(body: str) -> str:
    return _QUOTED.sub(lambda quote: "\n" * len(quote[0]), body)


def _above_unmarked_quote(text: str) -> str:
    """Cuts a reply at an attribution that has no address and no ">" lines. Only in a reply is that safe to assume."""
    text = _DATED_SENDER.split(text, maxsplit=1)[0]
    if len(text) > LIMITS["message"] or max(map(len, text.split("\n"))) > _LONGEST_PARSED_LINE:
        return text  # the library is too slow on such text, and finds nothing in it
    parts = quotequail.quote(text)
    return str(parts[0][1]) if parts else text
