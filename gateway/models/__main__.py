"""Downloads and converts, ahead of time, the models that the settings name: python -m gateway.models"""

import sys

from gateway.base.settings import load_settings
from gateway.models.loader import Models

settings = load_settings()
models = Models(settings.embedding_model, settings.entailment_model)
models.wait()
if models.stand_in_warning():
    models.fetch_reader()
print(models.stand_in_warning() or "\n".join(f"{role}: {name}" for role, name in models.in_use().items()))
sys.exit(models.state == "failed")
