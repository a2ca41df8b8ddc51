"""Cheap imitations of the service's models: rewording a fact and scoring a match."""

import re
import unicodedata

UNRELATED = 0.31  # Just over the REST default threshold: embeddings never score zero.
RELATED = 0.6  # The MCP threshold, which one shared word is enough to pass.

_LABEL = r"(?:(?:\w+[_-])?(?:id|ref|key)|source|meta|metadata|tags?)\s*[:=]"
_BOOKKEEPING = re.compile(
    rf"\[[^\]]*\]|\{{[^}}]*\}}|<!--.*?-->|\(\s*{_LABEL}[^)]*\)|\b{_LABEL}.*$|\b\w+=\S+"
    r"|#(?=[\w-]*\d)[\w-]{6,}|\b(?:\w+[_-])?(?=[0-9a-f-]*[a-f])(?=[a-f-]*\d)[0-9a-f][0-9a-f-]{7,}\b",
    re.IGNORECASE | re.MULTILINE,
)
_PHRASES = {
    "i'm": "the user is",
    "i am": "the user is",
    "i've": "the user has",
    "i have": "the user has",
    "i don't": "the user does not",
    "i do not": "the user does not",
    "i'll": "the user will",
    "i'd": "the user would",
    "my": "the user's",
    "me llamo": "el usuario se llama",
    "me gustan": "al usuario le gustan",
    "me gusta": "al usuario le gusta",
    "estoy": "el usuario está",
    "tengo": "el usuario tiene",
    "vivo": "el usuario vive",
    "prefiero": "el usuario prefiere",
}
_PHRASE = re.compile(rf"\b(?:yo )?({'|'.join(_PHRASES)})\b", re.IGNORECASE)
_SOY = re.compile(r"(?:^|\byo |(?<=\by ))soy\b(?! sauce| milk)", re.IGNORECASE)  # Elsewhere it is the English food.
_I_VERB = re.compile(r"\bI ((?:(?:always|never|also|often|just|still|[a-z]{2,}ly) )*)([a-z']+)", re.IGNORECASE)
_UNINFLECTED = re.compile(r"was|had|did|went|got|met|can|will|would|should|must|could|\w+[^e]ed|\w+'t")
_FILLER = re.compile(
    r"a|an|the|user|i|m|s|my|me|am|is|are|was|do|does|has|have|to|in|on|at|of|for|and|what|where|who|when"
    r"|el|la|al|del|de|en|y|es|soy|mi|mis|un|una|que|le|se|usuario"
)


def reword(text):
    """The memory derived from a text: third person, with anything that looks like bookkeeping gone."""
    text = " ".join(_BOOKKEEPING.sub(" ", text.replace("\u2019", "'")).split()).strip(" |-\u2014\u00b7,;")
    text = _PHRASE.sub(lambda match: _PHRASES[match[1].lower()], text)
    text = _SOY.sub("el usuario es", text)
    text = _I_VERB.sub(lambda match: f"the user {match[1]}{_third_person(match[2])}", text)
    text = re.sub(r"\b[Mm]i(s?) (\w+)", lambda match: f"{'los' if match[1] else 'el'} {match[2]} del usuario", text)
    return text[:1].upper() + text[1:]


def _third_person(verb):
    if _UNINFLECTED.fullmatch(verb):
        return verb
    if verb == "have":
        return "has"
    if re.search(r"[^aeiou]y$", verb):
        return verb[:-1] + "ies"
    return verb + ("es" if verb.endswith(("s", "sh", "ch", "x", "o")) else "s")


def similarity(query, text):
    """Word overlap, scaled so that neighbours ("my sister" for "my brother") clear the 0.85 needed to forget."""
    ours, theirs = _words(query), _words(text)
    if not ours & theirs:
        return UNRELATED
    return round(RELATED + 0.39 * 2 * len(ours & theirs) / (len(ours) + len(theirs)), 4)


def _words(text):
    plain = "".join(char for char in unicodedata.normalize("NFKD", text.lower()) if not unicodedata.combining(char))
    return {word.removesuffix("s")[:6] for word in re.findall(r"\w+", plain) if not _FILLER.fullmatch(word)}
