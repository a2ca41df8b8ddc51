"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.comparing.labels import SYNONYM as SYNONYM
from gateway.nlp.comparing.labels import TRANSLATION as TRANSLATION
from gateway.nlp.comparing.labels import TYPO as TYPO
from gateway.nlp.comparing.labels import Fit as Fit
from gateway.nlp.comparing.labels import are_different as are_different
from gateway.nlp.comparing.labels import fit as fit
