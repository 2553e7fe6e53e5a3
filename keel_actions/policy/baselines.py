"""The `baselines` section of platform.yaml."""

from pydantic import Field

from keel_actions.core.model import Model
from keel_actions.core.tiers import Severity


class BaselinePolicy(Model):
    severities: dict[str, Severity] = Field({}, description="Items to treat as more severe than Keel does.")
