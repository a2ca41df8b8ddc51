from gateway.nlp.parsing.statement import content_keys, parse
from training import examples

IN_CONTEXT = ["mis hijos son altos", "my son's bike", "tiene once años", "a las 3 y media", "gana 40 mil", "I RAN ONCE"]
IN_CONTEXT += ["locker 4 (1)", "code 1 2 3", "size 20 1", "we paid 1000", "350 mil"]


def test_the_quick_way_to_a_texts_keys_agrees_with_parsing_it():
    for text in [*IN_CONTEXT, *(text for text, _ in [*examples.clauses()][::10])]:
        assert content_keys(text) == {token.key for token in parse(text).content}, text
