"""Secrets told from ordinary facts, by language: python -m benchmarks.secrets benchmarks/cases/validation"""

import sys
from collections import Counter
from pathlib import Path

from benchmarks.harness import fresh_gateway
from gateway.models.loaded import NO_MODELS
from gateway.nlp.secrets.classifier import is_secret
from gateway.nlp.secrets.rules import is_sensitive
from tests.internals import internals


def main(folder: Path) -> None:
    cases = [line.split("\t") for line in (folder / "secrets.tsv").read_text(encoding="utf-8").splitlines()]
    with fresh_gateway() as gateway:
        judges = {
            "by meaning": lambda text: is_secret(text, internals(gateway).models.loaded),
            "no model": lambda text: is_secret(text, NO_MODELS),
            "word rules": is_sensitive,
        }
        total, private = Counter[tuple[str, str]](), Counter[tuple[str, str, str]]()
        for language, label, text in cases:
            total.update([(language, label), ("all", label)])
            for name in (name for name, judge in judges.items() if judge(text)):
                private.update([(name, language, label), (name, "all", label)])
    print("Secrets kept private, and ordinary facts wrongly kept private:", " | ".join(judges))
    for language in [*dict.fromkeys(language for language, _, _ in cases), "all"]:
        cells = (
            f"{private[name, language, label]}/{total[language, label]}"
            for name in judges
            for label in ("secret", "ordinary")
        )
        print(language, *cells, sep="\t")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
