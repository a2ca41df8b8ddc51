"""Settings, read from config.toml and the environment. The environment takes precedence."""

import difflib
import json
import os
import re
import shlex
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, ValidationError

from gateway.base.errors import SettingsError
from gateway.base.home import MEMBERS, Home, backup_folder_name, home_path
from gateway.base.owner_zone import OwnerZone
from gateway.base.plugins import Kind, entry_points, is_built_in

EMBEDDING_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENTAILMENT_MODELS = ("MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",)
RERANKING_MODELS = ("cross-encoder/mmarco-mMiniLMv2-L12-H384-v1", "cross-encoder/ms-marco-MiniLM-L6-v2")

_VENDOR_PREFIXES = ("twilio_", "supermemory_")

Model = TypeVar("Model", bound=BaseModel)


def _url(*schemes: str) -> AfterValidator:
    return AfterValidator(lambda value: _checked_url(value, schemes))


def _checked_url(value: str, schemes: tuple[str, ...]) -> str:
    parts = urlsplit(value)
    if parts.scheme not in schemes or not parts.hostname or parts.port == 0:
        raise ValueError(f"give an address that starts with {' or '.join(f'{each}://' for each in schemes)}")
    return value.rstrip("/")


def _database_url(value: str) -> str:
    if not value.startswith(("postgresql://", "postgres://")):
        raise ValueError("give an address such as postgresql://user:password@host/database")
    if not re.fullmatch(r"\w+://(?:[^@/]*@)?[^@]*", value):  # libpq would take part of the password for the host
        raise ValueError("in the user name and the password, write @ as %40 and / as %2F")
    return value


def _zone(value: str) -> str:
    try:
        ZoneInfo(value)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("give a time zone such as Europe/Madrid") from None
    return value


def _model(value: str) -> str:
    found = re.fullmatch(r"(anthropic|openai|ollama|llamacpp)[:/](\S+)", value, re.IGNORECASE)
    if not found and value.lower() not in ("", "off", "none"):
        raise ValueError("give anthropic, openai, ollama or llamacpp, a colon and a model, as in ollama:llama3.2")
    return f"{found[1].lower()}:{found[2]}" if found else ""


def _absolute(value: str) -> str:
    if not (path := Path(os.path.expanduser(value))).is_absolute():  # noqa: PTH111 - pathlib raises on an unknown user
        raise ValueError("give a full path, which starts with / or ~/")
    return str(path)


def _url_or_folder(value: str) -> str:
    is_folder = value.startswith(("/", "~")) or Path(value).is_absolute()
    return _absolute(value) if is_folder else _checked_url(value, ("https", "http"))


def _command(value: str) -> str:
    shlex.split(value)
    return value


def _listed(value: object) -> object:
    if not isinstance(value, str | int):
        return value
    return [part.strip() for part in re.split("[,;]", str(value)) if part.strip()]


WebUrl = Annotated[str, _url("https", "http")]
Several = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Paths = Annotated[tuple[Annotated[str, AfterValidator(_absolute)], ...], BeforeValidator(_listed)]
Secret = Annotated[str, Field(repr=False)]
HeaderSecret = Annotated[str, Field(repr=False, pattern=r"^[!-~]*$")]


