"""Failures the owner can act on. Each message names the cause and the remedy."""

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
    """No fact has that id."""

    def __init__(self, state: str = "") -> None:
        what = f"{state} fact".strip()
        super().__init__(f"There is no {what} with that id. `recuerda list` and GET /api/facts show the ids.")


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
