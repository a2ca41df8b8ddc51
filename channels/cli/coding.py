"""The commands for coding agents, their rules and the decision graph."""

from pathlib import Path
from urllib.parse import quote

import click

from channels.cli import output
from channels.cli.output import json_option, show, space_option
from channels.client import connect, joined_gateway
from channels.hooks.project import space_of

_STATES = {"promote": "permanent", "confirm": "confirmed", "draft": "draft", "archive": "archived"}

_program = click.argument("program", metavar="AGENT", type=click.Choice(["claude-code", "codex", "cursor", "openclaw"]))
_project = click.option("--project", is_flag=True, help="Only for the repository that you are in.")
_dry_run = click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
_personal = click.option("--personal", is_flag=True, help="Share all of your memory with it, private facts apart.")
_connected = click.option("--agent", "program", help="Use the connection that `recuerda connect` made for this agent.")


@click.command("connect")
@_program
@_project
@_personal
@click.option("--url", default="", help="The address of a gateway on another machine.")
@click.option("--token", default="", help="That gateway's token. Only the agent's own is kept. `-` asks for it.")
@_dry_run
@json_option
def connect_agent(program: str, project: bool, personal: bool, url: str, token: str, dry_run: bool) -> None:
    """Add Recuerda to the settings of AGENT: claude-code, codex, cursor or openclaw."""
    from channels.connect.connecting import Connector

    token = click.prompt("The gateway's token", hide_input=True, err=True) if token == "-" else token
    if not url and (joined := joined_gateway()):
        url, token = joined["url"], token or joined["token"]
    connector = Connector(program, Path.cwd() if project else None, dry_run)
    show(connector.connect(url.strip(), token.strip(), personal=personal), output.connected)


@click.command()
@_program
@_project
@_dry_run
@json_option
def disconnect(program: str, project: bool, dry_run: bool) -> None:
    """Take Recuerda out of the settings of AGENT, and revoke its token."""
    from channels.connect.connecting import Connector

    show(Connector(program, Path.cwd() if project else None, dry_run).disconnect(), output.disconnected)


@click.command()
@click.option("--add", metavar="NAME", help="Make a token for an agent that you set up by hand.")
@click.option("--allow", metavar="NAME", help="Give it --space besides its own project, or --each-project.")
@click.option("--disallow", metavar="NAME", help="Take back --space or --each-project.")
@click.option("--space", help="With --add: its one project. With --allow or --disallow: another that it may name.")
@click.option("--each-project", is_flag=True, help="Let `recuerda connect --token` use it in every repository.")
@click.option("--share", metavar="NAME", help="Let it see all of your memory, private facts apart.")
@click.option("--unshare", metavar="NAME", help="Let it see only its project and your work preferences.")
@click.option("--revoke", metavar="NAME", help="Stop its token working.")
@json_option
def agents(
    add: str | None,
    allow: str | None,
    disallow: str | None,
    space: str | None,
    each_project: bool,
    share: str | None,
    unshare: str | None,
    revoke: str | None,
) -> None:
    """List the connected agents, or change what one may see."""
    if not add and bool(allow or disallow) != bool(space or each_project):
        raise click.UsageError("--allow and --disallow go with --space or --each-project.")
    with connect() as client:
        if add:
            show(client.post("agents", name=add, space=space, each_project=each_project), output.agent_added)
            return
        if name := allow or disallow:
            also = {space for each in client.get("agents")["agents"] if each["name"] == name for space in each["also"]}
            named = {space.strip().lower()} if space else set()
            change = {"also": [*(also | named if allow else also - named)]}
            client.change(
                "PATCH", f"agents/{quote(name, safe='')}", **change, each_project=bool(allow) if each_project else None
            )
        for name, personal in ((share, True), (unshare, False)):
            if name:
                client.change("PATCH", f"agents/{quote(name, safe='')}", personal=personal)
        if revoke:
            client.change("DELETE", f"agents/{quote(revoke, safe='')}")
        show(client.get("agents"), output.agents)


@click.command()
@_connected
@click.option("--folder", default=".", help="The project, if it is not this folder.")
@space_option
@_personal
def mcp(program: str | None, folder: str, space: str | None, personal: bool) -> None:
    """Serve the MCP tools over stdio."""
    from channels.mcp import stdio

    stdio.serve(program, folder, space, personal=personal)


@click.command()
@_connected
@_personal
def hook(program: str | None, personal: bool) -> None:
    """Take a coding agent's event, as JSON on stdin, and print any context for it. It always exits 0."""
    from channels.hooks import run

    run([*(["--agent", program] if program else []), *(["--personal"] if personal else [])])


@click.command()
@click.argument("action", type=click.Choice(["list", "add", *_STATES]), default="list")
@click.argument("words", metavar="[ID or TEXT]", nargs=-1)
@space_option
@json_option
def rules(action: str, words: tuple[str, ...], space: str | None) -> None:
    """List the rules, add a permanent one, or move one to another state. `promote` makes it permanent."""
    if bool(words) == (action == "list"):
        raise click.UsageError("`list` takes nothing more, `add` takes a rule's text, and the rest take its id.")
    with connect("models") as client:
        if action == "list":
            show(client.get("rules", space=space), output.rules)
        elif action == "add":
            show(client.post("rules", text=" ".join(words), space=space, channel="cli"), output.rule)
        else:
            route = f"rules/{quote(' '.join(words), safe='')}"
            show(client.change("PATCH", route, state=_STATES[action], channel="cli"), output.rule)


@click.command()
@json_option
def dream() -> None:
    """Do the nightly pass over the rules now, and print its digest."""
    with connect("models") as client:
        show(client.post("dream"), lambda result: [result["digest"]])


@click.command()
@click.option("--cypher", is_flag=True, help="Print statements that load it into Neo4j.")
@space_option
@json_option
def graph(cypher: bool, space: str | None) -> None:
    """Print the decision graph."""
    with connect("models") as client:
        if cypher:
            show(client.get("graph/cypher", space=space), lambda result: result["statements"])
        else:
            show(client.get("graph", space=space, limit=1000), output.graph)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False), default=".")
@json_option
def space(folder: str) -> None:
    """Print the space of the repository that FOLDER is in."""
    show({"space": space_of(folder)}, lambda result: [result["space"]])


COMMANDS = (connect_agent, disconnect, agents, mcp, hook, rules, dream, graph, space)