class Settings(BaseModel):
    """Every setting of Recuerda's own, validated. docs/settings.md describes each."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)

    home: Path
    token: HeaderSecret = ""
    # People paste the webhook's URL.
    public_url: Annotated[WebUrl, AfterValidator(lambda url: url.removesuffix("/sms"))] = ""
    allowed_hosts: Several = ()
    timezone: Annotated[str, AfterValidator(_zone)] = ""
    recall_deadline_ms: int = Field(500, ge=10, le=60_000)
    replies_per_hour: int = Field(120, ge=1)
    alert_after_minutes: float = Field(15, ge=0, le=100_000)
    log_details: bool = False
    embedding_model: str = EMBEDDING_MODEL
    entailment_model: Several = Field(ENTAILMENT_MODELS, min_length=1)
    reranking_model: Several = RERANKING_MODELS

    database_url: Annotated[Secret, AfterValidator(_database_url)] = ""

    watch_folders: Paths = ()
    backups_kept: int = Field(7, ge=1)
    backup_folder: Annotated[str, AfterValidator(_absolute)] = ""
    backup_command: Annotated[str, AfterValidator(_command)] = ""
    backup_encryption: bool = True

    llm: Annotated[str, AfterValidator(_model)] = ""
    llm_base_url: WebUrl = ""
    llm_api_key: HeaderSecret = ""
    llm_timeout_seconds: float = Field(30, gt=0, le=600)
    llm_budget_characters: int = Field(12_000, ge=2_000)
    llm_context_tokens: int | None = Field(None, ge=4_096)

    owner_phone: Several = ()
    twilio_account_sid: str = ""
    twilio_auth_token: Secret = ""
    twilio_shared_key_secret: Secret = ""
    twilio_phone_number: str = ""
    twilio_whatsapp_number: str = ""
    sms_poll_seconds: float | None = Field(None, ge=0.2)
    twilio_base_url: WebUrl = "https://api.twilio.com"

    owner_email: Several = ()
    mail_authserv: str = ""
    mail_address: str = ""
    mail_user: str = ""
    mail_password: Secret = ""
    mail_oauth_token_url: WebUrl = ""
    mail_oauth_client_id: str = ""
    mail_oauth_client_secret: Secret = ""
    mail_oauth_refresh_token: Secret = ""
    mail_poll_seconds: float = Field(30, ge=0.2)
    imap_url: Annotated[str, _url("imaps", "imap")] = ""
    smtp_url: Annotated[str, _url("smtps", "smtp")] = ""

    supermemory_api_key: HeaderSecret = ""
    supermemory_base_url: WebUrl = ""
    supermemory_mcp_url: WebUrl = ""
    supermemory_transport: Literal["mcp", "rest"] = "mcp"
    supermemory_namespace: str = Field("recuerda", pattern=r"^[A-Za-z0-9_-]{1,30}$")

    qdrant_url: Annotated[str, AfterValidator(_url_or_folder)] = ""
    qdrant_api_key: HeaderSecret = ""
    qdrant_prefix: str = Field("recuerda", pattern=r"^[A-Za-z0-9_-]{1,60}$")

    _plugin_values: Mapping[str, object] = PrivateAttr()  # by field, which starts with the plugin's name

    _owners: "Settings | None" = PrivateAttr(None)

    def model_post_init(self, context: Mapping[str, object] | None, /) -> None:
        self._plugin_values = context or {}

    @property
    def zone(self) -> OwnerZone:
        return OwnerZone(self.home, self.timezone)

    @property
    def member(self) -> str:
        """The id of the member whose home this is."""
        return Home(self.home).member

    def of_member(self, member_id: str, *, phone: str = "", email: str = "") -> "Settings":
        """Derives a member's settings from the owner's. They name no folder, address or namespace of the owner's."""
        is_a_server = self.qdrant_url.startswith(("http://", "https://"))
        own = {
            "home": self.home / MEMBERS / member_id,
            "token": "",
            "timezone": "",
            "owner_phone": (phone,) if phone else (),
            "owner_email": (email,) if email else (),
            "watch_folders": (),
            "backup_folder": self.backup_folder and str(Path(self.backup_folder, backup_folder_name(member_id))),
            "supermemory_namespace": f"{self.supermemory_namespace[:19]}-{member_id}",
            "qdrant_prefix": f"{self.qdrant_prefix[:49]}-{member_id}",
            "qdrant_url": self.qdrant_url
            if is_a_server
            else self.qdrant_url and str(self.home / MEMBERS / member_id / "qdrant"),
        }
        settings = self.model_copy(update=own)
        settings._owners = self
        return settings

    @property
    def owners(self) -> "Settings":
        """The settings that a member's were derived from. For the owner, these themselves."""
        return self._owners or self

    def of_plugin(self, name: str, model: type[Model]) -> Model | None:
        """Returns a plugin's own settings, or None if none of them is given.

        The model's field `url` is NAME_url in config.toml, and RECUERDA_NAME_URL in the environment.
        """
        prefix = _prefix(name)
        given = {key: value for key, value in self._plugin_values.items() if _plugin_prefix(key) == prefix}
        if unknown := given.keys() - (fields := [prefix + field for field in model.model_fields]):
            names = ", ".join(map(environment_name, fields))
            raise SettingsError(f"{environment_name(min(unknown))} is not a setting. Those of {name} are {names}.")
        try:
            return model(**{key.removeprefix(prefix): value for key, value in given.items()}) if given else None
        except ValidationError as error:
            raise _invalid(error, prefix) from None


