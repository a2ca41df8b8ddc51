"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.comparing.supersession import Supersession as Supersession
from gateway.nlp.comparing.supersession import supersession as supersession
