"""The words that the sender typed, without what they quoted or forwarded, and without a signature."""

import re
from email.message import EmailMessage
from email.utils import parseaddr

import quotequail
from mailparser_reply import EmailReplyParser

from channels.email.bodies import attached_mails, body_of, plain_header
from channels.email.wire import raw_headers
from gateway.chat.headings import says_something
from gateway.inputs import LIMITS
from layers.words import words

REPLY_PREFIX = re.compile(r"^(?:\s*(?:re|aw)\s*(?:\[\d+\])?\s*:)+\s*", re.IGNORECASE)

FORWARD_PREFIX = re.compile(r"\s*\[?(?:fwd?|rv|reenviar|enc)\s*:", re.IGNORECASE)
FORWARD_MARK = re.compile(
    r"^[-_ ]{0,50}(?:(?:(?:begin )?forwarded|original) message|(?:inicio del )?mensaje (?:reenviado|original))[-_: ]*$"
    # A copied header block. An itinerary has "From:" and "To:" too, but no address or subject.
    r"|^\*?(?:from|de):\*? (?:[^\n@]*@.*\n\*?\w[\w ]{0,12}:|.*\n(?:.+\n){0,4}\*?(?:subject|asunto):)",
    re.IGNORECASE | re.MULTILINE,
)
# In any language, the line or two before a quote name a sender or a time and end with a colon.
_ATTRIBUTION = re.compile(
    r"^(?=.{0,300}?(?:\d[:.]\d\d|@)).{0,300}(?:<\n.*|\n(?:wrote|escribió))?:\n+(?=>)", re.MULTILINE
)
_SIGNATURE = re.compile(
    r"^(?:-- ?$|(?:sent from|sent with|get outlook for|enviado desde|obtener outlook para) .{0,50}$)", re.I | re.M
)
_CLOSING = re.compile(
    r"(?:(?:best|kind|warm|many) )?(?:regards|wishes|best|thanks|thank you|cheers|sincerely|love|saludos"
    r"|un (?:saludo|abrazo|beso)|besos|(?:muchas )?gracias|atentamente)[,.!]?",
    re.IGNORECASE,
)
_POSTSCRIPT = re.compile(r"p\.? ?[sd]\b", re.IGNORECASE)
_LONGEST_PARSED_LINE = 2000


def own_words(mail: EmailMessage) -> str:
    subject, body = subject_of(mail), body_of(mail)
    mark, is_a_forward = FORWARD_MARK.search(body), FORWARD_PREFIX.match(subject)
    if is_a_forward and not mark and not any(attached_mails(mail)) and "\n>" not in f"\n{body}":
        return ""  # there is no way to tell where the other person's words begin
    name = parseaddr(plain_header(mail, "From"))[0]
    text = _without_sign_off(_without_quotes(body[: mark.start()] if mark else body), name)
    is_anothers = mark or is_a_forward or REPLY_PREFIX.match(subject) or re.search(r"(?m)^\s*>", body)
    if is_anothers or any(attached_mails(mail)) or raw_headers(mail, "In-Reply-To"):
        return text  # the subject may be someone else's
    if subject and text and len(text.split()) <= 2 and any(map(str.isdigit, text)):
        return f"{subject}: {text}"  # "Wifi password" above "Purple55Rain"
    adds_something = says_something(subject) and not {*words(subject)} <= {*words(text[: LIMITS["message"]])}
    return f"{subject}\n\n{text}".strip() if adds_something or not text else text


def subject_of(mail: EmailMessage) -> str:
    return plain_header(mail, "Subject")


def _without_quotes(body: str) -> str:
    text = re.sub(r"(?m)^[ \t]*>.*\n?", "", _ATTRIBUTION.sub("", body))
    if signature := _SIGNATURE.search(text):
        text = text[: signature.start()]
    if len(text) > LIMITS["message"] or max(map(len, text.split("\n"))) > _LONGEST_PARSED_LINE:
        return text.strip()  # the parsers below are too slow on these, and find nothing in them
    # Each knows quote headers that the other misses. Their guesses at signatures would drop lists and postscripts.
    parts = quotequail.quote(text)
    text = parts[0][1] if parts else text
    for reply in EmailReplyParser(languages=["en", "es"]).read(text).replies:
        header = str(reply.headers or "").strip().partition("\n")[0]
        if header and re.search(r"@|\d:\d\d|---", reply.headers) and header in text:
            text = text[: text.index(header)]
    return text.strip(" \n_")


def _without_sign_off(text: str, sender: str) -> str:
    """From a closing with a name under it, or the sender's own name, down to any postscript."""
    lines = [line.strip() for line in text.split("\n")]
    filled = [index for index, line in enumerate(lines) if line]
    for index, following in zip(filled[1:], [*filled[2:], None], strict=False):
        line = lines[index]
        closes = _CLOSING.fullmatch(line) and (following is None or _is_a_name(lines[following]))
        if closes or (_is_a_name(line) and set(line.casefold().split()) <= set(sender.casefold().split())):
            rest = next((later for later in filled if later > index and _POSTSCRIPT.match(lines[later])), len(lines))
            return "\n".join([*lines[:index], *lines[rest:]]).strip()
    return text


def _is_a_name(line: str) -> bool:
    return len(line.split()) <= 3 and line.istitle() and not any(map(str.isdigit, line)) and line[-1] not in ":?"
