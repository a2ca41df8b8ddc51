"""Removes the signature, the mail program's footer and any legal notice from what the sender typed."""

import re
from itertools import takewhile
from typing import NamedTuple

from gateway.app.headings import says_something
from gateway.base.inputs import LIMITS
from layers.words import content_words, fold, words

MOST_LINES = 12  # how many lines are examined to recognise a signature
LONGEST_LINE = 200
CLOSING = (
    r"(?:(?:best|kind|kindest|warm|warmest|many|all the|with|much|lots of) ){0,2}"
    r"(?:regards|rgds|wishes|best|thanks|thank you|thx|cheers|love)"
    r"(?: (?:again|so much|a lot|very much|in advance|(?:and|&) (?:best |kind )?regards))?"
    r"|(?:yours )?(?:sincerely|truly|faithfully)|yours|warmly|respectfully|br|(?:talk|speak|see you) soon|take care"
    r"|(?:gracias y )?(?:un (?:cordial |fuerte )?|much[ao]s |muchisimas |mil )?(?:saludos?|abrazos?|besos?|gracias)"
    r"(?: cordial(?:es)?| de antemano| de nuevo)?|atentamente|atte|cordialmente|hasta (?:luego|pronto)|nos vemos"
)

_CLOSING = re.compile(rf"¡?(?:{CLOSING})(?:[,.!]+|$| (?=[-–—]))")
_CONTACT = re.compile(r"\w@\w|www\.|https?:|\w\.(?:com|org|net|io|es)\b|\d[\d ().-]{7,}\d|\d{3}-\d{4}")
_CONTACT_LABEL = re.compile(
    r"\W*(?:[tmepfwocd]|tel|telf?|tfno|tlf|telefono|(?:tele)?phone|ph|mob|mobile|movil|cell?|celular|fax|office|oficina"
    r"|direct|ext|e-?mail|correo|web|website|whatsapp|linkedin|twitter|instagram|pronouns|pronombres"
    r"|title|company|address|cargo|empresa|direccion)\*? ?[.:+(]"
)
_JOB_OR_FIRM = re.compile(
    r"\b(?:manager|direct(?:ora?)|engineer|developer|designer|analyst|consultant|architect|officer|president[ae]?"
    r"|founder|partner|associate|assistant|coordinator|specialist|executive|professor|lecturer|researcher|scientist"
    r"|teacher|nurse|attorney|solicitor|accountant|advis[eo]r|agent|realtor|administrator|supervisor|head of|lead"
    r"|senior|vp|c[eotfm]o|department|dept|university|hospital|ltd|llc|llp|inc|corp(?:oration)?|plc|gmbh|group"
    r"|s\.[al]\.?u?"
    r"|gerente|jef[ae]|responsable|ingenier[ao]|arquitect[ao]|abogad[ao]|analista|consultora?|coordinadora?|profesora?"
    r"|enfermer[ao]|soci[ao]|fundadora?|asesora?|tecnic[ao]|disenadora?|departamento|dpto|universidad|grupo)(?!\w)"
)
_ADDRESS = re.compile(
    r"\d.*\b(?:street|st|road|rd|avenue|ave|blvd|drive|lane|way|square|suite|floor)\b|\b\d{5}\b"
    r"|^(?:c/|calle|avda|avenida|av\.|plaza|paseo).*\d|\b[a-z]{1,2}\d\w? \d[a-z]{2}$"
)
_BOILERPLATE = re.compile(
    r"(?:environment|think).{0,20} before (?:you )?print|(?:piens[ae]|medio ?ambiente).{0,20} antes de imprimir"
    r"|^\W*(?:antes de imprimir|(?:follow|find|visit|like) us\b|connect with (?:me|us)|siguenos|visit[ae]nos)"
    r"|registered in (?:england|scotland|ireland).*\d{5}|all rights reserved|derechos reservados|^\[(?:image|cid):"
    r"|(?:book|schedule) (?:a |some )?(?:time|meeting|call) with me|reserva una (?:cita|reunion) conmigo"
    r"|(?:outside(?: of)?|be) your (?:\w+ )?(?:working|work|office) hours|fuera de [st]u horario"
)
# These count only below contact details. Below a bare name they may be the owner's own words.
_BOILERPLATE_UNDER_DETAILS = re.compile(
    r"working (?:hours|days|pattern)|office hours|please note.{0,20} work|horario de (?:atencion|trabajo)"
    r"|registered (?:office|company|charity)|registro mercantil|privacy (?:policy|notice)|politica de privacidad"
    r"|proteccion de datos|(?:our|nuestra) (?:mission|mision)|we(?:'|’| a)re hiring|^[\"“«].*[\"”»] ?(?:[-–—~].*)?$"
)
_PERSONAL = frozenset("i im ive my we our me mi mis yo soy tengo estoy nuestro nuestra".split())
_PARTICLES = frozenset("de del la las los y van von der da di".split())
_HONORIFICS = frozenset("dr dra mr mrs ms prof sr sra lic ing".split())
_DEVICES = (
    r"i?phone|ipad|android|galaxy|samsung|blackberry|tablet|device|mail|outlook|m[oó]vil|tel[eé]fono|celular|correo"
)
_FOOTER = re.compile(
    rf"^ *(?i:(?:sent (?:from|with|via|using)|enviado (?:desde|con)) (?=.{{0,60}}(?:{_DEVICES})\b|m[iy]( \S+){{1,3}}$)"
    r"|get outlook for |obtener outlook para |yahoo mail: ).{0,100}$"
    r"|(?<=[\w.!?])(?:Sent from my|Enviado desde mi) .{0,40}$",  # Samsung adds no line break
    re.MULTILINE,
)
_DELIMITER = re.compile(r"--\s*")
_POSTSCRIPT = re.compile(
    r"\W*(?:p\.? ?(?:p\.? ?)?[sd]|pos[t]?data|oh|ah|also|btw|by the way|one (?:more|other|last)"
    r"|(?:i )?(?:almost |nearly )?forgot|por cierto|tambien|ademas|(?:otra|una) cosa|(?:casi )?se me olvid\w+)\b"
)
_POINTS_BELOW = re.compile(
    r"\b(?:contact|details|card|below|following|here|this is|save (?:this|him|her)"
    r"|contacto|datos|tarjeta|abajo|siguiente|aqui|est[ae] es|guarda(?:l[ao]| est[aeo]))\b"
)
_THIS_MAIL = re.compile(r"\b(?:this|est[ae]|el presente) (?:e-?mail|message|communication|mensaje|correo|comunicacion)")
_LEGAL = re.compile(
    r"confiden|privileg|recipient|addressee|destinatari|(?:in|por) error|aviso legal|disclaimer|prohibi"
)


