"""The words that the sender typed, without what they quoted or forwarded, and without a signature."""

import re
from email.message import EmailMessage
from email.utils import parseaddr

import quotequail
from inscriptis import get_text
from lxml import html
from lxml.etree import LxmlError
from mailparser_reply import EmailReplyParser

from gateway.inputs import LIMITS, clean

REPLY_PREFIX = re.compile(r"^(?:\s*(?:re|aw)\s*(?:\[\d+\])?\s*:)+\s*", re.IGNORECASE)

_FORWARD_PREFIX = re.compile(r"\s*\[?(?:fwd?|rv|reenviar|enc)\s*:", re.IGNORECASE)
_FORWARD_MARK = re.compile(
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
_QUOTED_HTML = "//*[contains(@class, 'gmail_quote') or contains(@class, 'yahoo_quoted') or @id='divRplyFwdMsg']"
_LONGEST_PARSED_LINE = 2000


def own_words(mail: EmailMessage) -> str:
    subject = subject_of(mail)
    body = clean(_body(mail))
    mark = _FORWARD_MARK.search(body)
    if _FORWARD_PREFIX.match(subject) and not mark and not _is_attached(mail) and "\n>" not in f"\n{body}":
        return ""  # a forward, and no way to tell where the other person's words begin
    name = parseaddr(str(mail.get("From", "")))[0]
    text = _without_sign_off(_without_quotes(body[: mark.start()] if mark else body), name)
    if mark or REPLY_PREFIX.match(subject) or _FORWARD_PREFIX.match(subject) or ">" in body:
        return text
    # "Wifi password" above "Purple55Rain": the body is only the subject's value.
    is_a_value = subject and len(text.split()) <= 2 and any(map(str.isdigit, text))
    return f"{subject}: {text}" if is_a_value else text or subject


def subject_of(mail: EmailMessage) -> str:
    return " ".join(clean(str(mail.get("Subject", ""))).split())[:500]


def _is_attached(mail: EmailMessage) -> bool:
    return any(part.get_content_type() == "message/rfc822" for part in mail.iter_attachments())


def _body(mail: EmailMessage) -> str:
    for kind in ("plain", "html"):
        part = mail.get_body((kind,))
        if isinstance(part, EmailMessage) and (text := _decode(part)).strip():
            if kind == "html":
                return _from_html(text)
            if str(part.get_param("format", "")).lower() == "flowed":
                return _unflow(text, keep_space=str(part.get_param("delsp", "")).lower() != "yes")
            return _unwrap(text)
    return ""


def _decode(part: EmailMessage) -> str:
    """Declared charsets are often missing or wrong, and UTF-8 is rarely valid by accident."""
    content = part.get_payload(decode=True)
    if not isinstance(content, bytes):
        return ""
    declared = part.get_content_charset() or "utf-8"
    is_western = declared in ("us-ascii", "iso-8859-1", "windows-1252", "latin1", "latin-1")
    for charset in ("utf-8" if is_western else declared, "utf-8"):
        try:
            return re.sub(r"\r\n?", "\n", content.decode(charset))
        except (LookupError, ValueError):
            continue
    return re.sub(r"\r\n?", "\n", content.decode("cp1252", errors="replace"))


def _unflow(text: str, *, keep_space: bool) -> str:
    """A trailing space marks a soft break, except in a quote or on the signature line."""
    joined = re.sub(r"(?m)^(?!>|-- $)(.*) \n(?![>\n])", r"\1 " if keep_space else r"\1", text)
    return re.sub(r"(?m)^ ", "", joined)


def _unwrap(text: str) -> str:
    """A line goes on in the next if it stops mid-sentence near column 72, or on a word that cannot end one."""
    unfinished = r".{58,78}[^.!?:\n<]|.{20,78} (?:of|the|an?|to|and|for|with|my|is|de|del|el|la|y|en|con|mi|que)"
    return re.sub(rf"(?m)^(?!>)({unfinished})\n(?![-*>\n]|\d+[.)] |\w+: )", r"\1 ", text)


def _from_html(markup: str) -> str:
    try:
        page = html.document_fromstring(re.sub(r"^\s*<\?xml[^>]*>", "", markup))
    except (LxmlError, ValueError):
        return ""
    for element in page.xpath(f"//blockquote | {_QUOTED_HTML}"):
        is_header = element.get("id") == "divRplyFwdMsg"  # Outlook's quote is everything after its header
        element.clear(keep_tail=True)
        element.tag, element.text = "div", "-----Original Message-----" if is_header else "> "
    return "\n".join(line.strip() for line in get_text(html.tostring(page, encoding="unicode")).splitlines())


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
