"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.coding.triggers import Situation as Situation
from gateway.nlp.coding.triggers import Trigger as Trigger
from gateway.nlp.coding.triggers import keywords_of as keywords_of
from gateway.nlp.coding.triggers import trigger_of as trigger_of
