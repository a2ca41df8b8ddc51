"""Failures the owner can act on. Each message names the cause and the remedy."""

UNEXPECTED = "Recuerda hit an unexpected error. The server's log has the details."


class RecuerdaError(Exception):
    code = "error"


class InvalidInputError(RecuerdaError):
    code = "invalid_input"


class TooLongError(InvalidInputError):
    code = "too_long"


class NotFoundError(RecuerdaError):
    code = "not_found"


class NoSuchFactError(NotFoundError):
    def __init__(self, state: str = "") -> None:
        what = f"{state} fact".strip()
        super().__init__(f"There is no {what} with that id. `recuerda list` and GET /api/facts show the ids.")


class NotAllowedError(RecuerdaError):
    code = "forbidden"


class AmbiguousError(RecuerdaError):
    code = "ambiguous"


class EditConflictError(RecuerdaError):
    code = "edit_conflict"


class StorageError(RecuerdaError):
    code = "storage_unavailable"


class SettingsError(RecuerdaError):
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
