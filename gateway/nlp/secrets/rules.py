"""Word rules that recognise passwords and door codes. They import no model, so that hooks can use them."""

import re

from layers.words import fold, words

_ALWAYS_PRIVATE = re.compile(
    r"""\b(?:password|passwd|pwd?|passphrase|passcode|contrasena|ssn|social[ ]security|seguridad[ ]social|cvv|cvc)s?\b
    |\b(?:(?:seed|recovery|secret)[ ]phrase|frase[ ](?:semilla|de[ ]recuperacion))
    |\b(?:login|credentials)[ ]?(?::|is\b|are\b)
    |\b(?:wi-?fi|clave)(?:[ ]\w+){0,4}[ ]?(?::|=|\bis\b|\bes\b)(?=.{0,60}\d)|密码|密碼""",
    re.VERBOSE,
)
_CODE = re.compile(r"\b(?:code|pin|nip|puk|combo|combination|codigo|clave|combinacion|keypad|alarma?|iban|pass)s?\b")
_PUBLIC_CODE = re.compile(
    r"\b(?:zip|post|postal|area|country|dress|error|status|exit|source|vs|claude|promo|colou?r)[ -]codes?\b"
    r"|\bcodigo postal\b"
)
_CODE_LIKE = re.compile(r"\d{3}|\d[ -]\d+[ -]\d|[a-z#*]\d|\d[#*]")
_BARE_VALUE = re.compile(r"(?<!\bin)(?<!\ben)(?<!\bsince)(?<!\bdesde) (?:\d{3,}|\S*[^\W\d]\d\S*)\W*$", re.IGNORECASE)
_GIVEN = re.compile(
    r"""\b(?:pass(?:word|wd|phrase|code)|pwd?|contrasena|clave|pin|code|codigo|login|credentials)\b
    (?:(?:[ ]\S+){0,4}?[ ]?(?:\bis\b|\bes\b|\bto\b|[:=])[ ]?|[ ])(?:["'`]\S|\S*[\d!@#$%]\S*)""",
    re.VERBOSE,
)
_SECRET_HEADING = re.compile(
    r"""\b(?:passwords?|passcodes?|codes|pins?|logins|credentials|secrets|combinations)[ ]*(?:$|[|(&,/]|and\b|for\b)
    |(?:^|[|][ ]*|\bmis[ ]|\by[ ])(?:contrasenas?|claves$|codigos|secretos|private|privad[oa]s?|confiden[ct]ial)\b""",
    re.VERBOSE,
)
_VALUE = re.compile(r"(?:\bis\b|\bes\b|\bto\b|[:=]|['’]s\b)(.+)", re.IGNORECASE)


def is_sensitive(text: str) -> bool:
    """Whether it seems to give a password or a code that opens something."""
    folded = _PUBLIC_CODE.sub("", fold(text)).replace("password manager", "")
    return bool(_ALWAYS_PRIVATE.search(folded) or (_CODE.search(folded) and _CODE_LIKE.search(folded)))


def gives_a_secret(text: str) -> bool:
    """A stricter `is_sensitive` for notes on software, which often mention passwords without giving one."""
    return is_sensitive(text) and bool(_GIVEN.search(_PUBLIC_CODE.sub("", fold(text))))


def names_a_secret(text: str) -> bool:
    """Whether the text mentions a password or a code, with or without its value."""
    return is_sensitive(text) or is_sensitive(f"{text} 0000")


def is_secrets_heading(heading: str) -> bool:
    """Whether everything under the heading is secret: "Passwords", but not "Code style" or "Password policy"."""
    return bool(_SECRET_HEADING.search(_PUBLIC_CODE.sub("", fold(heading)).strip("#*_:| ")))


def continues_a_secret(text: str) -> bool:
    """Whether a short clause ends in a bare value, which is secret after a sensitive one: "and my wife's is 8834"."""
    return len(words(text)) <= 7 and bool(_BARE_VALUE.search(text[-100:]))


def secret_words(text: str) -> set[str]:
    """Returns the words of a sensitive text that are the secret itself."""
    stated = _VALUE.search(text)
    with_digits = {word for word in words(text) if any(character.isdigit() for character in word)}
    return with_digits or (set(words(stated[1])) if stated else set())
