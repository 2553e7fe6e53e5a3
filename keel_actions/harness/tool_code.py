"""A write tool's code: one file, with `read(target)` and `write(state, **arguments)`."""

import json
import sys
from datetime import date
from decimal import Decimal
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any


def load_code(file: Path) -> ModuleType:
    """By its path, so that no other file of the team's comes within reach of an import."""
    spec = spec_from_file_location(f"keel_tool_{file.stem}", file)
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _plain(value: Any) -> Any:
    """What boto3 gives for DynamoDB's numbers and sets, and for times."""
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if isinstance(value, set):
        return sorted(value)
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"the state holds a {type(value).__name__}, which is not JSON")


def read_state(code: ModuleType, target: str) -> Any:
    return json.loads(json.dumps(code.read(target), default=_plain, allow_nan=False))
