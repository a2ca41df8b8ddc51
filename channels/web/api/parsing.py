"""Turns a request's query string or JSON body into a view's arguments, and the view's result into JSON."""

from collections.abc import Callable
from functools import cache, wraps
from inspect import signature
from typing import Annotated, Any, TypeVar

from flask import Blueprint, Response, jsonify, request
from pydantic import BaseModel, Field, ValidationError, create_model
from werkzeug.exceptions import RequestEntityTooLarge

from gateway.base.errors import InvalidInputError, TooLongError
from gateway.base.translator import LANGUAGES

MOST_VALUES = 1_000_000  # a parsed value takes many times its size in memory

Language = Annotated[str, Field(pattern=f"^({'|'.join(LANGUAGES)})$")]
Form = TypeVar("Form", bound=BaseModel)
View = TypeVar("View", bound=Callable[..., Any])


class JsonBlueprint(Blueprint):
    """A blueprint whose views are plain typed functions."""

    def view(self, method: str, rule: str) -> Callable[[View], View]:
        """Registers a view. Its keyword-only arguments are the request's fields, validated by their annotations.

        It returns a `Response`, or anything that `channels.to_json` can encode.
        """

        def decorate(view: View) -> View:
            get_form = cache(lambda: _form_of(view))  # on first use, since a command calls only one view

            @wraps(view)
            def respond(**from_path: str) -> Response:
                form = get_form()
                result = view(**from_path, **dict(read(form)) if form else {})
                return result if isinstance(result, Response) else jsonify(result)

            self.add_url_rule(rule, view_func=respond, methods=[method])
            return view

        return decorate


def read_body() -> bytes:
    body = request.get_data()
    if request.content_length is None and len(body) == request.max_content_length:  # a chunked body cut at the limit
        raise RequestEntityTooLarge
    return body


def read(form: type[Form]) -> Form:
    """Validates the query string of a GET request, or the JSON body of any other."""
    try:
        if request.method in ("GET", "HEAD"):
            return form.model_validate({name: value for name, value in request.args.items() if value or name == "q"})
        body = read_body().removeprefix(b"\xef\xbb\xbf")
        if sum(map(body.count, (b",", b"[", b"{"))) > MOST_VALUES:
            raise TooLongError(f"A request may hold at most {MOST_VALUES:,} values. Send less at a time.")
        return form.model_validate_json(body)
    except ValidationError as error:
        problem = error.errors()[0]
        place = (
            f"`{'.'.join(map(str, problem['loc']))}`" if problem["loc"] else "The body must be a JSON object in UTF-8"
        )
        raise InvalidInputError(f"{place}: {problem['msg']}. See docs/api.md.") from None


def _form_of(view: Callable[..., Any]) -> type[BaseModel] | None:
    """Builds a model with a field for each of the view's keyword-only arguments."""
    fields: dict[str, Any] = {
        name: (each.annotation, ... if each.default is each.empty else each.default)
        for name, each in signature(view).parameters.items()
        if each.kind is each.KEYWORD_ONLY
    }
    return create_model(view.__name__, **fields) if fields else None
