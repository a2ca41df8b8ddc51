"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.coding.decisions import ABOUT_CHOOSING as ABOUT_CHOOSING
from gateway.nlp.coding.decisions import ALTERNATIVE as ALTERNATIVE
from gateway.nlp.coding.decisions import REASON as REASON
from gateway.nlp.coding.decisions import Choice as Choice
from gateway.nlp.coding.decisions import choice_in as choice_in
from gateway.nlp.coding.decisions import supersession_of_choices as supersession_of_choices
