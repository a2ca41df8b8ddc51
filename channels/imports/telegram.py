"""Reads Telegram Desktop's result.json, for one chat or the whole account. It can be huge, so it is streamed."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from types import SimpleNamespace
from typing import IO

import ijson

from channels.imports.json_records import Json, first_of, moment
from gateway.base.errors import InvalidInputError
from gateway.base.importing import (
    Entry,
    ImportContext,
    ImportFile,
    Skipped,
    said_by,
)

CHANNEL = "telegram"
LONGEST_PATH = 500  # characters in the dotted path of keys to a value

_FIRST_KEY = re.compile(r'\{\s*"(?:about|personal_information|(?:left_)?chats|name|type|id|messages)"')
_HALLMARK = re.compile(
    r'"(?:date_unixtime|from_id|personal_information|left_chats)"\s*:|"about"\s*:\s*"[^"]*Telegram'
    r'|"type"\s*:\s*"(?:(?:personal|bot)_chat|saved_messages|(?:private|public)_(?:group|supergroup|channel))"'
)
_CHATS = ("", "chats.list.item", "left_chats.list.item")
_MESSAGES = {f"{each}.messages.item".lstrip(".") for each in _CHATS}
_CHAT_FIELDS = {f"{each}.{name}".lstrip("."): name for each in _CHATS for name in ("name", "type", "id")}


@dataclass
class _Chat:
    fields: Json = field(default_factory=dict)
    senders: Counter[tuple[str, str]] = field(default_factory=Counter)  # by id and name

    def own_ids(self) -> set[str] | None:
        """Returns the owner's sender ids, or None if unknown. A one-to-one chat has the other person's id and name."""
        if self.fields.get("type") == "saved_messages":
            return {key for key, _ in self.senders}
        if self.fields.get("type") not in ("personal_chat", "bot_chat"):
            return None
        others = {key for key, _ in self.senders if key != first_of(self.fields, "id")}
        if len(others) == len({key for key, _ in self.senders}):  # older exports number chats and people differently
            others = {key for key, name in self.senders if name != self.fields.get("name")}
        return others if len(others) <= 1 else None


class TelegramExport:
    """The format of result.json. It is read twice: first to find the owner, then for the messages."""

    suffixes = (".json",)

    def recognises(self, file: ImportFile) -> bool:
        is_lines = file.suffix in (".jsonl", ".ndjson")
        return not is_lines and bool(_FIRST_KEY.match(file.head) and _HALLMARK.search(file.head))

    def read(self, file: ImportFile, context: ImportContext) -> Iterator[Entry]:
        chats, account = list[_Chat](), Json()
        with suppress(ijson.JSONError):  # reported below, after what can be read
            for place, record in _records(file.text(), chats, account):
                if record.get("type") != "service" and "forwarded_from" not in record:
                    chats[place].senders[_sender(record)] += 1
        own_ids, at, titled = _own_ids(chats, account, file, context), file.changed_at, -1
        try:
            for number, (place, record) in enumerate(_records(file.text(), [], {}), 1):
                words = _text_of(record.get("text") or record.get("text_entities"))
                if record.get("type") == "service" or not words:
                    continue
                is_forwarded, chat = "forwarded_from" in record, chats[place].fields
                key, name = _sender(record, "forwarded_from" if is_forwarded else "from")
                is_owner = bool(key) and key in own_ids and "via_bot" not in record
                at, thread = (
                    _written_at(record, context.settings.zone, at),
                    first_of(chat, "id", "name") or file.name.parent.name,
                )
                own_id = f"{thread}-{first_of(record, 'id') or number}"
                message = said_by(name, is_owner, CHANNEL, thread, own_id, words, at)
                yield replace(message, subject=first_of(chat, "name") if place != titled else "")
                titled = place
        except ijson.JSONError:
            yield Skipped("the end", "it is cut short or is not valid JSON, so some of it is missing")


def _own_ids(chats: list[_Chat], account: Json, file: ImportFile, context: ImportContext) -> set[str]:
    senders = Counter[tuple[str, str]]()
    for chat in chats:
        senders.update({each: count for each, count in chat.senders.items() if not each[0].startswith("channel")})
    shown = [ids for chat in chats if (ids := chat.own_ids()) is not None]
    votes = Counter(key for ids in shown for key in ids)
    evident = {first_of(account, "user_id")} if account else {key for key, _ in votes.most_common(1)}
    namesakes = Counter(name for _, name in senders)
    labels = {(key, name): name if name and namesakes[name] == 1 else f"{name} {key}".strip() for key, name in senders}
    is_evident = account or votes or (chats and len(shown) == len(chats))
    names = {label for (key, _), label in labels.items() if key in evident} if is_evident else None
    speakers = Counter({labels[each]: count for each, count in senders.items()})
    chosen = context.find_owner(speakers, file, CHANNEL, names)
    return {key for (key, _), label in labels.items() if label in chosen}


def _records(text: IO[str], chats: list[_Chat], account: Json) -> Iterator[tuple[int, Json]]:
    """Yields each message with its chat's index in `chats`. Fills in `chats` and `account` as it reads."""
    encoded, builder = SimpleNamespace(read=lambda size: text.read(size).encode()), None
    for path, event, value in ijson.parse(encoded, buf_size=4096, use_float=True):
        if len(path) > LONGEST_PATH:
            raise InvalidInputError("It is nested too deeply to be a Telegram export. Export it again.")
        if event == "start_map" and path in _MESSAGES:
            builder = ijson.ObjectBuilder()
        if builder:
            builder.event(event, value)
            if event == "end_map" and path in _MESSAGES:
                yield len(chats) - 1, builder.value
                builder = None
        elif event == "start_map" and path in _CHATS:
            chats.append(_Chat())
        elif path in _CHAT_FIELDS and chats:
            chats[-1].fields[_CHAT_FIELDS[path]] = value
        elif path == "personal_information.user_id":
            account["user_id"] = value


def _sender(record: Json, label: str = "from") -> tuple[str, str]:
    """Returns the sender's id and name. A deleted account has no name, and a forwarded message may have no id."""
    name = first_of(record, label)
    return first_of(record, f"{label}_id").removeprefix("user") or (name if label == "from" else ""), name


def _text_of(parts: object) -> str:
    """Joins Telegram's strings and entities. Quotations and code get Markdown marks, as not the sender's own words."""
    pieces = []
    for part in parts if isinstance(parts, list) else [parts]:
        kind, words = (part.get("type"), part.get("text")) if isinstance(part, dict) else ("plain", part)
        if isinstance(words, str):
            quoted = "\n> " + words.replace("\n", "\n> ") + "\n"
            pieces.append(quoted if kind == "blockquote" else f"\n```\n{words}\n```\n" if kind == "pre" else words)
    return "".join(pieces).strip()


def _written_at(record: Json, zone: tzinfo, otherwise: datetime) -> datetime:
    """Older exports have only `date`, which is in the exporting computer's zone."""
    with suppress(ValueError):
        return moment(int(first_of(record, "date_unixtime")), otherwise)
    return moment(record.get("date"), otherwise, zone)
