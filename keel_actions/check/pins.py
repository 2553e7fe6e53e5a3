"""The manifest, held against what the platform approves and offers."""

from collections.abc import Iterator
from datetime import date

from keel_actions import __version__
from keel_actions.agent.manifest import EVERY_ENVIRONMENT, Manifest
from keel_actions.check import codes
from keel_actions.core.findings import Code, Finding
from keel_actions.core.parsing import Location
from keel_actions.core.text import listed, shown
from keel_actions.policy.platform import Platform
from keel_actions.seats.owners import manifest_item, owner_of
from keel_actions.seats.snapshot import Snapshot

_Complaint = tuple[Code, Location, str, str]


def _model(manifest: Manifest, platform: Platform, today: date) -> Iterator[_Complaint]:
    pin = manifest.model
    approved = next((model for model in platform.models if model.id == pin.id), None)
    if approved is None:
        fix = f"Use {listed((model.id for model in platform.models), 'or')}."
        yield codes.MODEL_UNAPPROVED, ["model", "id"], f"The model {shown(pin.id)} is not approved.", fix
        return
    for field, value, allowed in (
        ("region", pin.region, approved.regions),
        ("profile", pin.profile, approved.profiles),
    ):
        if value is not None and value not in allowed:
            message = f"The {field} {shown(value)} is not approved for this model."
            yield codes.MODEL_UNAPPROVED, ["model", field], message, f"Use {listed(allowed, 'or') or 'none'}."
    if (end := approved.end_of_life) and (end - today).days <= platform.end_of_life_warning_days:
        code, tense = (codes.MODEL_ENDED, "ended") if end <= today else (codes.MODEL_ENDING, "ends")
        fix = f"Move to {approved.successor or 'another approved model'}."
        yield code, ["model", "id"], f"The life of {pin.id} {tense} on {end}.", fix


def _guardrail(manifest: Manifest, platform: Platform, today: date) -> Iterator[_Complaint]:
    pin = manifest.guardrail
    current = [(each.id, each.version) for each in platform.guardrails if (each.until or today) >= today]
    if (pin.id, pin.version) not in current:
        message = f"Version {shown(pin.version)} of the guardrail {shown(pin.id)} is not approved."
        fix = f"Use {listed((f'{name} version {version}' for name, version in current), 'or')}."
        yield codes.GUARDRAIL_UNAPPROVED, ["guardrail"], message, fix


def _environments(manifest: Manifest, platform: Platform) -> Iterator[_Complaint]:
    named: list[tuple[Location, str]] = [(["environments"], name) for name in manifest.environments]
    for field, variables in ("env", manifest.env), ("secrets", manifest.secrets):
        for variable, values in variables.items():
            named += (([field, variable, name], name) for name in values if name != EVERY_ENVIRONMENT)
    for where, name in named:
        if name not in platform.environments:
            fix = f"Use {listed(platform.environments, 'or')}."
            yield codes.ENVIRONMENT_UNKNOWN, where, f"The platform has no environment {shown(name)}.", fix


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.removeprefix("v").split(".")[:3]]


def _needs(manifest: Manifest, platform: Platform) -> Iterator[_Complaint]:
    if (oldest := manifest.platform_version) and _numbers(oldest) > _numbers(__version__):
        message = f"The agent needs Keel {oldest}, and this is {__version__}."
        yield (
            codes.PLATFORM_TOO_OLD,
            ["platform_version"],
            message,
            "Upgrade Keel, or lower platform_version.",
        )
    for field, message in platform.aws.unmet(manifest) if platform.aws else ():
        fix = "Remove it, or ask the platform's maintainers to offer it."
        yield codes.REACH_UNAVAILABLE, field.split("."), message, fix


def manifest_findings(head: Snapshot, platform: Platform, today: date) -> Iterator[Finding]:
    manifest, path = head.manifest, head.files.manifest_path
    for code, where, message, fix in (
        *_model(manifest, platform, today),
        *_guardrail(manifest, platform, today),
        *_environments(manifest, platform),
        *_needs(manifest, platform),
    ):
        if where[0] not in head.unreadable:
            seat = owner_of(manifest_item(str(where[0])))
            yield code.finding(message, fix, path=path, line=head.files.line(path, where), seat=seat)
