"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.comparing.supersession import MOST_READ as MOST_READ
from gateway.nlp.comparing.supersession import Verdict as Verdict
from gateway.nlp.comparing.supersession import adds_an_item as adds_an_item
from gateway.nlp.comparing.supersession import judge_parts as judge_parts
from gateway.nlp.comparing.supersession import what_remains as what_remains
