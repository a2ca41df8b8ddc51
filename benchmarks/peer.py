"""mem0, in a process of its own. It is sent messages, then a question a line, and answers each with its time."""

import json
import os
import sys
import time

os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": sys.argv[2]}


def main(model: str, folder: str) -> None:
    from mem0 import Memory

    store = {"path": f"{folder}/qdrant", "embedding_model_dims": 384}
    memory = Memory.from_config(
        {
            "embedder": {"provider": "huggingface", "config": {"model": model}},
            "vector_store": {"provider": "qdrant", "config": store},
            # It insists on a language model, which infer=False never calls.
            "llm": {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9"}},
            "history_db_path": f"{folder}/history.db",
        }
    )
    for space, text in json.loads(sys.stdin.readline()):
        memory.add(text, user_id=space, infer=False)
    print("ready", flush=True)
    for space, question in map(json.loads, sys.stdin):
        start = time.perf_counter()
        hits = memory.search(question, filters={"user_id": space}, top_k=10)["results"]
        print(json.dumps([1000 * (time.perf_counter() - start), len(hits)]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
