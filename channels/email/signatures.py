"""Takes the signature, a mail program's footer and a legal notice off what the sender typed."""

import re

from gateway.chat.headings import says_something
from layers.words import fold, words

_DEVICES = (
    r"i?phone|ipad|android|galaxy|samsung|blackberry|tablet|device|mail|outlook|m[oó]vil|tel[eé]fono|celular|correo"
)
_FOOTER = re.compile(
    rf"^ *(?i:(?:sent (?:from|with|via|using)|enviado (?:desde|con)) (?=.{{0,60}}(?:{_DEVICES})\b|m[iy]( \S+){{1,3}}$)"
    r"|get outlook for |obtener outlook para |yahoo mail: ).{0,100}$"
    r"|(?<=[\w.!?])(?:Sent from my|Enviado desde mi) .{0,40}$",  # Samsung runs it into the text
    re.MULTILINE,
)
_DELIMITER = re.compile(r"--\s*")
_CLOSING = re.compile(
    r"(?:(?:best|kind|warm|warmest|many|all the|with) )?(?:regards|wishes|best|thanks|thank you|cheers|love)"
    r"|(?:yours )?sincerely|talk soon|take care|(?:un (?:cordial |fuerte )?|muchas |muchos )?"
    r"(?:saludos?|abrazos?|besos?|gracias)(?: cordial(?:es)?)?|atentamente|cordialmente"
)
_AFTERTHOUGHT = re.compile(r"(?:p\.? ?[sd]|oh|ah|also|btw|by the way|one more|por cierto|tambien|se me olvid\w+)\b")
_CONTACT = re.compile(r"@|www\.|https?:|\||\d[\d ().-]{7,}\d")
_THIS_MAIL = re.compile(r"\b(?:this|est[ae]|el presente) (?:e-?mail|message|communication|mensaje|correo|comunicacion)")
_LEGAL = re.compile(
    r"confiden|privileg|recipient|addressee|destinatari|(?:in|por) error|aviso legal|disclaimer|prohibi"
)
_PARTICLES = frozenset("de del la las los y van von der da di".split())


def without_signature(text: str, sender: str) -> str:
    """`sender` is the name in From, which may be empty."""
    paragraphs = re.split(r"(\n\s*\n)", _FOOTER.sub("", text))
    notice = next((place for place, each in enumerate(paragraphs) if _is_a_notice(each)), len(paragraphs))
    lines = [line.strip() for line in "".join(paragraphs[:notice]).strip().split("\n")]
    start = next((place for place in range(len(lines)) if _opens_signature(lines, place, sender)), len(lines))
    resumed = next((place for place in range(start, len(lines)) if _AFTERTHOUGHT.match(fold(lines[place]))), len(lines))
    return "\n".join([*lines[:start], *lines[resumed:]]).strip(" \n_")


def _is_a_notice(paragraph: str) -> bool:
    return bool(_THIS_MAIL.search(folded := fold(paragraph))) and len(set(_LEGAL.findall(folded))) > 1


def _opens_signature(lines: list[str], place: int, sender: str) -> bool:
    line, above, below = lines[place], lines[place - 1] if place else "", [*filter(None, lines[place + 1 : place + 9])]
    if _DELIMITER.fullmatch(line):
        return True
    if not line or len(line) > 120 or (lines[max(place - 2, 0)] + above).endswith(":"):
        return False
    stands_apart = above.strip("_-=* ")[-1:] in ("", ".", "!", "?")  # or it is an item in a list
    if _CLOSING.fullmatch(fold(line).rstrip(",.!")):
        if not place:
            return bool(below) and _is_the_senders(_name_in(below[0]), sender)
        return (not below or bool(_name_in(below[0]))) and (stands_apart or line.endswith(",") or len(below) < 2)
    name, has_contact = _name_in(line), any(map(_CONTACT.search, below))
    if _is_the_senders(name, sender):
        return (stands_apart and (len(name) > 1 or has_contact)) or (
            bool(place) and not below and _ends_a_statement(above)
        )
    return not sender and bool(place) and not above and len(name) > 1 and len(below) > 1 and has_contact


def _ends_a_statement(line: str) -> bool:
    return len(line.split()) != 1 or line[-1] in ".!?,"


def _is_the_senders(name: list[str], sender: str) -> bool:
    shared = set(name) & set(words(sender))
    return bool(name) and (shared == set(name) or len(shared) > 1)


def _name_in(line: str) -> list[str]:
    """The words of a name that opens the line, as in "Ana Ruiz, PhD" or "*Ana Ruiz* | Sales"."""
    name, *rest = re.split(r" ?[|,(•·]| [-–—] ", line.lstrip("-–— ").replace("*", ""), maxsplit=1)
    parts = name.split()
    is_a_name = all(part[0].isupper() or part in _PARTICLES for part in parts) and not re.search(r"[\d:?]", name)
    is_a_sentence = rest and "|" not in line and says_something(line)
    return words(name) if is_a_name and len(parts) <= 6 and not is_a_sentence else []