class Sender(NamedTuple):
    """The name and address in From. The name may be empty."""

    name: str
    address: str

    @property
    def name_words(self) -> set[str]:
        return {*words(self.name)} or {*re.findall(r"[a-z]+", self.address.partition("@")[0])}


def without_signature(text: str, sender: Sender) -> str:
    lines = [line.strip() for line in _FOOTER.sub("", text).strip().split("\n")]
    if len(text) > 2 * LIMITS["message"]:  # it will be refused or cut, whatever its signature
        return "\n".join(lines)
    kept, place = list[str](), 0
    while place < len(lines):
        if _DELIMITER.fullmatch(lines[place]) or _starts_legal_notice(lines, place):
            place = next((at for at in range(place + 1, len(lines)) if _is_postscript(lines[at])), len(lines))
        elif _starts_signature(lines, place, sender):
            place = _end_of_signature(lines, place, sender)
            kept += [""] if kept and kept[-1] else []
        else:
            kept.append(lines[place])
            place += 1
    return "\n".join(kept).strip(" \n_")


def _is_postscript(line: str) -> bool:
    return bool(_POSTSCRIPT.match(fold(line[:50]))) and not _name_in(line)[1:]


def _paragraph(lines: list[str], place: int) -> list[str]:
    return [*takewhile(bool, lines[place : place + MOST_LINES])]


def _starts_legal_notice(lines: list[str], place: int) -> bool:
    if place and lines[place - 1]:
        return False
    paragraph = fold(" ".join(_paragraph(lines, place)))
    return bool(_THIS_MAIL.search(paragraph)) and len(set(_LEGAL.findall(paragraph))) > 1


