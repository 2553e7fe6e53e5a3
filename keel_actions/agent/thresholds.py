"""thresholds.yaml: the bars that the eval gate holds an agent to."""

from enum import Enum
from typing import Annotated

from pydantic import Field, Strict

from keel_actions.core.model import Count, MaybeQuoted, Model


class Looser(Enum):
    """Marks which way a bar loosens. Removing one always does."""

    LOWER = "lower"
    HIGHER = "higher"


class Thresholds(Model):
    min_pass_rate: Annotated[float | None, MaybeQuoted, Looser.LOWER] = Field(
        None, ge=0, le=1, strict=True, description="The share of goldens that must pass, from 0 to 1."
    )
    max_p95_latency_ms: Annotated[Count | None, Looser.HIGHER] = Field(
        None, description="95% of answers must come within this."
    )
    max_tokens_per_answer: Annotated[Count | None, Looser.HIGHER] = Field(
        None, description="Input and output tokens of any one answer."
    )
    samples: Annotated[int, Strict(), MaybeQuoted, Looser.LOWER] = Field(
        1, ge=1, le=100, description="How often each golden is asked before any retest."
    )
