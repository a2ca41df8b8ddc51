import os
import subprocess
import sys
from copy import copy
from dataclasses import replace

import numpy as np
import onnx
import pytest

from gateway.base.settings import EMBEDDING_MODEL
from gateway.models import cache
from gateway.models.cache import folder_of
from gateway.models.loader import Models
from gateway.models.runtime import Encoder
from tests.internals import internals
from tests.readers import READER
from tests.server import eventually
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


def test_a_stand_in_is_named_and_a_later_start_tries_for_the_default(open_gateway, tmp_path, monkeypatch):
    converted = {role: folder_of(role, name) for role, name in (("embedding", EMBEDDING_MODEL), ("entailment", READER))}
    monkeypatch.setattr(cache, "CACHE", tmp_path)
    can_be_had = {EMBEDDING_MODEL, "maker/small"}

    def convert(_, role, name, *__):
        return folder_of(role, name).symlink_to(converted[role]) if name in can_be_had else "404"

    def start():
        models = Models(EMBEDDING_MODEL, ["maker/best", "maker/small"])
        models.start(warm=True)
        models.wait()
        return open_gateway(models)

    monkeypatch.setattr(Models, "_convert", convert)
    first = start()
    [check] = [each for each in first.monitor.check() if each.name == "models"]
    assert (first.health().models_in_use["entailment"], check.state) == ("maker/small", "warning")
    assert all(word in check.detail for word in ("maker/small", "maker/best", "404"))

    can_be_had.add("maker/best")
    second = start()
    eventually(lambda: second.health().models_in_use["entailment"] == "maker/best")
    assert second.health().stand_in is None


def projected(models, name, size):
    """The real model behind a random projection: as good at meaning, with vectors that share nothing with it."""
    matrix = np.random.default_rng(size).normal(size=(size, 384)).astype(np.float32)

    def encode(text):
        vector = matrix @ models.loaded.encoder.encode(text)
        return vector / np.linalg.norm(vector)

    encoder = copy(models.loaded.encoder)
    encoder.encode = encoder.encode_once = encode
    other = Models("off", [READER])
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


def test_the_weights_are_eight_bit_and_a_model_that_will_not_load_falls_back_on_its_source(models, tmp_path, caplog):
    folder = folder_of("embedding", EMBEDDING_MODEL)
    graph = onnx.load(folder / "model.onnx", load_external_data=False).graph
    for path in folder.iterdir():
        if path.name != "model.onnx":
            (tmp_path / path.name).symlink_to(path)
    (tmp_path / "model.onnx").write_bytes(b"damaged")

    assert "MatMulNBits" in {node.op_type for node in graph.node}
    assert Encoder(tmp_path).encode(EPIPEN) @ models.loaded.encoder.encode(EPIPEN) > 0.999
    assert "under PyTorch" in caplog.text


def test_the_model_runtime_keeps_no_telemetry(tmp_path):
    """Left to itself, ONNX Runtime writes a device id under the user's home and reports to its vendor."""
    script = "import gateway.models.runtime"
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}

    subprocess.run([sys.executable, "-c", script], env=environment, check=True)

    assert not [*tmp_path.iterdir()]
