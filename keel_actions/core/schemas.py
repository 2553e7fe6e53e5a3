"""Users' JSON Schemas: never fetched from anywhere, and with patterns that run in linear time."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator

from keel_actions.core.text import shortened

if TYPE_CHECKING:
    from jsonschema_rs import Validator


def _refuse_to_fetch(uri: str) -> Any:
    raise ValueError(f"{uri} is outside the schema; put it under $defs")


def validator_for(schema: dict[str, Any]) -> "Validator":
    import jsonschema_rs

    return jsonschema_rs.validator_for(
        schema, retriever=_refuse_to_fetch, pattern_options=jsonschema_rs.RegexOptions()
    )


def _well_formed(schema: dict[str, Any]) -> dict[str, Any]:
    import jsonschema_rs

    try:
        validator_for(schema)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise ValueError(f"not a valid JSON Schema: {shortened(str(error).splitlines()[0])}") from error
    return schema


JsonSchema = Annotated[dict[str, Any], AfterValidator(_well_formed)]
