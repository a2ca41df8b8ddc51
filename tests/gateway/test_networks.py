"""The networks that run without PyTorch agree with PyTorch's, and so with the scripts that train them."""

import pytest

from gateway.base.settings import EMBEDDING_MODEL
from gateway.models import cache, convert, deberta, network, readers, tagger
from gateway.models.encoders import OtherEncoder
from gateway.models.loader import Models
from gateway.models.network import GRAPHS
from gateway.models.rerankers import load_reranker

pytestmark = pytest.mark.slow

TEXTS = ("my son needs his EpiPen packed for trips", "¿Dónde dejé la llave del trastero?", "我女儿对花生过敏")


def assert_they_agree_after_training(trained, save_and_load, samples):
    """Trains on the samples until it has an opinion, then compares the two implementations' probabilities."""
    trained.fit([samples] * 12)
    reader = save_and_load()
    for sample in samples:
        judgement = reader.read(*sample.texts)._asdict()
        for head, scores in trained.eval()([sample]).items():
            assert [*judgement[head].values()] == pytest.approx(scores[0].softmax(-1).tolist(), abs=0.05)
        assert max(judgement[sample.head].items(), key=lambda each: each[1])[0] == sample.label


@pytest.fixture
def samples(monkeypatch):
    from training import readers

    monkeypatch.setattr(readers, "WARM_UP_STEPS", 2)
    return 3 * [
        readers.Sample(("I live in Leeds", "I moved to Porto"), "pair", "replaces"),
        readers.Sample(("I live in Leeds", "ok thanks"), "answer", "no"),
    ]


def test_the_embedding_model_agrees_with_sentence_transformers(models):
    ours, theirs = models.loaded.encoder, OtherEncoder(EMBEDDING_MODEL)

    assert min(ours.encode(text) @ theirs.encode(text) for text in TEXTS) > 0.99
    assert [*map(ours.count_tokens, TEXTS)] == [*map(theirs.count_tokens, TEXTS)]
    assert (theirs.floor, theirs.most_tokens) == (pytest.approx(ours.floor, abs=0.05), ours.most_tokens)


def test_the_reranker_agrees_with_sentence_transformers(models, monkeypatch):
    ours = models.reranker()
    monkeypatch.delitem(cache.BUILT_IN, ours.name)
    theirs = load_reranker.__wrapped__(ours.name)

    for passage in (TEXTS[0], "The ferry leaves at nine."):
        pair = "what do I pack for my son?", passage
        assert ours.relevance(*pair) == pytest.approx(theirs.relevance(*pair), abs=0.7)


def test_the_small_reader_agrees_with_its_training(models, samples, tmp_path, monkeypatch):
    from training.small_reader import Small

    encoder = models.loaded.default_encoder
    trained = Small(encoder.encoded)
    monkeypatch.setattr(readers, "TEMPERATURES", {})
    monkeypatch.setattr(readers, "SMALL_READER", tmp_path / "weights")

    def save_and_load():
        trained.save(tmp_path / "weights")
        return readers.SmallReader(encoder)

    assert_they_agree_after_training(trained, save_and_load, samples)


def test_the_tagger_agrees_with_its_training(models):
    import torch
    from safetensors.torch import load_file

    from training.tagger import Network

    trained = Network(lambda text: tagger.inputs(text, models.loaded.default_encoder.encoded)).eval()
    trained.load_state_dict(load_file(tagger.TAGGER))

    for text in TEXTS:
        with torch.no_grad():
            expected = {head: scores[0].exp().numpy() for head, scores in trained([text]).items()}
        tagged = models.loaded.tagger.tag(text)
        found = {head: [*chances.values()] for head, chances in tagged.labels.items()} | {**tagged.marks}
        for head, chances in expected.items():
            assert found[head] == pytest.approx(chances, abs=1e-3)


def test_a_large_reader_is_converted_and_used_and_agrees_with_its_training(models, samples, tmp_path, monkeypatch):
    """The model is a DeBERTa with random weights and a few words, so that no download is needed."""
    import torch
    from tokenizers import Tokenizer, pre_tokenizers, processors
    from tokenizers.models import WordLevel
    from transformers import DebertaV2Config, DebertaV2Model

    from training import graphs
    from training.large_reader import Large

    source = tmp_path / "tiny-deberta"
    words = "[CLS] [SEP] ? I live in Leeds moved to Porto ok thanks".split()
    shape = {"hidden_size": 128, "intermediate_size": 512, "num_attention_heads": 2, "num_hidden_layers": 12}
    attention = {"relative_attention": True, "share_att_key": True, "pos_att_type": ["p2c", "c2p"]}
    positions = {"position_biased_input": False, "position_buckets": 256, "norm_rel_ebd": "layer_norm"}
    torch.manual_seed(0)
    config = DebertaV2Config(vocab_size=len(words), initializer_range=0.04, **shape, **attention, **positions)
    DebertaV2Model(config).save_pretrained(source)
    tokenizer = Tokenizer(WordLevel({word: number for number, word in enumerate(words)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 1), ("[CLS]", 0))
    tokenizer.save(str(source / "tokenizer.json"))

    name, embedding = str(source), cache.folder_of(EMBEDDING_MODEL)
    (tmp_path / embedding.name).symlink_to(embedding)
    monkeypatch.setitem(cache.BUILT_IN, name, cache.BuiltIn("main", 256))
    monkeypatch.setattr(convert, "download", lambda _, file: source / file)
    for module, folder in ((cache, "CACHE"), (convert, "CACHE"), (cache, "SHIPPED")):
        monkeypatch.setattr(module, folder, tmp_path)
    for module in (graphs, network):
        monkeypatch.setattr(module, "GRAPHS", tmp_path)
    graphs.DebertaGraph(128).write("deberta-128", deberta.DEPTH)
    (tmp_path / "minilm.onnx").symlink_to(GRAPHS / "minilm.onnx")
    convert.convert(name)
    trained = Large(name)

    def save_and_load():
        cache.folder_of(name).rename(tmp_path / "without the adapter")
        trained.save(cache.adapter_of(name))
        convert.convert(name)
        large = Models(EMBEDDING_MODEL, [name])
        large.wait()
        assert (large.in_use()["entailment"], large.stand_in_warning()) == (name, None)
        return large.loaded.reader

    assert_they_agree_after_training(trained, save_and_load, samples)


def test_the_shipped_graphs_are_those_that_the_script_writes(tmp_path, monkeypatch):
    import onnx

    from training import graphs

    monkeypatch.setattr(graphs, "GRAPHS", tmp_path)
    graphs.write_all()

    written, shipped = (
        {path.name: onnx.load(path, load_external_data=False) for path in each.iterdir()} for each in (tmp_path, GRAPHS)
    )
    assert written == shipped
