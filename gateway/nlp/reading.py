"""Reads a fact or a question: who it is about, which attribute, its values, and when it holds."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import cast

from gateway.models.labels import Attribute, Form, Mode
from gateway.models.loaded import LoadedModels
from gateway.nlp.when.fact_dates import without_dates

_UNLIKELY = 0.02


@dataclass(frozen=True)
class Reading:
    """What a text says, in its own words. With no models it is empty.

    "Karen left, my new manager is Olu" has the attribute "role", the mode "changed", the label "manager", the value
    "Olu" and the old value "Karen". It has no subjects, since it is about the speaker.
    """

    attribute: Attribute = "other"
    attributes: Mapping[str, float] = field(default_factory=dict)  # the probability of each likely attribute
    mode: Mode = "plain"  # of a statement
    modes: Mapping[str, float] = field(default_factory=dict)
    form: Form = "ask"  # of a question
    is_fragment: bool = False  # it has a pronoun or no subject, so it needs what was said before
    subjects: tuple[str, ...] = ()  # each way in which it names its subject: "daughter", "Maya"
    labels: tuple[str, ...] = ()  # the words that name the attribute
    values: tuple[str, ...] = ()
    old_values: tuple[str, ...] = ()  # those that it says no longer hold
    qualifiers: tuple[str, ...] = ()  # what narrows it, so that another value can hold beside it: "work", "on Fridays"
    periods: tuple[str, ...] = ()  # since, from or until when it holds

    def shares_attribute(self, other: "Reading") -> float:
        """Returns the probability that the two are about the same attribute."""
        return sum(chance * other.attributes.get(name, 0) for name, chance in self.attributes.items())


def read(text: str, nlp: LoadedModels) -> Reading:
    if not nlp.available:
        return Reading()
    tagged = nlp.tagger.tag(without_dates(text))
    return Reading(
        attribute=cast(Attribute, tagged.best("attribute")),
        attributes=_likely(tagged.labels["attribute"]),
        mode=cast(Mode, tagged.best("mode")),
        modes=_likely(tagged.labels["mode"]),
        form=cast(Form, tagged.best("form")),
        is_fragment=tagged.best("fragment") == "fragment",
        subjects=tagged.texts("reading", "subject"),
        labels=tagged.texts("reading", "attribute"),
        values=tagged.texts("reading", "value"),
        old_values=tagged.texts("reading", "old"),
        qualifiers=tagged.texts("reading", "qualifier"),
        periods=tagged.texts("reading", "period"),
    )


def chance(reading: Reading, attributes: Collection[str]) -> float:
    """Returns the probability that the reading has one of the attributes."""
    return sum(each for name, each in reading.attributes.items() if name in attributes)


def _likely(chances: Mapping[str, float]) -> dict[str, float]:
    return {name: round(chance, 3) for name, chance in chances.items() if chance > _UNLIKELY}
