"""Tells which read a request is, and whether the manifest declares it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from pydantic import Field

from keel_actions.agent.manifest import Reach
from keel_actions.core.model import Model
from keel_actions.core.text import shown
from keel_actions.harness.rules import json_in

_SCOPE = re.compile(r"Credential=[^/]+/\d+/([a-z0-9-]+)/([\w-]+)/")
_DYNAMODB_READS = ("BatchGetItem", "DescribeTable", "GetItem", "Query", "Scan")
# Any other parameter makes the request another operation, as ?acl and ?policy do.
_OBJECT_PARAMETERS = {"partNumber"}
_LIST_PARAMETERS = {
    *("continuation-token", "delimiter", "encoding-type", "list-type"),
    *("marker", "max-keys", "prefix", "start-after"),
}
_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class HttpRequest:
    method: str
    url: str
    headers: Mapping[str, str]
    body: bytes

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers.items() if key.lower() == name), "")

    def argument(self, name: str) -> str:
        """Of a call to one of AWS's JSON services."""
        given = json_in(self.body.decode(errors="replace"))
        return str(given.get(name, "")) if isinstance(given, dict) else ""

    @property
    def scope(self) -> tuple[str, str]:
        """The region and service that it is signed for, if it is."""
        signed = _SCOPE.search(self.header("authorization"))
        return (signed[1], signed[2]) if signed else ("", "")


class HttpResponse(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class Read(Model):
    service: Literal["dynamodb", "s3", "http", "secretsmanager"]
    operation: str = Field(description="DynamoDB's operation, GetSecretValue, or GET or HEAD.")
    resource: str = Field(description="A table, BUCKET/KEY, a URL without its query, or a secret's name.")
    parameters: dict[str, Any] = Field({}, description="DynamoDB's other parameters, or the query.")

    def __str__(self) -> str:
        given = f" {shown(self.parameters, 400)}" if self.parameters else ""
        return f"{self.service} {self.operation} {self.resource}{given}"


def origin_of(url: SplitResult) -> tuple[str, str | None, int | None]:
    return url.scheme, url.hostname, url.port or _DEFAULT_PORTS.get(url.scheme)


def declared_read(request: HttpRequest, reach: Reach) -> Read | None:
    try:
        match request.scope[1]:
            case "dynamodb":
                return _dynamodb(request, reach)
            case "s3":
                return _s3(request, reach)
        return _http(request, reach)
    except ValueError:
        return None


def _dynamodb(request: HttpRequest, reach: Reach) -> Read | None:
    operation = request.header("x-amz-target").rpartition(".")[2]
    given = json_in(request.body.decode())
    if request.method != "POST" or operation not in _DYNAMODB_READS or not isinstance(given, dict):
        return None
    batch = given.get("RequestItems") if operation == "BatchGetItem" else None
    tables = sorted(batch) if isinstance(batch, dict) else [given.pop("TableName", None)]
    if not tables or not all(table in reach.dynamodb for table in tables):
        return None
    return Read(service="dynamodb", operation=operation, resource=",".join(tables), parameters=given)


def _s3(request: HttpRequest, reach: Reach) -> Read | None:
    url = urlsplit(request.url)
    path, query = _plain_path(url).removeprefix("/"), _query(url)
    bucket, _, key = path.partition("/")
    reached = f"{bucket}/{key or query.get('prefix', '')}"
    if not query.keys() <= (_OBJECT_PARAMETERS if key else _LIST_PARAMETERS):
        return None
    if not any(reached.startswith(each if "/" in each else f"{each}/") for each in reach.s3):
        return None
    return _fetch(request, "s3", path, query)


def _http(request: HttpRequest, reach: Reach) -> Read | None:
    url = urlsplit(request.url)
    path = _plain_path(url)
    for base in map(urlsplit, reach.http):
        if origin_of(url) == origin_of(base) and f"{path}/".startswith(f"{base.path.rstrip('/')}/"):
            return _fetch(request, "http", f"{base.scheme}://{base.netloc}{path}", _query(url))
    return None


def _fetch(
    request: HttpRequest, service: Literal["s3", "http"], resource: str, query: dict[str, Any]
) -> Read | None:
    if request.method not in ("GET", "HEAD") or request.body:
        return None
    ranged = {"Range": request.header("range")} if request.header("range") else {}
    return Read(service=service, operation=request.method, resource=resource, parameters=query | ranged)


def _plain_path(url: SplitResult) -> str:
    path = unquote(url.path)
    if ".." in re.split(r"[/\\;]", path) or "@" in url.netloc:
        raise ValueError("a server may take this for another place")
    return path


def _query(url: SplitResult) -> dict[str, Any]:
    grouped: dict[str, list[str]] = {}
    for name, value in parse_qsl(url.query, keep_blank_values=True):
        grouped.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in grouped.items()}
