"""Commands that save, find and forget facts, and resolve conflicts."""

from urllib.parse import quote

import click

from channels.cli import output
from channels.cli.output import Json, json_option, show, space_option
from channels.client import Client, connect


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--tag", "tags", multiple=True, help="A tag; may be repeated.")
@click.option("--pin", is_flag=True, help="Keep it at the top of MEMORY.md.")
@click.option("--private", is_flag=True, help="Never auto-load it or send it to the cloud.")
@click.option("--agent", is_flag=True, help="An agent is saving this, not the owner.")
@space_option
@json_option
def save(
    text: tuple[str, ...], tags: tuple[str, ...], pin: bool, private: bool, agent: bool, space: str | None
) -> None:
    """Keep TEXT as one fact, unless it is a duplicate."""
    with connect("models") as client:
        flags = {"pinned": pin, "private": private, "agent": agent}
        result = client.post("facts", text=" ".join(text), tags=tags, space=space, channel="cli", **flags)
        show(result, output.saved)


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--limit", default=10, show_default=True, help="The most hits to show.")
@click.option("--scope", type=click.Choice(["all", "facts", "archive"]), default="all", help="Facts, messages or both.")
@click.option("--deep", is_flag=True, help="Read the best messages again with a slower model.")
@click.option("--agent", is_flag=True, help="An agent is asking: leave out private facts and messages.")
@space_option
@json_option
def recall(query: tuple[str, ...], limit: int, scope: str, deep: bool, agent: bool, space: str | None) -> None:
    """Search every layer for QUERY."""
    with connect("models") as client:
        result = client.get("recall", q=" ".join(query), limit=limit, scope=scope, deep=deep, agent=agent, space=space)
        show(result, output.hits)


@click.command()
@space_option
@json_option
def context(space: str | None) -> None:
    """Print what a new conversation should open with."""
    with connect() as client:
        show(client.get("context", space=space), lambda result: [result["text"]])


@click.command("list")
@click.option("--retired", is_flag=True, help="Show facts that were replaced or removed instead.")
@space_option
@json_option
def list_facts(retired: bool, space: str | None) -> None:
    """Show the current facts, oldest first."""
    with connect() as client:
        show({"facts": all_facts(client, space=space, retired=retired), "next": None}, output.facts)


@click.command()
@click.argument("id_or_text", nargs=-1, required=True)
@space_option
@json_option
def forget(id_or_text: tuple[str, ...], space: str | None) -> None:
    """Erase one fact everywhere, or one archived message, for good."""
    with connect("models") as client:
        show(client.post("forget", text=" ".join(id_or_text), space=space), output.forgotten)


@click.command()
@click.argument("id_or_text", nargs=-1, required=True)
@space_option
@json_option
def why(id_or_text: tuple[str, ...], space: str | None) -> None:
    """Tell the story of a decision, or show where a fact came from, what it replaced, and which layers hold it."""
    with connect("models") as client:
        show(client.get("why", q=" ".join(id_or_text), space=space), output.story)


@click.command()
@click.option("--keep/--remove", default=None, help="Put them all back, or retire them all.")
@json_option
def review(keep: bool | None) -> None:
    """Show or settle the facts whose lines were removed all at once."""
    with connect() as client:
        if keep is None:
            show({"facts": [fact for fact in all_facts(client) if fact["held"]]}, output.facts)
        else:
            verb = "Kept" if keep else "Retired"
            show(client.post("review", keep=keep), lambda done: [f"{verb} {len(done['facts'])} facts."])


@click.command()
@click.argument("conflict_id", metavar="[ID]", required=False)
@click.option("--keep", type=click.Choice(["both", "newer", "older"]), help="Settle that conflict.")
@space_option
@json_option
def conflicts(conflict_id: str | None, keep: str | None, space: str | None) -> None:
    """Show the facts that may not both be true, or settle one pair."""
    if bool(conflict_id) != bool(keep):
        raise click.UsageError("To settle a conflict, give both its ID and --keep.")
    with connect() as client:
        if conflict_id:
            show(client.post(f"conflicts/{quote(conflict_id, safe='')}", keep=keep), output.settled)
        else:
            show(client.get("conflicts", space=space), output.conflicts)


def all_facts(client: Client, **query: object) -> list[Json]:
    page = client.get("facts", **query)
    facts: list[Json] = page["facts"]
    while page["next"]:
        page = client.get("facts", cursor=page["next"], **query)
        facts += page["facts"]
    return facts


COMMANDS = (save, recall, context, list_facts, forget, why, review, conflicts)
