"""Files as models, with every complaint tied to a line and a fix."""

from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from keel_actions.core.codes import FILE_INVALID
from keel_actions.core.findings import KeelError
from keel_actions.core.parsing import Location, locator, parse_json, parse_yaml
from keel_actions.core.text import listed, nearest, shown

M = TypeVar("M", bound=BaseModel)

_MAX_COMPLAINTS = 25


def dotted(location: Location) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _known_keys(model: type[BaseModel], location: Location) -> list[str]:
    for part in location:
        if field := model.model_fields.get(str(part)):
            model = next(_models_in(field.annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _explain(model: type[BaseModel], problem: ErrorDetails) -> tuple[str, str]:
    location = [part for part in problem["loc"] if not str(part).startswith("[")]
    where = dotted(location) or "The file"
    match problem["type"]:
        case "extra_forbidden":
            known = _known_keys(model, location[:-1])
            return (
                f"{where} is not a known key. The nearest is {nearest(str(location[-1]), known)}.",
                f"Rename it or remove it. Known here: {listed(known, limit=30)}.",
            )
        case "missing":
            return f"{where} is missing.", f"Add {location[-1]}."
        case "model_type" | "dict_type":
            found = "empty" if problem["input"] is None else shown(problem["input"])
            return f"{where} must hold keys and values, and it is {found}.", "Write it as `key: value` lines."
        case "value_error":
            return f"{where}: {problem['ctx']['error']}.", "Correct it as the message says."
        case _:
            return f"{where} cannot be {shown(problem['input'])}.", f"{problem['msg']}."


def validated(model: type[M], value: Any, path: str, data: bytes) -> M:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        locate = locator(data)
        findings = (
            FILE_INVALID.finding(*_explain(model, problem), path=path, line=locate(problem["loc"]))
            for problem in error.errors(include_url=False)[:_MAX_COMPLAINTS]
        )
        raise KeelError(*findings) from error


def load_yaml(model: type[M], path: str, data: bytes, *, mentions: int = 0) -> M:
    """A file with nothing but comments is an empty mapping."""
    value = parse_yaml(path, data, mentions=mentions)
    return validated(model, {} if value is None else value, path, data)


def load_json(model: type[M], path: str, data: bytes) -> M:
    return validated(model, parse_json(path, data), path, data)
