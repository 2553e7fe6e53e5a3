"""One function for each contract in tools/. Keel checks what goes in and what comes out."""

from feeds import refresh


def find_window(title: str, country: str, service: str) -> dict:
    """This desk holds no licences yet. It checks the feeds for news of the title."""
    notice = refresh(title)
    return {"row": None, "clauses": {"notice": {"id": "N-1", "text": notice}} if notice else {}}
