"""Failures the owner can act on. Each message names the cause and the remedy."""

from typing import Literal

UNEXPECTED = "Recuerda hit an unexpected error. The server's log has the details."


class RecuerdaError(Exception):
    """The base of every expected failure. `code` names it in JSON."""

    code = "error"


class InvalidInputError(RecuerdaError):
    """The request is malformed."""

    code = "invalid_input"


class TooLongError(InvalidInputError):
    """The input is over a size limit."""

    code = "too_long"


class NotFoundError(RecuerdaError):
    """Nothing has that id or matches that description."""

    code = "not_found"


class NoSuchFactError(NotFoundError):
    """No fact has that id, it is not in the state that the request needs, or the member may not change it."""

    def __init__(self) -> None:
        super().__init__(
            "There is no fact with that id to do this to. `recuerda list` and GET /api/facts show the ids."
        )


class NoSuchSpaceError(NotFoundError):
    """No shared space has that name, or the member may not change it."""

    def __init__(self, name: str) -> None:
        super().__init__(f"There is no space {name!r} that you can change. `recuerda spaces` lists the shared ones.")


class NoSuchMemberError(NotFoundError):
    """No member has that id, or the caller may not change them."""

    def __init__(self) -> None:
        super().__init__("There is no such member to do this to. `recuerda members` and GET /api/members list them.")


class InvitationError(RecuerdaError):
    """The invitation was used before, or has expired."""

    def __init__(self, state: Literal["used", "expired"]) -> None:
        self.code = f"invite_{state}"
        super().__init__(
            "This invitation has already been used. Log in with your token or, if it was not you, tell the owner."
            if state == "used"
            else "This invitation has expired. Ask the owner for a new one."
        )


class NotAllowedError(RecuerdaError):
    """The caller's token does not allow this."""

    code = "forbidden"


class AmbiguousError(RecuerdaError):
    """A description matches several facts, or one only weakly."""

    code = "ambiguous"


class EditConflictError(RecuerdaError):
    """The fact's text was changed elsewhere during an edit."""

    code = "edit_conflict"


class StorageError(RecuerdaError):
    """The home cannot be read or written."""

    code = "storage_unavailable"


class SettingsError(RecuerdaError):
    """A setting is missing or invalid."""

    code = "bad_settings"


def missing_extra(name: str, package: str) -> str:
    """Returns the message for an optional dependency that is not installed."""
    return (
        f"This needs Recuerda's `{name}` extra, which is not installed. In a checkout, run "
        f"`make install EXTRAS={name}`. With pipx, run `pipx inject recuerda {package}`. "
        f"With uv, repeat `uv tool install` and add `--with {package}`."
    )


def error_body(code: str, message: str | None) -> dict[str, object]:
    """Returns the JSON body with which every channel reports an error."""
    return {"error": {"code": code, "message": message}}
