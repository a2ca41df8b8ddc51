"""`recuerda mcp`. It keeps no gateway open between calls, so an idle agent holds no models in memory."""

import os
import threading
from pathlib import Path

from channels import client
from channels.hooks.connection import Connection, home_folder
from channels.hooks.project import root_of, space_of
from channels.mcp.tools import build
from channels.to_json import Json
from gateway.base import inputs
from gateway.base.errors import NotAllowedError
from layers.fact import new_id


def serve(program: str | None, folder: str, space: str | None, *, personal: bool) -> None:
    """Serves MCP over stdio. If `program` is given, it must have been connected with `recuerda connect`."""
    own_space, one_at_a_time = inputs.space(space) or project_in(folder), threading.Lock()
    identity = {"personal": personal, "project": own_space or "", "client": new_id()}

    def ask(operation: str, form: Json) -> Json:
        connection = Connection.find(home_folder(), program or "mcp", own_space or "")
        if program and not connection.token:
            raise NotAllowedError(f"{program} is not connected here. The owner can run `recuerda connect {program}`.")
        with one_at_a_time, client.connect("models", url=connection.url, token=connection.token_for(own_space)) as api:
            return api.post(f"agent/{operation}", **form | identity | {"space": form.get("space") or own_space})

    build(ask).run("stdio")


def project_in(folder: str) -> str | None:
    """The folder's space, or None for the root or the home folder.

    Cursor may leave `${workspaceFolder}` as it is, or empty. It also lists the window's folders in the environment.
    """
    if not folder or folder.startswith("${"):
        listed = os.environ.get("WORKSPACE_FOLDER_PATHS", "")
        folder = next(filter(os.path.isdir, [listed, *listed.split(",")]), ".")
    root = Path(root_of(str(Path(folder).expanduser())))
    return None if root in (Path(root.anchor), Path.home().resolve()) else space_of(str(root))
