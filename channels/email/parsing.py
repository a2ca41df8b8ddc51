"""Parses a mail's bytes, headers and body leniently and within size limits, whatever its format and charset."""

import email.policy
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.headerregistry import HeaderRegistry
from email.message import EmailMessage
from email.parser import BytesParser
from email.utils import getaddresses, parsedate_to_datetime

from bs4 import UnicodeDammit
from inscriptis import get_text
from lxml import html
from lxml.etree import LxmlError

from channels.email.signatures import CLOSING
from gateway.base.errors import TooLongError
from gateway.base.inputs import clean
from layers.fact import now

MOST_HEADER_BYTES, MOST_LINES, MOST_PARTS = 512 << 10, 1_000_000, 5_000  # the parser makes an object for each

_LENIENT = email.policy.default.clone(header_factory=HeaderRegistry(use_default_map=False))
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,250}>")
# What mail programs mean by a charset: often a superset, or UTF-8, which is rarely valid by accident.
_MEANT_CHARSETS = dict.fromkeys(("us-ascii", "iso-8859-1", "windows-1252", "latin1", "latin-1"), "utf-8") | {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "ks_c_5601-1987": "cp949",
    "shift_jis": "cp932",
    "windows-874": "cp874",
}
# Gmail indents with a blockquote that has no border, and puts answers between the blockquotes of its gmail_quote.
_QUOTED_HTML = """//blockquote[@class or @type or not(contains(translate(@style, ' ', ''), 'border:none'))]
    | //div[contains(@class, 'gmail_quote') and (not(blockquote) or *[1][contains(., '-----')])]
    | //*[contains(@class, 'yahoo_quoted') or @id='divRplyFwdMsg']"""
_SIGNATURE_HTML = "//*[contains(@class, 'gmail_signature') or contains(@class, 'moz-signature') or @id='Signature']"


def as_sent(raw: bytes) -> bytes:
    """Removes a byte-order mark and leading blank lines, which an editor may add to a saved mail."""
    if raw[:2] in (b"\xff\xfe", b"\xfe\xff"):
        raw = raw.decode("utf-16", "replace").encode()
    return raw.removeprefix(b"\xef\xbb\xbf").lstrip()


def parsed(raw: bytes, *, headers_only: bool = False) -> EmailMessage:
    raw = as_sent(raw)
    if len(re.split(rb"\r?\n\r?\n", raw[: MOST_HEADER_BYTES + 4], maxsplit=1)[0]) > MOST_HEADER_BYTES:
        raise TooLongError(f"An email's headers may be at most {MOST_HEADER_BYTES >> 10} KB.")
    if raw.count(b"\n") > MOST_LINES or raw.count(b"\r") > MOST_LINES or raw.count(b"\n--") > MOST_PARTS:
        raise TooLongError(f"An email may have at most {MOST_LINES:,} lines and {MOST_PARTS:,} parts.")
    if headers_only:  # the default policy raises on some broken Content-Types
        return BytesParser(policy=_LENIENT).parsebytes(raw, headersonly=True)
    return BytesParser(policy=email.policy.default).parsebytes(raw)


def raw_headers(mail: EmailMessage, name: str) -> list[str]:
    """Returns a header's values unfolded but not decoded, since an encoded word could hide any text."""
    return [" ".join(str(value).split()) for key, value in mail.raw_items() if key.lower() == name.lower()]


def addresses(mail: EmailMessage, *names: str) -> list[str]:
    with suppress(RecursionError):  # comments can be nested to any depth
        values = (value for name in names for value in raw_headers(mail, name))
        return [address.lower() for value in values for _, address in getaddresses([value])]
    return []


def message_ids(mail: EmailMessage, header: str) -> list[str]:
    return [found for found in _MESSAGE_ID.findall(" ".join(raw_headers(mail, header))) if "=?" not in found]


def thread_of(mail: EmailMessage) -> list[str]:
    """Returns the ids of the earlier mails in its thread, oldest first."""
    return message_ids(mail, "References") or message_ids(mail, "In-Reply-To")


def answers_us(mail: EmailMessage) -> bool:
    return any(each.startswith("<recuerda.") for each in message_ids(mail, "In-Reply-To"))


def zone_of(mail: EmailMessage) -> str:
    """Returns the UTC offset in the Date header, such as "UTC-08:00"."""
    moment = _date(mail)
    return str(moment.tzinfo or "") if moment else ""


def written_at(mail: EmailMessage) -> datetime:
    with suppress(ValueError, OverflowError):
        if moment := _date(mail):
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    return now()


def _date(mail: EmailMessage) -> datetime | None:
    with suppress(ValueError, IndexError, OverflowError):
        return parsedate_to_datetime(raw_headers(mail, "Date")[0])
    return None


