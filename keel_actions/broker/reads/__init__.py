"""The reads that a manifest declares, answered in the box from data/fixtures/."""

from keel_actions.broker.reads.calls import HttpRequest, HttpResponse
from keel_actions.broker.reads.replay import Reads

__all__ = ["HttpRequest", "HttpResponse", "Reads"]
