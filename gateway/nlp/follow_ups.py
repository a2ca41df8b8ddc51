"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.messages.replies import LONGEST_FRAGMENT as LONGEST_FRAGMENT
from gateway.nlp.messages.replies import answered as answered
from gateway.nlp.messages.replies import corrected as corrected
from gateway.nlp.messages.replies import finishes as finishes
from gateway.nlp.messages.replies import reports_done as reports_done
