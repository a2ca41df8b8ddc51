"""Words that say how a statement stands to what was said before. They match `Statement.plain`."""

import re

from gateway.language.lexicon import wordset


def _any(phrases: str) -> str:
    return rf"\b(?:{'|'.join(phrase.strip() for phrase in phrases.split(','))})\b"


_UP_TO_A_PAUSE = r"(?P<what>.+?)(?= (?:,|and|y|but|pero|so|for|because|porque|last|this|since|desde|hace|sino)\b| ,|$)"

ADDS = re.compile(_any("also, too, as well, another, other, extra, tambien, ademas, otr[oa], aparte"))
FORMER = re.compile(
    _any("""used to, was(?! moved| changed), were(?! \\w+ing), had, lived, worked, weighed, former, previous, my old, our old,
        my first, back in, as a kid, ago, antes, era, solia, \\w{3,}aba, vivia?, tenia, tuve, de (?:nin|chic|pequen)[oa]""")
)
CHANGES = re.compile(
    _any("""now, nowadays, these days, from (?:now|here) on, as of, changed?, switched, moved, rescheduled, pushed,
        postponed, upped, raised, lowered, increased, reduced, cut, bumped, dropped, went (?:up|down), promoted, updated,
        upgraded, new, actually, correction, turns out, instead, ahora, cambi\\w+, nuev[oa], subi\\w+, baj[eoa]\\w*,
        movi\\w+, pasaron, aplaz\\w+, adelant\\w+, al final, en realidad, me equivoque, a partir de""")
)
ENDS = re.compile(
    _any("""no longer, no more, stopped, quit, gave up, given up, left, sold, cancell?ed, ditched, dropped(?: out of)?,
        got rid of, came off, done with, stepped down as, resigned(?: from)?, retired from, broke up with, divorced,
        paid off, finished, (?:dont|doesnt|not|isnt|arent)(?=.* any ?more), ya no, deje(?: de)?, dej(?:o|amos)(?: de)?,
        vendi, vendimos, cancele, de baja, renuncie, quitaron, termine(?: con| de)?, rompi con, corte con""")
    + f" {_UP_TO_A_PAUSE}"
)
INSTEAD = re.compile(
    _any("instead of, rather than, (?:switched|changed|moved|went) from, en (?:vez|lugar) de, (?:pase|cambie) de")
    + r" (?P<what>.+?)(?= (?:,|to|a|al|over)\b| ,|$)"
)
ENDS_ITS_SUBJECT = re.compile(
    r"(?P<what>.+?) "
    + _any("""broke up, split up, (?:got|are) divorced, moved out, fell through, (?:is|are) (?:off|over|cancell?ed),
        got cancell?ed, nos (?:divorciamos|separamos), (?:lo )?dejamos$, terminamos$, cortamos$, se cancelo""")
)
# They say that something changed, not what it is about.
CUE_WORDS = wordset("""
    now nowadays changed change switched moved rescheduled pushed postponed upped raised lowered increased reduced cut
    bumped dropped went down promoted updated upgraded new correction turns out instead after anymore more longer
    completely finally sorry typo today yesterday officially back taking going ahora cambie cambio cambiamos cambiaron
    nuevo nueva subio subieron bajo bajaron movieron pasaron final realidad equivoque ya hoy ayer fin
""")
