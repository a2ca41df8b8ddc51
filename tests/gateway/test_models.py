import os
import subprocess
import sys
from copy import copy
from dataclasses import replace

import numpy as np
import pytest

from gateway.base.settings import EMBEDDING_MODEL
from gateway.models.cache import folder_of
from gateway.models.loader import Models
from tests.internals import internals
from tests.readers import DEFAULT
from tests.server import eventually
from tests.standins.loopback import Loopback
from tests.support import say, texts

EPIPEN = "my son needs his EpiPen packed for trips"


def test_keywords_carry_on_without_a_model_and_the_rest_is_caught_up(open_gateway, tmp_path):
    broken = open_gateway(embedding_model=str(tmp_path))  # a folder with no model in it
    broken.wait_for_models()
    for text in ("Dentist is Dr Okafor", EPIPEN, "I have to pack my son's EpiPen for trips"):
        assert broken.save(text).outcome == "saved"

    assert broken.save("dentist is dr. okafor").outcome == "duplicate"
    assert texts(say(broken, "Who is my dentist again?").used) == ["Dentist is Dr Okafor"]
    health = broken.health()
    assert (health.ready, health.models, health.pending) == (False, "failed", 4)
    assert "Keyword search" in health.problems[0]

    mended = open_gateway()
    mended.start()
    eventually(lambda: len(mended.facts()) == 2 and not mended.health().pending)
    assert len(mended.facts()[1].sources) == 2


class EmptyHub(Loopback):
    def answer(self, request, body):
        request.answer(404, {})


def test_when_the_large_reader_cannot_be_downloaded_the_small_one_reads_and_health_says_why(start_server, tmp_path):
    embedding = folder_of(EMBEDDING_MODEL)
    (tmp_path / "recuerda").mkdir()
    (tmp_path / "recuerda" / embedding.name).symlink_to(embedding)
    with EmptyHub() as hub:
        folders = {"HF_ASSETS_CACHE": str(tmp_path), "HF_HUB_CACHE": str(tmp_path / "hub")}
        server = start_server(RECUERDA_ENTAILMENT_MODEL=DEFAULT, HF_ENDPOINT=hub.url, **folders)

    warning = server.get("health")["stand_in"]  # the server was not ready until it had tried
    assert all(words in warning for words in ("the small reader", DEFAULT, "could not be downloaded"))
    assert len(server.post("messages", text="My daughter is allergic to peanuts")["saved"]) == 1


def test_an_entailment_model_with_no_shipped_weights_is_named_in_the_doctors_warning(open_gateway):
    models = Models(EMBEDDING_MODEL, ["maker/unknown"])
    models.wait()
    models.fetch_reader()

    [check] = [each for each in open_gateway(models).monitor.check() if each.name == "models"]

    assert check.state == "warning"
    assert all(words in check.detail for words in ("maker/unknown", "Remove RECUERDA_ENTAILMENT_MODEL"))


def test_another_embedding_model_without_its_extra_is_reported_and_keywords_carry_on(open_gateway, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    gateway = open_gateway(embedding_model="sentence-transformers/all-MiniLM-L6-v2")
    gateway.wait_for_models()

    assert gateway.save("Dentist is Dr Okafor").outcome == "saved"
    assert "make install EXTRAS=sentence-transformers" in gateway.health().problems[0]


def test_the_default_models_import_no_pytorch(models):
    script = f"""if True:
        import sys
        from gateway.models.loader import Models
        models = Models({EMBEDDING_MODEL!r}, [], [{models.reranker().name!r}])
        models.wait()
        models.loaded.reader.read("hello", "hola"), models.reranker(wait=True).relevance("who?", "me")
        print(*sys.modules)
    """
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert "onnxruntime" in imported
    assert not {"torch", "transformers", "sentence_transformers", "onnx"} & {*imported}


def projected(models, name, size):
    """The real model behind a random projection: as good at meaning, with vectors that share nothing with it."""
    matrix = np.random.default_rng(size).normal(size=(size, 384)).astype(np.float32)

    def encode(text):
        vector = matrix @ models.loaded.encoder.encode(text)
        return vector / np.linalg.norm(vector)

    encoder = copy(models.loaded.encoder)
    encoder.encode = encoder.encode_once = encode
    other = Models("off")
    other.name, other.state = name, "ready"
    other.loaded = replace(models.loaded, name=name, encoder=encoder)
    return other


@pytest.mark.parametrize("size", [768, 384])
def test_after_a_change_of_model_vectors_are_redone_and_never_mixed(gateway, open_gateway, models, size):
    for text in ("I drink rooibos", "My car is a blue Kia", EPIPEN):
        gateway.save(text)
    other = projected(models, "another", size)

    switched = open_gateway(other)

    assert switched.health().pending == 3
    assert not internals(switched).store.vectors.nearest("another", other.loaded.encoder.encode("tea"), None, 5)
    assert switched.recall("qué vehículo conduzco").hits[0].text == "My car is a blue Kia"
    assert (switched.health().pending, gateway.health().pending) == (0, 3)


def test_the_model_runtime_keeps_no_telemetry(tmp_path):
    """Left to itself, ONNX Runtime writes a device id under the user's home and reports to its vendor."""
    script = "import gateway.models.network"
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}

    subprocess.run([sys.executable, "-c", script], env=environment, check=True)

    assert not [*tmp_path.iterdir()]