def _starts_signature(lines: list[str], place: int, sender: Sender) -> bool:
    line, above = lines[place], lines[place - 1] if place else ""
    if not line or (lines[max(place - 2, 0)] + above).endswith(":"):
        return False
    below = [*filter(None, lines[place + 1 : place + MOST_LINES])]
    stands_apart = above.strip("_-=* ")[-1:] in ("", ".", "!", "?")  # otherwise it is an item in a list
    if (rest := _after_closing(line)) is not None:
        signed = rest or next(iter(below), "")
        if _is_senders_name(signed, sender):
            return True
        is_placed = stands_apart or line[-1] in ",!" or len(below) < 2
        return bool(place) and is_placed and (not signed or bool(_name_in(signed)) or _is_a_detail(signed))
    card = (
        [line, *takewhile(lambda each: not _is_a_sentence(each), below)] if _name_in(line) or _is_a_detail(line) else []
    )
    if _is_senders_name(line, sender):
        is_last = bool(place) and not below and _ends_a_statement(above)
        is_in_full = len(_name_in(line)) > 1 or any(map(_is_a_detail, card))
        is_alone = bool(place) and not above and len(_paragraph(lines, place)) == 1
        under_a_sentence = _is_a_sentence(above) and any(map(_is_a_detail, card))
        return is_last or is_alone or _ends_in_closing(above) or (stands_apart and is_in_full) or under_a_sentence
    if not (place and stands_apart):
        return False
    return _is_own_card(card, "\n".join(lines[max(place - MOST_LINES, 0) : place]).strip(), sender)


def _is_own_card(card: list[str], text_above: str, sender: Sender) -> bool:
    """Whether contact details without the From name are the sender's own, and not someone else's passed on."""
    if not any(map(_is_a_detail, card)):
        return False
    text = "\n".join(card)
    if sender.address and sender.address in text.lower():
        return True
    name = [] if _names_a_job(re.split("[|,]", card[0])[0]) else _name_in(card[0])
    is_anothers = name and len(words(sender.name)) > 1 and sender.name_words.isdisjoint(name)
    last_line = text_above.rpartition("\n")[2][-LONGEST_LINE:]
    is_introduced = _POINTS_BELOW.search(fold(text_above)) or not (last_line[-1:] in ".!?" or says_something(last_line))
    is_about_it = {*content_words(text_above[-1000:])} & {*content_words(card[0])}
    if is_anothers or is_introduced or is_about_it:
        return False
    has_job, contacts = any(map(_names_a_job, card)), sum(map(_has_contact, card))
    return (has_job and (contacts > 0 or len(name) > 1)) or (len(name) > 1 and contacts > 0 and len(card) > 2)


def _end_of_signature(lines: list[str], start: int, sender: Sender) -> int:
    """Returns the line where the sender's text resumes. A sentence inside a block of details is part of it."""
    has_details, named_at = _is_a_detail(lines[start]), start
    if _after_closing(lines[start]) == "":
        named_at = next((at for at in range(start + 1, len(lines)) if lines[at]), start)
    if len(_name_in(lines[named_at])) > 1:  # a full name and a line of contact details or boilerplate enclose a block
        has_details |= any(
            (_is_only_contact(each) and _has_contact(each)) or _is_boilerplate(each, under_details=False)
            for each in _paragraph(lines, named_at)
        )
    for place in range(start + 1, len(lines)):
        line, is_new_paragraph = lines[place], not lines[place - 1]
        if place > named_at and line:
            if _is_postscript(line) or _DELIMITER.fullmatch(line) or _starts_legal_notice(lines, place):
                return place
            if _is_boilerplate(line, under_details=has_details):
                has_details = True
            elif (is_new_paragraph or not has_details) and _is_own_words(lines, place, sender, has_details):
                return place
        has_details = has_details or _is_a_detail(line)
    return len(lines)


def _is_own_words(lines: list[str], place: int, sender: Sender, is_under_details: bool) -> bool:
    """Whether a line after a signature was typed by the sender. A doubtful line is kept."""
    line, paragraph = lines[place], _paragraph(lines, place)
    if _is_a_sentence(line):
        return True
    if not words(line) or _is_only_contact(line) or _is_senders_name(line, sender) or any(map(_names_a_job, paragraph)):
        return False
    if lines[place - 1] or is_under_details:
        return not (_name_in(line) or (lines[place - 1] and any(map(_is_a_detail, paragraph[1:]))))
    return True


