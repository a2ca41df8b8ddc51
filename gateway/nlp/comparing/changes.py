"""What the readings of two statements say about a change: a payment, a return, or one more of several values."""

import re

from gateway.models.loaded import LoadedModels
from gateway.nlp.comparing.duplicates import ALLERGY
from gateway.nlp.comparing.subjects import name_of, same_subject
from gateway.nlp.lexicon import CUE_WORDS, FORMER
from gateway.nlp.parsing.parts import mentions
from gateway.nlp.parsing.statement import Statement, parse
from gateway.nlp.reading import read
from layers.words import wordset

_LIKELY, _POSSIBLE, _UNLIKELY = 0.6, 0.3, 0.1
_ORDINAL = re.compile(r"\d(?:st|nd|rd|th)$")
_LATER = re.compile(r"\b(?:dentro de \S+|(?:in|en) \d+|next|proxim[oa]) (?:week|month|year|semana|mes|ano)|que viene\b")
_SECOND = re.compile(r"\b(?:a|una?) (?:second|segund[oa]|2) (?!(?:year|grade))")
_HAS_BEGUN = wordset("this until till til since today for esta este hasta desde hoy por")
_HOME, _FOR = wordset("home casa volvio regreso vuelta"), wordset("for on por de del")
_LATEST = wordset("last latest ultimo ultima")
_MOSTLY_ONE = wordset("home employer occupation school vehicle")
_ONE_OF_SEVERAL = wordset("client pet language hobby condition medicine allergy")


class Change:
    """An earlier statement and a later one, with their readings."""

    def __init__(self, old: Statement, new: Statement, nlp: LoadedModels) -> None:
        self._old, self._new, self._before, self._after = old, new, read(old.text, nlp), read(new.text, nlp)

    @property
    def is_a_part_payment(self) -> bool:
        """Whether a debt is paid with another amount. Both stay, and an answer works out the balance."""
        after, difference = self._after, self._old.compared_with(self._new)
        is_a_payment = after.attributes.get("payment", 0) > _POSSIBLE or after.mode == "ended"
        numbers = [each for each in difference.added if each.kind == "number" and not _ORDINAL.search(each.typed)]
        has_another_amount = difference.swaps("number") and any(n.typed not in " ".join(after.periods) for n in numbers)
        return self._before.attribute in ("owed", "owes") and is_a_payment and has_another_amount

    @property
    def is_a_settlement(self) -> bool:
        """Whether a debt is paid in full. "Paid for the turf" does not settle what is owed for the hedges."""
        before, after, (old, new, _, added) = self._before, self._after, self._old.compared_with(self._new)
        is_ended = after.modes.get("ended", 0) > _LIKELY and before.shares_attribute(after) > _LIKELY
        is_same_amount = after.attribute == "payment" and any(new.has(each) for each in old.content if each.is_value)
        is_for_another = new.has_any(_FOR) and added[-1:] == [*new.content[-1:]]
        is_paid = (is_ended or is_same_amount) and not (is_for_another or any(each.is_value for each in added))
        return before.attribute == "owed" and is_paid and not new.is_negated and self._has_one_subject

    @property
    def is_a_return(self) -> bool:
        """Whether someone who was away is no longer: "Dan is in Denver", and then "Dan's home"."""
        is_away = self._before.attributes.get("whereabouts", 0) > _POSSIBLE and not self._old.has_any(_HOME)
        has_begun = all(parse(each).has_any(_HAS_BEGUN) for each in self._before.periods)
        return self.says_back and is_away and has_begun and self._has_one_subject

    @property
    def says_back(self) -> bool:
        """Whether the later says only that someone is back, which does not change where they live."""
        subject = name_of(" ".join(self._after.subjects))
        said = {each.word for each in self._new.content if not name_of(each.typed) & subject} - CUE_WORDS - {"early"}
        return said <= _HOME and self._new.has_any(_HOME | {"back"}) and not self._new.is_negated

    @property
    def is_an_update(self) -> bool:
        """Whether the later gives this subject's new job, or says that something was done again."""
        before, after = self._before, self._after
        is_a_new_job = after.attribute in ("occupation", "employer") and after.mode == "changed"
        is_alike = before.shares_attribute(after) > 0.5 and not (before.qualifiers or after.qualifiers)
        return is_alike and self._has_one_subject and (is_a_new_job or after.attribute == "last")

    @property
    def gives_the_same_attribute(self) -> bool:
        """Whether both give one subject's home, job, school or vehicle, of which people mostly have one."""
        before, after = self._before, self._after
        is_alike = before.attribute in _MOSTLY_ONE and before.shares_attribute(after) > _LIKELY
        return is_alike and self._has_one_subject and not (before.qualifiers or after.qualifiers)

    @property
    def is_about_the_past(self) -> bool:
        """Whether the earlier tells of the past, which nothing changes. The last time that it was done does change."""
        return bool(FORMER.search(self._old.plain)) and not self._old.has_any(_LATEST)

    @property
    def leaves_it_true(self) -> bool:
        """Whether the later adds a second thing, or gives a change that is still to come and is not a new date."""
        has_a_date = self._before.attribute in ("event", "deadline", "task") or self._before.periods
        is_to_come = _LATER.search(self._new.plain) and not (has_a_date or _LATER.search(self._old.plain))
        return bool(is_to_come or _SECOND.search(self._new.plain)) or self._after.mode in ("also", "maybe")

    @property
    def is_another_matter(self) -> bool:
        """Whether they give different attributes, and share only a name: a child's age, and then a shoe size."""
        shared = [each for each in self._old.content if self._new.has(each)]
        is_unrelated = self._before.shares_attribute(self._after) < _UNLIKELY and self._after.mode != "ended"
        gives_a_value = any(each.is_value for each in self._new.content)
        return is_unrelated and gives_a_value and all(each.is_someone for each in shared)

    @property
    def adds_a_value(self) -> bool:
        """Whether the later gives another client, pet or medicine, and does not name the earlier one."""
        values = [token for each in self._before.values for token in parse(each).content if token.kind == "word"]
        is_named = not values or any(mentions(self._new, token) for token in values)
        is_one_of_several = self._before.attribute in _ONE_OF_SEVERAL and self._after.attribute in _ONE_OF_SEVERAL
        return is_one_of_several and not is_named and self._after.mode != "ended"

    @property
    def is_another_client(self) -> bool:
        return self.adds_a_value and self._before.attribute == "client"

    @property
    def is_another_allergy(self) -> bool:
        """Whether both state an allergy, and the later does not end the earlier. People can have several."""
        old, new = self._old, self._new
        is_named = all(mentions(new, token) for token in old.content if not ALLERGY.match(token.word))
        is_ended = old.is_negated != new.is_negated or (is_named and self._after.mode == "ended")
        return bool(ALLERGY.search(old.plain) and ALLERGY.search(new.plain)) and not is_ended

    @property
    def _has_one_subject(self) -> bool:
        return same_subject(self._before.subjects, self._after.subjects)
