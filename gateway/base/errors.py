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


def error_body(code: str, message: str | None) -> dict[str, object]:
    """Returns the JSON body with which every channel reports an error."""
    return {"error": {"code": code, "message": message}}