def body_of(mail: EmailMessage, *, with_quotes: bool = False) -> str:
    """Returns the body as plain text. Unless `with_quotes`, HTML quotes become a marker and signatures are dropped."""
    for kind in ("plain", "html"):
        if text := clean("\n\n".join(_read(part, with_quotes=with_quotes) for part in _inline_parts(mail, kind))):
            return text
    return ""


def plain_header(mail: EmailMessage, name: str) -> str:
    """Decodes a header to plain text. Some programs write raw Latin-1, which the parser would garble."""
    raw = next(iter(raw_headers(mail, name)), "")[:2000]
    text = _as_text(raw.encode(errors="surrogateescape"), mail.get_content_charset() or "utf-8")
    return " ".join(clean(str(email.policy.default.header_factory("Subject", text))).split())[:500]


def subject_of(mail: EmailMessage) -> str:
    return plain_header(mail, "Subject")


def attached_mails(mail: EmailMessage) -> Iterator[EmailMessage]:
    for part in mail.iter_attachments():
        if part.get_content_type() == "message/rfc822":
            yield from (each for each in part.get_payload() if isinstance(each, EmailMessage))


def _inline_parts(mail: EmailMessage, kind: str) -> list[EmailMessage]:
    """Returns the body parts of one subtype. There are several if an inline image splits the text."""
    if not isinstance(first := mail.get_body((kind,)), EmailMessage):
        return []
    for parent in mail.walk():
        if parent.get_content_type() == "multipart/mixed" and first in (parts := [*parent.iter_parts()]):
            alike = (each for each in parts if isinstance(each, EmailMessage) and each.get_content_subtype() == kind)
            return [each for each in alike if each is first or not (each.is_attachment() or each.get_filename())]
    return [first]


def _read(part: EmailMessage, *, with_quotes: bool) -> str:
    if part.get_content_subtype() == "html":
        return _from_html(_decode(part), with_quotes=with_quotes)
    if str(part.get_param("format", "")).lower() == "flowed":
        return _unflow(_decode(part), keep_space=str(part.get_param("delsp", "")).lower() != "yes")
    return _unwrap(_decode(part))


def _decode(part: EmailMessage) -> str:
    content = part.get_payload(decode=True)
    if not isinstance(content, bytes):
        return ""
    in_page = re.search(rb"""<meta[^>]{0,200}charset=["']?([\w-]+)""", content[:4000], re.IGNORECASE)
    declared = part.get_content_charset() or (in_page[1].decode().lower() if in_page else "utf-8")
    return re.sub(r"\r\n?", "\n", _as_text(content, declared))


def _as_text(content: bytes, declared: str) -> str:
    if not content:  # the library would log a warning
        return ""
    charsets = [_MEANT_CHARSETS.get(declared, declared), "utf-8", "cp1252"]
    return UnicodeDammit(content, user_encodings=charsets).unicode_markup or ""


def _unflow(text: str, *, keep_space: bool) -> str:
    """Joins format=flowed lines. A trailing space is a soft break, except in a quote or on the signature line."""
    joined = re.sub(r"(?m)^(?!>|-- $)(.*) \n(?![>\n])", r"\1 " if keep_space else r"\1", text)
    return re.sub(r"(?m)^ ", "", joined)


def _unwrap(text: str) -> str:
    """Joins a line to the next if it stops mid-sentence near column 72, or on a word that cannot end a sentence."""
    unfinished = r".{58,78}[^.!?:\n<]|.{20,78} (?:of|the|an?|to|and|for|with|my|is|de|del|el|la|y|en|con|mi|que)"
    new_line = rf"[-*>\n]|\d+[.)] |\w+: |(?:On|El|En) .{{0,30}}\d|(?=[A-Z¡])¡?(?i:{CLOSING})[,.!]* *$"
    return re.sub(rf"(?m)^(?!>)({unfinished})\n(?!{new_line})", r"\1 ", text)


def _from_html(markup: str, *, with_quotes: bool) -> str:
    try:
        page = html.document_fromstring(re.sub(r"^\s*<\?xml[^>]*>", "", markup))
    except (LxmlError, ValueError):
        return ""
    for element in () if with_quotes else page.xpath(_SIGNATURE_HTML):
        element.clear(keep_tail=True)
        element.tag = "div"
    for element in () if with_quotes else page.xpath(_QUOTED_HTML):
        is_header = element.get("id") == "divRplyFwdMsg"  # Outlook's quote is everything after its header
        element.clear(keep_tail=True)
        element.tag, element.text = "div", "-----Original Message-----" if is_header else "> "
    return "\n".join(line.strip() for line in get_text(html.tostring(page, encoding="unicode")).splitlines())
