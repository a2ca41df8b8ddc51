"""What a hung cloud costs a save and a recall, against no cloud: python -m benchmarks.hung_cloud"""

import time
from collections.abc import Callable
from functools import partial
from statistics import median

from benchmarks.harness import fresh_gateway
from gateway.language import examples
from tests.standins.supermemory import Supermemory

ROUNDS = 100


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    facts = [text for text, label in examples.clauses() if label in examples.TOPICS][::20][:ROUNDS]
    times: dict[str, dict[str, list[float]]] = {}
    with Supermemory() as cloud:
        cloud.fail("hang")
        hung = {
            "supermemory_api_key": cloud.key,
            "supermemory_base_url": cloud.url,
            "supermemory_mcp_url": cloud.mcp_url,
        }
        for name, settings in (("no cloud", {}), ("hung", hung)):
            with fresh_gateway(**settings) as gateway:
                gateway.start()
                assert gateway.models.loaded
                # Both runs share the models, and the second must not find the first one's answers cached.
                gateway.models.loaded.reader.read.cache_clear()
                gateway.models.loaded.encoder.encode.cache_clear()
                saves = [milliseconds(partial(gateway.save, text)) for text in facts]
                recalls = [milliseconds(partial(gateway.recall, text[:-2])) for text in facts]
                times[name] = {"save": saves, "recall": recalls}
    for operation in ("save", "recall"):
        alone, with_hung = (median(times[name][operation]) for name in times)
        print(
            f"median {operation}: {alone:.1f} ms with no cloud, {with_hung:.1f} ms hung, ratio {with_hung / alone:.2f}"
        )
    print(
        f"recalls that waited for the deadline: {sum(each >= 500 for each in times['hung']['recall'])} of {len(facts)}"
    )


if __name__ == "__main__":
    main()
