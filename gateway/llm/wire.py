"""The form of what a language model is shown, and of what it answers."""

import json
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError


class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @classmethod
    def read(cls, written: str) -> Self | None:
        try:
            return cls.model_validate_json(written.removeprefix("```json").strip("`"))
        except ValidationError:
            return None


def as_data(value: object) -> str:
    """With no "<" in it, nothing that anyone wrote can close a block or open another."""
    return json.dumps(value, ensure_ascii=False).replace("<", "\\u003c")


def render(blocks: dict[str, list[str]]) -> str:
    return "\n".join(line for name, lines in blocks.items() if lines for line in (f"<{name}>", *lines, f"</{name}>"))
