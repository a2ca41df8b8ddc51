"""Turns text into search terms: ignores case and accents, stems English and Spanish, and cuts CJK into pairs."""

import re
import threading
import unicodedata
from functools import lru_cache

import Stemmer

_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"  # Thai, kana, Han, Hangul
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_ACCENTS = re.compile(r"[\u0300-\u036f]")
_NEGATIVE = re.compile(r"(?<=n)['’](?=t\b)")
_CLITIC = re.compile(r"(?<=\w)['’](?:s|m|re|ve|ll|d)\b")

# Left out on purpose: stop words of one language that have meaning in the other ("son", "hay", "era").
STOP_WORDS = frozenset(
    """
    a about again all also am an and any anything are as at be been being but by can could did do does for from had has
    have he her here hers him his how i if im in into is it its ive just me mine must my of on or our ours please she
    should so some something than that thats the their them then there these they this those to too us very was we were
    what whats when whens where wheres which who whom whos whose why will with would you your
    al algo como con cual cuales cuando cuanta cuantas cuanto cuantos d de del donde e el ella ellas ellos en eres es
    esa ese eso esta estamos estan este esto estoy fue ha han la las le les lo los mi mis muy nos nuestra nuestras
    nuestro nuestros o para pero por q que quien quienes se somos soy su sus tambien te tenemos tengo tiene tienen tu
    tus u un una unas unos y yo
    """.split()
)

_stemmers = Stemmer.Stemmer("english"), Stemmer.Stemmer("spanish")
_stemming = threading.Lock()  # a Snowball stemmer keeps state between calls


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold())))


def words(text: str) -> list[str]:
    folded, found = fold(text), []
    if "'" in folded or "’" in folded:
        folded = _CLITIC.sub("", _NEGATIVE.sub("", folded))
    if folded.isascii():
        return _WORD.findall(folded)
    for word in _WORD.findall(folded):
        if _IS_UNSPACED.match(word) and len(word) > 1:
            found += [word[start : start + 2] for start in range(len(word) - 1)]
        else:
            found.append(word)
    return found


def content_words(text: str) -> list[str]:
    return list(dict.fromkeys(word for word in words(text) if word not in STOP_WORDS))


def query_words(text: str) -> list[str]:
    """Returns the words to search for. Stop words count only when there is nothing else, as in "The Who"."""
    return content_words(text) or list(dict.fromkeys(words(text)))


def indexed_words(text: str) -> list[str]:
    """Returns the words to index. One CJK character can be a whole word, so each is indexed too."""
    return words(text) + ([] if text.isascii() else _IS_UNSPACED.findall(fold(text)))


@lru_cache(maxsize=50_000)
def stems(word: str) -> tuple[str, str]:
    """Returns the English and the Spanish stem. Keeping both avoids guessing the language of a short text."""
    with _stemming:
        english, spanish = (stemmer.stemWord(word) for stemmer in _stemmers)
    return english or word, spanish or word


@lru_cache(maxsize=20_000)  # so that indexes in memory share their strings
def stem_keys(word: str) -> frozenset[str]:
    english, spanish = stems(word)
    return frozenset([f"en:{english}", f"es:{spanish}"])


def text_keys(text: str) -> set[str]:
    return set[str]().union(*map(stem_keys, indexed_words(text)))


def wordset(text: str) -> frozenset[str]:
    return frozenset(text.split())
