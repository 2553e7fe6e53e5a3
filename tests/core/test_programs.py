import sys

import pytest

from keel_actions.core.findings import KeelError
from keel_actions.core.programs import run_program


def test_a_complaint_with_carriage_returns_reads_as_lines():
    with pytest.raises(KeelError, match="too open\nignored"):
        run_program([sys.executable, "-c", r"raise SystemExit('too open\r\nignored')"])