def _ends_a_statement(line: str) -> bool:
    return len(line.split()) != 1 or line[-1] in ".!?,"


def _is_senders_name(line: str, sender: Sender) -> bool:
    """Whether the line is the sender's name, which may be in lower case."""
    name = _name_in(line) or (words(line) if line.replace(" ", "").isalpha() and len(line) < 40 else [])
    shared = set(name) & sender.name_words
    return bool(name) and (shared == set(name) or (len(shared) > 1 and bool(_name_in(line))))


def _after_closing(line: str) -> str | None:
    """Returns what follows a closing such as "Thanks," or None if the line does not start with one."""
    found = _CLOSING.match(folded := fold(line)) if len(line) <= LONGEST_LINE else None
    return line[len(line) - len(folded) + found.end() :].strip() if found else None


def _ends_in_closing(line: str) -> bool:
    """As in "My son is 7. Thanks!"."""
    return _after_closing(re.split(r"(?<=[.!?,]) ", line[-LONGEST_LINE:])[-1]) == ""


def _name_in(line: str) -> list[str]:
    """The words of a name that opens the line, as in "Ana Ruiz, PhD" or "*Ana Ruiz* | Sales"."""
    if len(line) > LONGEST_LINE:
        return []
    name, *rest = re.split(r" ?[|,(•·]| [-–—] ", line.lstrip("-–—~ ").replace("*", ""), maxsplit=1)
    parts = re.sub(r" x+$", "", name).split()
    is_a_name = all(part[0].isupper() or part in _PARTICLES for part in parts) and not re.search(r"[\d:?]", name)
    if not is_a_name or len(parts) > 6 or ((rest or line.isupper()) and _is_a_sentence(line)):
        return []
    return [word for word in words(" ".join(parts)) if word not in _HONORIFICS]


def _has_contact(line: str) -> bool:
    return len(line) <= LONGEST_LINE and bool(_CONTACT.search(line))


def _names_a_job(line: str) -> bool:
    return len(line) <= LONGEST_LINE and bool(_JOB_OR_FIRM.search(fold(line))) and not _is_a_sentence(line)


def _is_a_detail(line: str) -> bool:
    """Whether the line is a job title, a company, an address or a contact detail."""
    if len(line) > LONGEST_LINE or _is_a_sentence(line):
        return False
    return "|" in line or _has_contact(line) or _names_a_job(line) or bool(_ADDRESS.search(fold(line)))


def _is_only_contact(line: str) -> bool:
    """True for "Tel. 600 111 222" and "12 High Street"; false for "plumber 600 111 222"."""
    folded = fold(line[:LONGEST_LINE])
    is_bare = all(_has_contact(each) or not re.search("[a-z]", each) for each in folded.split())
    return (
        "|" in folded or bool(_CONTACT_LABEL.match(folded) or _ADDRESS.search(re.sub(_CONTACT, "", folded))) or is_bare
    )


def _is_boilerplate(line: str, *, under_details: bool) -> bool:
    folded = fold(line[:1000])
    return bool(_BOILERPLATE.search(folded) or (under_details and _BOILERPLATE_UNDER_DETAILS.search(folded)))


def _is_a_sentence(line: str) -> bool:
    """True for "Mateo hates broccoli" and "Locker: 212"; false for "Head of Sales" and "Mobile: 600 111 222"."""
    line = line[:LONGEST_LINE]
    if "|" in line or _CONTACT_LABEL.match(fold(line)):
        return False
    text = re.sub(r"<?(?:https?:|mailto:|tel:)\S+", "", line)
    if ":" in text or "?" in text or re.match(r"(?:[-*•]|\d+[.)]) [a-z]", text):
        return True
    if len(text.split()) < 3 or not (text.isupper() or re.search(r" (?!(?:of|at|and|de|del|en|la|y) )[a-zá-ú]", text)):
        return False
    return says_something(text) or not _PERSONAL.isdisjoint(words(text)) or bool(re.search(r"[a-zá-ú]{4}[.!]$", text))