def environment_name(field: str) -> str:
    return field.upper() if field.startswith(_VENDOR_PREFIXES) else f"RECUERDA_{field.upper()}"


def field_of(key: str) -> str:
    """Returns the field for a key in config.toml, which may be in either case, with or without RECUERDA_."""
    return key.lower().removeprefix("recuerda_")


def load_settings(home: str | Path | None = None, environment: Mapping[str, str] = os.environ) -> Settings:
    folder = Home(home_path(home, environment))
    root = folder.owners_root
    owners = validated(_from_file(root / "config.toml") | from_environment(environment) | {"home": root})
    return owners if root == folder.root else owners.of_member(folder.member)


def from_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """Returns the settings in the environment, by field."""
    given = {field: value for key, value in environment.items() if key == environment_name(field := field_of(key))}
    return {field: value for field, value in given.items() if value and _is_setting(field)}


def validated(values: Mapping[str, object]) -> Settings:
    """Builds the settings from their values by field. An empty string stands for the default."""
    own = {field: value for field, value in values.items() if value != ""}
    of_plugins = {field: own.pop(field) for field in [*own] if _plugin_prefix(field)}
    try:
        return Settings.model_validate(own, context=of_plugins)
    except ValidationError as error:
        raise _invalid(error) from None


def mistyped_in(environment: Mapping[str, str]) -> list[str]:
    """Returns warnings about variables that look like misspelt settings. They may be another program's."""
    names = {field: environment_name(field) for field in Settings.model_fields}
    found = []
    for key in sorted(environment.keys() - names.values() - {*map(environment_name, from_environment(environment))}):
        if key.upper().startswith("RECUERDA_"):
            meant = [names[field] for field in _nearest(key)]
        else:
            meant = difflib.get_close_matches(key.upper(), names.values(), n=1, cutoff=0.8)
        if meant and not environment.get(meant[0]):
            found.append(f"{key} is not a setting, so it is ignored. Did you mean {meant[0]}?")
    return found


def read_config(path: Path) -> str:
    """Returns the file's text, which is valid TOML, or an empty string if there is no file."""
    try:
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))
        tomllib.loads(text)
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except (OSError, ValueError) as error:
        raise SettingsError(f'{path} cannot be read: {error}. It is UTF-8, with lines like name = "value".') from None
    return text


def _from_file(path: Path) -> dict[str, Any]:
    table = tomllib.loads(read_config(path))
    for key, value in table.items():
        if _is_setting(field_of(key)):
            continue
        if isinstance(value, dict):
            nearest = _nearest(f"{key}_{next(iter(value), '')}")
            example = f", such as {nearest[0]}" if nearest else ""
            raise SettingsError(f"{path} has a section, [{key}]. Remove it, and write each name in full{example}.")
        advice = "docs/settings.md lists the settings. If it is a plugin's, install the plugin or remove the line."
        advice = f"Did you mean {nearest[0]}?" if (nearest := _nearest(key)) else advice
        raise SettingsError(f"{path} has an unknown setting, {key}. {advice}")
    return {field_of(key): value for key, value in table.items()}


def _is_setting(field: str) -> bool:
    return field in Settings.model_fields or bool(_plugin_prefix(field))


def _plugin_prefix(field: str) -> str:
    """Returns the prefix of the installed plugin that the field belongs to, or an empty string."""
    if field in Settings.model_fields:
        return ""
    prefixes = (_prefix(each.name) for kind in get_args(Kind) for each in entry_points(kind) if not is_built_in(each))
    return max(filter(field.startswith, prefixes), key=len, default="")


def _prefix(plugin: str) -> str:
    return re.sub(r"\W", "_", plugin.lower()) + "_"


def _invalid(error: ValidationError, prefix: str = "") -> SettingsError:
    problem = error.errors()[0]
    name = environment_name(f"{prefix}{next(iter(problem['loc']), '*')}")
    reason = "it is required" if problem["type"] == "missing" else problem["msg"].removeprefix("Value error, ")
    return SettingsError(f"{name} is not valid: {reason}. Correct it in config.toml or the environment.")


def _nearest(key: str) -> list[str]:
    return difflib.get_close_matches(field_of(key), Settings.model_fields, n=1)
