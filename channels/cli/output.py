"""Prints results: as JSON, or as the lines of text that each function here makes from one kind of result."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

import click

Json = dict[str, Any]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_NEXT_STEPS = {
    "claude-code": "It takes effect in the next session.",
    "codex": "Start Codex, and trust the new hooks when it asks.",
    "cursor": "Restart Cursor.",
    "openclaw": "Restart OpenClaw's gateway.",
}
_KEEP_THE_KEY = (
    "Keep a copy of the key off this machine, in a password manager or on paper: without it, nobody can restore "
    "those backups. On a new machine, run `recuerda restore FILE --key KEY`."
)

space_option = click.option("--space", help="Stay inside this space, such as a project.")
json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _, is_given: context.meta.update(json=is_given),
    help="Print JSON, in the same shape as the HTTP API.",
)


def wants_json() -> bool:
    return bool(click.get_current_context().meta.get("json"))


def show(result: Json, lines: Callable[[Json], Iterable[str]]) -> None:
    """Prints the result as JSON if the command was given --json, and otherwise as `lines` words it."""
    if wants_json():
        show_json(result)
        return
    for line in lines(result):
        show_text(line)
    for layer, status in result.get("layers", {}).items():
        if status in ("failed", "timeout") and "problems" not in result:
            click.echo(f"Note: the {layer} layer reported {status}. `recuerda status` has more.", err=True)


def show_json(result: Json) -> None:
    click.echo(json.dumps(result, ensure_ascii=False))


def show_text(text: str) -> None:
    click.echo(_CONTROL.sub("", text))  # untrusted text must not send control codes to the terminal


def fact_line(fact: Json) -> str:
    notes = [] if fact.get("kind", "fact") in ("fact", *fact.get("tags", ())) else [fact["kind"]]
    notes += [f"#{tag}" for tag in fact.get("tags", ())]
    notes += [f"space {fact['space']}"] if fact.get("space", "personal") != "personal" else []
    notes += [] if fact.get("mine", True) else [f"by {fact['by']}"]
    notes += [flag for flag in ("pinned", "private") if fact.get(flag)]
    notes += [fact["retired"]] if fact.get("retired") else []
    notes += [f"until {fact['expires_at']}"] if fact.get("expires_at") else []
    origins = {"agent": "saved by an agent", "import": "imported", "cloud": "from another Supermemory client"}
    notes += [origins[fact["origin"]]] if fact.get("origin") in origins else []
    return f"{fact['id']}  {' '.join(fact['text'].splitlines())}" + (f"  ({', '.join(notes)})" if notes else "")


def message_line(hit: Json) -> str:
    speaker = hit["author"] or {"owner": "you", "assistant": "the assistant"}.get(hit["speaker"], "someone else")
    text = " ".join((hit["excerpt"] or hit["subject"]).split())
    return f"(message)   {text}\n{'':<12}{speaker}, {local(hit['at'])}, {hit['channel']}, id {hit['id']}"


def saved(result: Json) -> Iterator[str]:
    opening = "Already known, so skipped as a duplicate" if result["outcome"] == "duplicate" else "Saved"
    yield f"{opening}: {fact_line(result['fact'])}"
    if names := result.get("shared_with"):
        yield f"{', '.join(names)} can see it."
    yield from (f"It replaces: {fact_line(fact)}" for fact in result["replaced"])


def conflicts(result: Json) -> Iterator[str]:
    for each in result["conflicts"]:
        for start, age in ((each["id"], "newer"), (" " * len(each["id"]), "older")):
            yield f"{start}  {age}: {each[age]['text']}{_author(each[age])}"
    yield "Settle one with `recuerda conflicts ID --keep both|newer|older`." if result["conflicts"] else "No conflicts."


def settled(result: Json) -> Iterable[str]:
    return [f"Moved to history: {fact_line(fact)}" for fact in result["replaced"]] or ["Both are kept."]


def hits(result: Json) -> Iterable[str]:
    return [fact_line(hit) if "kind" in hit else message_line(hit) for hit in result["hits"]] or ["Nothing found."]


def facts(result: Json) -> Iterable[str]:
    return map(fact_line, result["facts"]) if result["facts"] else ["No facts."]


def forgotten(result: Json) -> Iterator[str]:
    yield from [f"Forgotten: {each['text']}" for each in result["facts"]] or ["Forgotten: the message."]
    yield from (f"Its history went too: {each['text']}" for each in result["earlier"])
    yield from (f"Reminder removed: {each['text']}" for each in result["reminders"])
    yield from (f"Still kept: {each['id']}  {each['text']}" for each in result["kept"])
    if result["mentions"]:
        yield "It is still mentioned in these. To remove one, give its id to `recuerda forget`:"
        yield from (f"  {each['id']}  ({each['kind']}) {each['text']}" for each in result["mentions"])


def story(result: Json) -> Iterator[str]:
    if "\n" in result["story"]:  # a one-line story would only repeat the fact
        yield f"{result['story']}\n"
    yield fact_line(result["fact"])
    for source in result["fact"]["sources"]:
        yield f"  said {local(source['said_at'])} by {source['channel']}: {' '.join(source['text'].split())}"
    for other in result["history"]:
        yield f"  version of {local(other['said_at'])}: {fact_line(other)}"
    yield f"  held by {', '.join(name for name, state in result['layers'].items() if state == 'ok') or 'no layer'}"
    if result["file"]:
        yield f"  in {result['file']}"


def login_links(result: Json) -> Iterator[str]:
    yield f"Open the chat: {result['link']}"
    if result["public_link"]:
        yield f"From elsewhere: {result['public_link']}"
    yield "A link works once, within an hour."


def status(result: Json) -> Iterator[str]:
    rows = {"server": result["server"] or "not running"}
    for part in result["parts"]:
        notes = [f"{part['latency_ms']:g} ms"] if part["latency_ms"] is not None else []
        notes += [f"{part['backlog']} waiting"] if part["backlog"] else []
        notes += [f"set up with `{part['setup']}`"] if part["state"] == "off" and part["setup"] else []
        state = result["models"] if part["name"] == "models" and part["state"] != "failed" else part["state"]
        rows[part["name"]] = f"{state:<7} {', '.join(notes)}"
    rows |= {"facts": result["facts"]} | result["models_in_use"]
    yield from (f"{name:<12} {value}".rstrip() for name, value in rows.items())
    yield from (f"\n! {problem}" for problem in filter(None, [*result["problems"], result["stand_in"]]))


def checks(result: Json) -> Iterator[str]:
    for check in result["checks"]:
        mark = {"ok": "✓", "warning": "!", "failed": "✗", "off": "-"}[check["state"]]
        took = f" ({check['latency_ms']:.0f} ms)" if check["latency_ms"] is not None else ""
        yield f"{mark} {check['name']:<12} {check['detail']}{took}"
    if failed := sum(check["state"] in ("failed", "warning") for check in result["checks"]):
        yield f"\nProblems found: {failed}."
    elif result["server"]:
        yield "\nNo problems."
    if not result["server"] and len(result["checks"]) > 1:
        yield "\nNo server is running on this home, so no channel is listening. Start one with `recuerda serve`."


def imported(result: Json) -> Iterator[str]:
    yield from result["notes"]
    yield from (f"Skipped {problem}" for problem in result["problems"])
    if more := result["skipped"] - len(result["problems"]):
        yield f"Skipped {count(more, 'more record')}."
    yield from (f"Not imported: {failure}" for failure in result["failures"])
    unchanged = f"; {result['unchanged_files']:,} had not changed" if result["unchanged_files"] else ""
    yield f"Read {count(result['files'], 'file')}{unchanged}. New: {_counts(result)}."
    if result["events"] or result["updated_events"] or result["removed_events"]:
        yield "Agenda: {events:,} added, {updated_events:,} updated, {removed_events:,} removed.".format(**result)
    if result["corrected"]:
        yield f"Corrected the speaker or date of {count(result['corrected'], 'message')}."
    if result["unreviewed"]:
        yield "Imported facts stay out of MEMORY.md until you accept them, on the web app's Review page."
    yield from _still_to_index(result)


def exported(result: Json) -> Iterable[str]:
    return [f"Wrote {_counts(result)} to {result['path']}. It holds your private facts, so keep it safe."]


def backed_up(result: Json) -> Iterator[str]:
    yield f"Backed up to {result['path']}, and verified."
    yield from (f"Sent on to {each}." for each in result["sent_to"])
    if result["members"]:
        yield f"Each member's home has a backup of its own too: {', '.join(result['members'])}."
    if result["key_file"]:
        yield f"What was sent is encrypted. Its key is in {result['key_file']}; `recuerda backup --show-key` prints it."
        yield _KEEP_THE_KEY


def backup_key(result: Json) -> list[str]:
    return [result["key"], f"This key is in {result['key_file']}.", _KEEP_THE_KEY]


def restored(result: Json) -> Iterable[str]:
    prose = f", and {count(result['prose'], 'line')} of your own notes," if result["prose"] else ""
    return [
        *result["passed_over"],
        f"Put back {_counts(result)}{prose} from {result['path']}.",
        *(f"For {name}: {problem or 'their home was restored.'}" for name, problem in result["members"].items()),
        *_still_to_index(result),
    ]


def reindexed(result: Json) -> Iterator[str]:
    yield f"A snapshot is in {result['snapshot']}." if result["snapshot"] else "Resumed an earlier reindex."
    yield f"Indexed every fact and {count(result['messages'], 'message')} again."


def connected(result: Json) -> Iterator[str]:
    yield from _files(result)
    if agent := result["agent"]:
        yield f"Connected as {agent['name']}. It sees {_view(agent)}. {_NEXT_STEPS[result['program']]}"


def disconnected(result: Json) -> Iterator[str]:
    yield from _files(result)
    if not result["dry_run"]:
        yield result["problem"] or f"{result['program']} is disconnected. What it saved stays."


def agents(result: Json) -> Iterator[str]:
    yield from (f"{each['name']}  since {local(each['since'])}, sees {_view(each)}" for each in result["agents"])
    if not result["agents"]:
        yield "No agent is connected. Try `recuerda connect claude-code`."


def agent_added(agent: Json) -> Iterator[str]:
    yield f"{agent['name']} sees {_view(agent)}. Its token is shown only now:\n{agent['token']}"


def rules(result: Json) -> Iterator[str]:
    yield from (line for each in result["rules"] for line in rule(each))
    if not result["rules"]:
        yield "No rules yet. They come from your corrections in coding sessions, or from `recuerda rules add`."


def rule(shown: Json) -> Iterator[str]:
    notes = [
        shown["space"],
        f"on {', '.join(shown['trigger']) or 'every session'}",
        count(shown["activations"], "activation"),
    ]
    if shown["activations"]:
        notes[-1] += f" from {local(shown['first_activated'])[:10]} to {local(shown['last_activated'])[:10]}"
    if shown["origin"] not in ("owner", "file"):
        notes.append("not your words")
    if not shown["mine"]:
        notes.append(f"by {shown['by']}")
    if shown["disputed"]:
        notes.append("you have said otherwise")
    yield f"{shown['id']:<12}  {shown['state']:<9}  {' '.join(shown['text'].split())}\n{'':<25}{'; '.join(notes)}"


def graph(result: Json) -> Iterator[str]:
    for entry in result["entries"]:
        state = " (superseded)" if entry["superseded"] else ""
        yield f"{entry['id']:<12}  {entry['kind']:<8}  {' '.join(entry['text'].split())}{state}{_author(entry)}"
        for link in (each for each in result["links"] if each["source"] == entry["id"]):
            yield f"{'':<24}{link['relation'].replace('_', ' ')} {link['target']}"
    if not result["entries"]:
        yield "The graph is empty. It grows from coding sessions; see `recuerda connect`."


def _files(result: Json) -> Iterator[str]:
    for file in result["files"]:
        if result["dry_run"]:
            yield f"Would change {file['path']}:\n{file['diff']}\n"
        else:
            yield (
                f"Changed {file['path']}; the old one is {file['backup']}"
                if file["backup"]
                else f"Wrote {file['path']}"
            )
    if not result["files"]:
        yield "No file needs changing."


def _author(fact: Json) -> str:
    return "" if fact["mine"] else f"  (by {fact['by']})"


def _view(agent: Json) -> str:
    project = "the project that it is working in" if agent["each_project"] else "the first project that it works in"
    project = ", ".join([f"the project {agent['space']}" if agent["space"] else project, *agent["also"]])
    return "all of your memory, private facts apart" if agent["personal"] else f"{project}, and your work preferences"


def _still_to_index(result: Json) -> list[str]:
    note = f"{count(result['pending'], 'message')} can be found only by their words until the server has indexed them."
    return [note] if result["pending"] else []


def _counts(result: Json) -> str:
    return ", ".join(
        count(result[f"{name}s"], name) for name in ("message", "fact", "reminder") if f"{name}s" in result
    )


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def local(moment: str) -> str:
    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M %Z}"
