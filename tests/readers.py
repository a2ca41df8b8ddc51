"""The reader that the tests run with, and scripted readings for tests of logic."""

import os

from gateway.base.settings import ENTAILMENT_MODELS
from gateway.models.readers import HEADS

DEFAULT, SMALL = ENTAILMENT_MODELS[0], "off"
READER = os.environ.get("TEST_READER") or SMALL


class Readings:
    """What a test takes the reader to say, so that a weak model does not fail a test of the logic behind it.

    The default reader is not scripted, since it is expected to say the same. `test_quality.py` measures each model.
    """

    def __init__(self, read, chances):
        self._read, self._chances, self._scripted = read, chances, {}

    def chances(self, earlier, later, nlp):
        is_scripted = nlp.available and READER != DEFAULT and "pair" in self._scripted.get((earlier, later), {})
        return self._scripted[earlier, later]["pair"] if is_scripted else self._chances(earlier, later, nlp)

    def read(self, *texts):
        return self._read(*texts)._replace(**({} if READER == DEFAULT else self._scripted.get(texts, {})))

    def pair(self, earlier, later, label):
        self._script((earlier, later), "pair", label)

    def answer(self, fact, question, label="yes"):
        self._script((fact, question), "answer", label)

    def _script(self, texts, head, label):
        self._scripted.setdefault(texts, {})[head] = {each: float(each == label) for each in HEADS[head]}
