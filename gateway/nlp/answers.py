"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.comparing.answers import FIRST_READ as FIRST_READ
from gateway.nlp.comparing.answers import MOST_READ as MOST_READ
from gateway.nlp.comparing.answers import MOST_USED as MOST_USED
from gateway.nlp.comparing.answers import Found as Found
from gateway.nlp.comparing.answers import choose as choose
from gateway.nlp.comparing.answers import same_people as same_people
from gateway.nlp.comparing.answers import weigh as weigh
