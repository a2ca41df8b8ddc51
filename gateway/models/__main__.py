"""Downloads and converts the default models ahead of time: python -m gateway.models"""

import sys

from gateway.models.loader import Models
from gateway.settings import EMBEDDING_MODEL, ENTAILMENT_MODELS, RERANKING_MODELS

models = Models(EMBEDDING_MODEL, ENTAILMENT_MODELS, RERANKING_MODELS)
models.wait()
models.obtain_reranker()
sys.exit(models.state != "ready")
