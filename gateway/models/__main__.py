"""Downloads and converts models ahead of time: python -m gateway.models [RERANKER]"""

import sys

from gateway.base.settings import EMBEDDING_MODEL
from gateway.models.loader import Models

models = Models(EMBEDDING_MODEL, sys.argv[1:])
models.wait()
sys.exit(models.state != "ready" or (len(sys.argv) > 1 and models.reranker(wait=True) is None))
