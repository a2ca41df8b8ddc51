"""`recuerda mcp`. It holds no gateway between calls, so that an idle agent costs no model's memory."""

import threading
from pathlib import Path

from channels import client
from channels.hooks.connection import Connection, home_folder
from channels.hooks.project import root_of, space_of
from channels.mcp.tools import build
from channels.shapes import Json
from gateway import inputs
from gateway.errors import NotAllowedError
from layers.fact import DEFAULT_SPACE


def serve(program: str | None, folder: Path, space: str | None, *, personal: bool) -> None:
    """A `program` that is named must be connected."""
    is_a_project = Path(root_of(str(folder))) not in (Path(folder.anchor), Path.home().resolve())
    own_space, one_at_a_time = (
        inputs.space(space) or (space_of(str(folder)) if is_a_project else None),
        threading.Lock(),
    )

    def ask(operation: str, form: Json) -> Json:
        connection = Connection.find(home_folder(), program or "mcp", own_space or "")
        if program and not connection.token:
            raise NotAllowedError(f"{program} is not connected here. The owner can run `recuerda connect {program}`.")
        with one_at_a_time, client.connect("models", url=connection.url, token=connection.token) as gateway:
            asked = inputs.space(form.get("space"))
            is_elsewhere = program and own_space and asked not in (None, own_space, DEFAULT_SPACE)
            if is_elsewhere and not gateway.get("agent")["personal"]:
                raise NotAllowedError(f"This agent is working in the space {own_space!r}. Leave `space` out.")
            standing = {"personal": personal, "project": own_space or ""}
            return gateway.post(f"agent/{operation}", **form | standing | {"space": asked or own_space})

    build(ask).run("stdio")
