"""Runs beside Checkov, in a process of its own: questions on standard input, answers on standard output.

It imports nothing of Keel's, whose packages are not on that process's path.
"""

import base64
import gc
import ipaddress
import json
import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

_DOCUMENTS = ("PolicyDocument", "AssumeRolePolicyDocument", "Policy")
_PRIVATE = [ipaddress.ip_network(block) for block in ("10.0.0.0/8", "fc00::/7")]
_NARROWING_TEST = r"(ForAnyValue:)?((String|Arn)(Equals(IgnoreCase)?|Like)|IpAddress)"
_NARROWING_KEY = (
    r"aws:(Principal(Account|Arn|OrgID|OrgPaths)|Source(Account|Arn|Ip|OrgID|OrgPaths|Owner|Vpce?)|userid)"
    r"|s3:DataAccessPoint(Account|Arn)|.*:(sub|repository(_owner)?(_id)?)|cognito-identity.*:aud"
)
_ANYTHING = r"(repo:|o-|vpce?-)?[*?/:]*|arn:[^:]*:[^:]*:[^:]*:\*(:.*)?|arn:(aws:)?\*"
_SECRET_NAME = r"pwd|.*(password|passwd|_pwd|_pass|secret|token|(api|access|secret|private)[_-]?key)"
_SET_AT_DEPLOYMENT = r".*(\$\{|\{\{resolve:).*|<[\w.:]+>|"
# Where a secret is kept, or a setting about one.
_NO_SECRET = r"arn:.*|(/[\w.-]+){2,}|true|false|[0-9]{1,5}"
_SECRET_TEXT = re.compile(
    r"""
    \b(AKIA|ASIA)[A-Z0-9]{16}\b
    | -----BEGIN[A-Z\ ]{1,20}PRIVATE\ KEY
    | \b(gh[pousr]_|github_pat_|xox[abp]-)[\w-]{20}
    | ://[^\s:/@]{1,99}:(?![$<{])[^\s/@]{1,99}@
    | (?i:password|passwd|secret|secret_access_key|api_?key|token)
      ( ["']?\ ?=\ ?["'](?![$<{/]|arn:)[^\s"']{6,200}["'] | =(?![$<{/])[\w+/!@\#%^&*=-]{6,200}(\s|;|$) )
    """,
    re.VERBOSE,
)
# Their __init__ files load all of Terraform's checks and the vendor's online features.
_UNUSED = ("checkov.terraform", "checkov.common.bridgecrew.integration_features")


def each(value: Any) -> list[Any]:
    """One value, many or none, as a flat list."""
    if isinstance(value, list):
        return [leaf for item in value for leaf in each(item)]
    return [] if value is None else [value]


def matches(values: Any, pattern: str) -> bool:
    return any(re.fullmatch(pattern, str(value), re.IGNORECASE | re.DOTALL) for value in each(values))


def world(blocks: Any) -> bool:
    """Whether an address range is a large part of the internet: 0.0.0.0/1 twice is everyone too."""
    for block in each(blocks):
        if block == "*":
            return True
        # A resource's own range, such as <Vpc.CidrBlock>, is private; one made from its address may not be.
        if not matches(block, r"<[\w.]+>(/(2[4-9]|3[0-2]))?"):
            network = ipaddress.ip_network(block, strict=False)
            if network.prefixlen < (8 if network.version == 4 else 16) and network not in _PRIVATE:
                return True
    return False


def statements(properties: dict[str, Any]) -> list[dict[str, Any]]:
    holders = [properties, *each(properties.get("Policies"))]
    documents = [holder[key] for holder in holders for key in _DOCUMENTS if key in holder]
    return [statement for document in documents for statement in each(document["Statement"])]


def allows(properties: dict[str, Any]) -> list[dict[str, Any]]:
    return [statement for statement in statements(properties) if statement.get("Effect") != "Deny"]


def narrowed(statement: dict[str, Any]) -> bool:
    """Whether a condition limits who the caller is. One on TLS or the time of day does not."""
    return any(
        matches(key, _NARROWING_KEY)
        and not (
            world(values)
            if test == "IpAddress"
            else matches(test, ".*Like|Arn.*") and matches(values, _ANYTHING)
        )
        for test, keys in statement.get("Condition", {}).items()
        if matches(test, _NARROWING_TEST)
        for key, values in keys.items()
    )


def public(statement: dict[str, Any]) -> bool:
    principal = statement.get("Principal")
    names = list(principal.values()) if isinstance(principal, dict) else principal
    return ("NotPrincipal" in statement or matches(names, _ANYTHING)) and not narrowed(statement)


def literal(values: Any) -> bool:
    return any(not matches(value, _SET_AT_DEPLOYMENT) for value in each(values))


