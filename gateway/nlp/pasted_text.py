"""Moved. This forwards the old names until their importers have changed."""

from gateway.nlp.imports.pasted_text import LONGEST_INSTRUCTION as LONGEST_INSTRUCTION
from gateway.nlp.imports.pasted_text import LONGEST_SET_UP as LONGEST_SET_UP
from gateway.nlp.imports.pasted_text import MOST_JUDGED as MOST_JUDGED
from gateway.nlp.imports.pasted_text import Carried as Carried
from gateway.nlp.imports.pasted_text import Setting as Setting
from gateway.nlp.imports.pasted_text import is_a_rewording as is_a_rewording
from gateway.nlp.imports.pasted_text import is_pasted_section as is_pasted_section
from gateway.nlp.imports.pasted_text import own_statements as own_statements
