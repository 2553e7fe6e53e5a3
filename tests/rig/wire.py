"""AWS requests and replies, read and written by botocore's own service models."""

import base64
import json
import re
from datetime import datetime
from functools import cache
from urllib.parse import parse_qsl, unquote
from xml.sax.saxutils import escape

import botocore.session
from botocore.validate import ParamValidator

from tests.rig.server import Response

_SHARED_SIGNING_NAMES = {
    "bedrock": ("bedrock-runtime", "bedrock"),
    "bedrock-agentcore": ("bedrock-agentcore-control", "bedrock-agentcore"),
}


class AwsError(Exception):
    def __init__(self, code, message="", status=400):
        super().__init__(message or code)
        self.code, self.status = code, status


@cache
def model(service):
    return botocore.session.get_session().get_service_model(service)


def _protocol(operation):
    return operation.service_model.resolved_protocol


def _located(shape, location):
    members = shape.members.items() if shape else ()
    return {name: member for name, member in members if member.serialization.get("location") == location}


def _wire_name(name, member):
    return member.serialization.get("name", name)


@cache
def _routes(service):
    """Each REST operation with its path and the query keys that mark it, the most specific first."""
    routes = []
    for operation in map(model(service).operation_model, model(service).operation_names):
        path, _, fixed = operation.http["requestUri"].partition("?")
        pattern = re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", re.sub(r"{(\w+)\+}", r"(?P<\1>.+)", path))
        shape = operation.input_shape
        marks = {key for key, _ in parse_qsl(fixed, keep_blank_values=True)} | {
            _wire_name(name, member)
            for location in ("querystring", "header")
            for name, member in _located(shape, location).items()
            if name in shape.required_members
        }
        routes.append((operation, re.compile(pattern), marks))
    return sorted(routes, key=lambda route: (-len(route[2]), route[0].deprecated))


def _route(request, services):
    present = {*request.query, *(name.lower() for name in request.headers)}
    for service in services:
        for operation, pattern, marks in _routes(service):
            fits = operation.http["method"] == request.method and marks <= present
            if fits and (found := pattern.fullmatch(request.path)):
                return operation, {name: unquote(value) for name, value in found.groupdict().items()}
    raise AwsError("UnknownOperationException", f"{request.method} {request.path}", 404)


def _scalar(shape, text):
    convert = {"integer": int, "long": int, "boolean": lambda word: word == "true"}
    return convert.get(shape.type_name, str)(text)


def _from_query(shape, fields, prefix):
    if not any(key == prefix or key.startswith(f"{prefix}.") for key in fields):
        return None
    if shape.type_name == "structure":
        values = {name: _from_query(part, fields, f"{prefix}.{name}") for name, part in shape.members.items()}
        return {name: value for name, value in values.items() if value is not None}
    if shape.type_name == "list":
        items = []
        while (item := _from_query(shape.member, fields, f"{prefix}.member.{len(items) + 1}")) is not None:
            items.append(item)
        return items
    return _scalar(shape, fields[prefix])


def _rest_params(operation, request, labels):
    shape = operation.input_shape
    params = {}
    for location, values in (("uri", labels), ("querystring", request.query), ("header", request.headers)):
        for name, member in _located(shape, location).items():
            if _wire_name(name, member) in values:
                params[name] = _scalar(member, values[_wire_name(name, member)])
    if _protocol(operation) == "rest-json" and request.body:
        payload = shape.serialization.get("payload")
        params.update({payload: request.body} if payload else json.loads(request.body))
    return params


def decode(request, signing_name):
    """The operation that a request names, and its parameters. S3's bodies are left to moto."""
    services = _SHARED_SIGNING_NAMES.get(signing_name, (signing_name,))
    first = model(services[0])
    if first.resolved_protocol == "json":
        return first.operation_model(request.headers["X-Amz-Target"].split(".")[-1]), json.loads(request.body)
    if first.resolved_protocol == "query":
        fields = {f".{key}": value for key, value in parse_qsl(request.body.decode(), keep_blank_values=True)}
        operation = first.operation_model(fields[".Action"])
        return operation, _from_query(operation.input_shape, fields, "")
    operation, labels = _route(request, services)
    return operation, _rest_params(operation, request, labels)


def _breaches(shape, value, where):
    """The constraints that botocore leaves to the service: enums, patterns and upper limits."""
    rules = shape.metadata
    if shape.type_name == "structure" and not shape.is_document_type:
        for name, item in value.items():
            yield from _breaches(shape.members[name], item, f"{where}.{name}")
    elif shape.type_name == "list":
        for item in value:
            yield from _breaches(shape.member, item, where)
    elif shape.type_name == "map":
        for key, item in value.items():
            yield from _breaches(shape.key, key, where)
            yield from _breaches(shape.value, item, f"{where}.{key}")
    if "enum" in rules and value not in rules["enum"]:
        yield f"{where} is not one of {rules['enum']}"
    if "max" in rules and (value if isinstance(value, int | float) else len(value)) > rules["max"]:
        yield f"{where} is over {rules['max']}"
    # Python's re cannot read Unicode classes such as \p{L}.
    if "\\p{" not in (pattern := rules.get("pattern", "\\p{")) and not re.fullmatch(pattern, value):
        yield f"{where} does not match {pattern}"


def complaints(shape, value):
    if shape is None:
        return ""
    report = ParamValidator().validate(value, shape)
    return report.generate_report() or "; ".join(_breaches(shape, value, shape.name))


def _plain(value):
    return value.timestamp() if isinstance(value, datetime) else base64.b64encode(value).decode()


def _xml(value):
    match value:
        case dict():
            return "".join(f"<{name}>{_xml(item)}</{name}>" for name, item in value.items())
        case list():
            return "".join(_xml({"member": item}) for item in value)
        case datetime():
            return value.isoformat()
        case bool():
            return str(value).lower()
    return escape(str(value))


def encode(operation, result):
    shape = operation.output_shape
    assert not (wrong := complaints(shape, result)), f"{operation.name} breaks its model: {wrong}"
    if _protocol(operation) == "query":
        wrapped = {f"{operation.name}Response": {f"{operation.name}Result": result}}
        return Response(200, _xml(wrapped).encode())
    rest = dict(result)
    headers = {
        _wire_name(name, member): rest.pop(name)
        for name, member in _located(shape, "header").items()
        if name in rest
    }
    payload = shape.serialization.get("payload") if shape else None
    body = rest[payload] if payload else json.dumps(rest, default=_plain).encode()
    body = body.encode() if isinstance(body, str) else body
    status = operation.http.get("responseCode", 200)
    return Response(status, b"" if status == 204 else body, headers)


def encode_error(operation, error):
    details = {"Error": {"Code": error.code, "Message": str(error)}}
    match operation and _protocol(operation):
        case "query":
            return Response(error.status, _xml({"ErrorResponse": details}).encode())
        case "rest-xml":
            return Response(error.status, _xml(details).encode())
    body = json.dumps({"__type": error.code, "message": str(error)}).encode()
    return Response(error.status, body, {"X-Amzn-ErrorType": error.code})