def has_secret(value: Any, name: Any = None) -> bool:
    """Whether any part is a credential, by its look or by the name that it is kept under."""
    if isinstance(value, dict):
        return any(
            has_secret(held, value.get("Name", key) if key == "Value" else key) for key, held in value.items()
        )
    if isinstance(value, list):
        return any(has_secret(held, name) for held in value)
    if matches(name, _SECRET_NAME) and literal(value) and not matches(value, _NO_SECRET):
        return True
    if name == "UserData":
        with suppress(ValueError):
            value = base64.b64decode("".join(str(value).split()), validate=True).decode()
    return bool(_SECRET_TEXT.search(str(value)))


@cache
def _expressions() -> Callable[[str], Callable[[Any], Any]]:
    import jmespath

    def method(function: Callable[..., Any]) -> Any:
        required = function.__code__.co_argcount - len(function.__defaults__ or ())
        anything: list[Any] = [{"types": []}] * required
        return jmespath.functions.signature(*anything)(lambda _, *arguments: function(*arguments))

    offered = (each, matches, world, statements, allows, narrowed, public, literal, has_secret)
    methods = {f"_func_{function.__name__}": method(function) for function in offered}
    methods["_func_distinct"] = method(lambda values: list(dict.fromkeys(values)))
    options = jmespath.Options(custom_functions=type("Keel", (jmespath.functions.Functions,), methods)())

    def compiled(text: str) -> Callable[[Any], Any]:
        expression = jmespath.compile(text)
        return lambda properties: expression.search(properties, options)

    return compiled


def _known_as(kind: str) -> str:
    """Checkov does not know the newer types for an inline policy."""
    return re.sub(r"^AWS::IAM::(Role|User|Group)Policy$", "AWS::IAM::Policy", kind)


def _judge_for(item: dict[str, Any]) -> Callable[[str, dict[str, Any]], str]:
    from checkov.cloudformation.checks.resource.base_resource_check import BaseResourceCheck
    from checkov.cloudformation.checks.resource.registry import cfn_registry
    from checkov.common.models.enums import CheckCategories, CheckResult

    compiled = _expressions()
    exempt = compiled(item["unless"] or "`false`")
    fails = compiled(item["fails_when"] or "`false`")

    class CustomPolicy(BaseResourceCheck):  # type: ignore[misc]
        def scan_resource_conf(self, conf: dict[str, Any]) -> Any:
            return CheckResult.FAILED if fails(conf["Properties"]) else CheckResult.PASSED

    CustomPolicy(item["id"], item["id"], [CheckCategories.GENERAL_SECURITY], [*map(_known_as, item["types"])])
    wanted = {item["id"], *item["checkov"]}
    checks = {
        kind: [c for c in cfn_registry.checks[_known_as(kind)] if c.id in wanted] for kind in item["types"]
    }
    if missing := wanted - {check.id for found in checks.values() for check in found}:
        raise LookupError(f"Checkov has no {', '.join(sorted(missing))} for its types")
    if bare := [
        kind
        for kind, found in checks.items()
        if {c.id for c in found} == {item["id"]} and not item["fails_when"]
    ]:
        raise LookupError(f"none of its checks applies to {', '.join(bare)}")

    def result(check: Any, kind: str, properties: dict[str, Any]) -> str:
        # Checkov's IAM checks remember a policy by its name, and would judge a namesake by it.
        getattr(check, "policy_document_cache", {}).clear()
        try:
            return str(check.scan_entity_conf({"Type": kind, "Properties": properties}, kind).name)
        except Exception:
            return "CRASHED"

    def judge(kind: str, properties: dict[str, Any]) -> str:
        try:
            if exempt(properties):
                return "PASSED"
        except Exception:
            return "CRASHED"
        results = {result(check, _known_as(kind), properties) for check in checks[kind]}
        return "FAILED" if "FAILED" in results else min(results - {"PASSED"}, default="PASSED")

    return judge


def answer(job: dict[str, Any]) -> dict[str, Any]:
    judges = {}
    for item in job["items"]:
        try:
            judges[item["id"]] = _judge_for(item)
        except (LookupError, ValueError) as error:
            return {"broken": f"{item['id']} cannot run: {error}"}
    return {"answers": [judges[name](kind, properties) for name, kind, properties in job["questions"]]}


def stay_offline(event: str, _: tuple[Any, ...]) -> None:
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        raise PermissionError("Checkov runs offline")


if __name__ == "__main__":
    sys.addaudithook(stay_offline)
    gc.set_threshold(100_000)
    sys.path.insert(0, sys.argv[1])
    for package in _UNUSED:
        sys.modules[package] = ModuleType(package)
        sys.modules[package].__path__ = [str(Path(sys.argv[1], *package.split(".")))]
    with redirect_stdout(sys.stderr):
        answers = answer(json.load(sys.stdin))
    json.dump(answers, sys.stdout)
