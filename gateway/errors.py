"""Failures the owner can act on. Each message names the cause and the remedy."""


class RecuerdaError(Exception):
    code = "error"


class InvalidInputError(RecuerdaError):
    code = "invalid_input"


class TooLongError(InvalidInputError):
    code = "too_long"


class NotFoundError(RecuerdaError):
    code = "not_found"


class AmbiguousError(RecuerdaError):
    code = "ambiguous"


class StorageError(RecuerdaError):
    code = "storage_unavailable"


class SettingsError(RecuerdaError):
    code = "bad_settings"
