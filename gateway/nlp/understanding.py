"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.messages.understanding import MOST_CLAUSES as MOST_CLAUSES
from gateway.nlp.messages.understanding import MOST_QUESTIONS as MOST_QUESTIONS
from gateway.nlp.messages.understanding import Draft as Draft
from gateway.nlp.messages.understanding import Understanding as Understanding
from gateway.nlp.messages.understanding import is_asserted as is_asserted
from gateway.nlp.messages.understanding import own_words as own_words
from gateway.nlp.messages.understanding import understand as understand
from gateway.nlp.messages.understanding import without_quotations as without_quotations
