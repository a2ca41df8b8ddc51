"""How the layers and the models are doing, and what the owner should do about it."""

from gateway.home import Home
from gateway.indexing import Indexer
from gateway.llm.model import LanguageModel
from gateway.models.loader import Models
from gateway.results import Health, Report
from gateway.state.record import CLOUD, Record
from gateway.sync.cloud import CloudSync


def check(
    home: Home, record: Record, models: Models, indexer: Indexer, cloud: CloudSync | None, llm: LanguageModel | None
) -> Health:
    troubles = {
        "sqlite": record.sqlite.health() or (record.write_problem if record.journal else None),
        "markdown": record.markdown.health(),
        CLOUD: cloud.problem() if cloud else None,
    }
    layers: Report = {name: "failed" if trouble else "ok" for name, trouble in troubles.items()}
    queued = cloud.backlog() if cloud else 0
    if not troubles[CLOUD]:
        layers[CLOUD] = "off" if cloud is None else "queued" if queued else "ok"
    facts = record.current()
    problems = [trouble for trouble in (*troubles.values(), models.problem, llm and llm.problem) if trouble]
    if held := sum(fact.held for fact in facts):
        problems.append(f"{held} lines were removed at once and wait for you. Run `recuerda review`.")
    if not troubles["markdown"]:
        problems += record.markdown.warnings()
    problems += [
        f"A damaged file was set aside as {path}. Delete it once nothing is missing." for path in home.damaged_files()
    ]
    return Health(
        models.state in ("ready", "off"), indexer.pending(), layers, models.state, len(facts), queued, problems
    )
