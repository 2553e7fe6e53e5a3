import pytest

from keel_actions.evals import ask


@pytest.fixture(autouse=True)
def _short_backoff(monkeypatch):
    monkeypatch.setattr(ask, "FIRST_BACKOFF_SECONDS", 0.001)
