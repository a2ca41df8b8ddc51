"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.coding.vocabulary import is_a_work_preference as is_a_work_preference
