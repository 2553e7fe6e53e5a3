"""Bedrock's Converse API, answered by an agent's offline-model.yaml."""

import asyncio
from functools import lru_cache

from keel_actions.broker.models.script import ScriptedModel
from tests.rig.wire import AwsError

_scripted = lru_cache(maxsize=8)(ScriptedModel)


def converse(script, call):
    if "guardrailConfig" not in call.params:
        raise AwsError("AccessDeniedException", "Every role of Keel's must name a guardrail.", 403)
    return asyncio.run(_scripted(script).converse(call.params))
