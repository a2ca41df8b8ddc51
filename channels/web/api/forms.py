"""Reads a request's query or JSON body into a checked form."""

from typing import TypeVar

from flask import request
from pydantic import BaseModel, ValidationError

from gateway.errors import InvalidInputError

Form = TypeVar("Form", bound=BaseModel)


class InSpace(BaseModel):
    space: str | None = None


def read(form: type[Form]) -> Form:
    try:
        if request.method in ("GET", "HEAD"):
            return form.model_validate({name: value for name, value in request.args.items() if value or name == "q"})
        return form.model_validate_json(request.get_data().removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        problem = error.errors()[0]
        place = (
            f"`{'.'.join(map(str, problem['loc']))}`" if problem["loc"] else "The body must be a JSON object in UTF-8"
        )
        raise InvalidInputError(f"{place}: {problem['msg']}. See docs/api.md.") from None
