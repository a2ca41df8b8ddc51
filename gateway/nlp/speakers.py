"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.imports.speakers import ASSISTANT_LABELS as ASSISTANT_LABELS
from gateway.nlp.imports.speakers import LONGEST_LABEL as LONGEST_LABEL
from gateway.nlp.imports.speakers import SELF_LABELS as SELF_LABELS
from gateway.nlp.imports.speakers import Labelled as Labelled
from gateway.nlp.imports.speakers import addresses_someone as addresses_someone
from gateway.nlp.imports.speakers import is_a_known_field as is_a_known_field
from gateway.nlp.imports.speakers import is_a_time as is_a_time
from gateway.nlp.imports.speakers import is_speech as is_speech
from gateway.nlp.imports.speakers import labelled as labelled
from gateway.nlp.imports.speakers import names_a_person as names_a_person
