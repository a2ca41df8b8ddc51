"""What the owner forwarded, and who wrote it."""

import re
from email.message import EmailMessage
from typing import NamedTuple

from channels.email.bodies import attached_mails, body_of, plain_header
from channels.email.text import FORWARD_MARK, FORWARD_PREFIX, subject_of
from gateway.inputs import clean
from gateway.language.secrets import redact

_SAYS_FORWARDED = re.compile(r"forwarded|reenviado", re.IGNORECASE)
_AUTHOR = re.compile(r"^\*?(?:from|de):\*? *(.+)", re.IGNORECASE | re.MULTILINE)


class Forwarded(NamedTuple):
    author: str
    text: str


def forwarded_in(mail: EmailMessage) -> Forwarded | None:
    """A reply's quote is no forward: it holds what was said before, most often by us."""
    texts = [
        f"From: {plain_header(each, 'From')}\nSubject: {subject_of(each)}\n\n{body_of(each, with_quotes=True)}"
        for each in attached_mails(mail)
    ]
    body = body_of(mail, with_quotes=True)
    mark, is_called_one = FORWARD_MARK.search(body), FORWARD_PREFIX.match(subject_of(mail))
    if mark and (is_called_one or _SAYS_FORWARDED.search(mark[0])):
        texts.append(body[mark.start() if ":" in mark[0].strip("-_: ") else mark.end() :])
    elif is_called_one and not texts:
        texts.append(body[quote.start() :] if (quote := re.search(r"(?m)^>", body)) else body)
    if not (text := clean(re.sub(r"(?m)^>+ ?", "", "\n\n".join(texts)))):
        return None
    author = _AUTHOR.search(text[:1000])
    return Forwarded(redact(author[1].strip("* "))[:200] if author else "", text)
