"""Which citations the files under data/ hold, in time that grows with the data and not with their number."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from keel_actions.core.tree import Tree
from keel_actions.seats.blobs import batches

_WORD = re.compile(r"\w+")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt\\])")
_ESCAPING = (".json", ".jsonl", ".ndjson", ".yaml", ".yml")
_PIECE = 1 << 20


def _pieces(tree: Tree, overlap: int) -> Iterator[str]:
    """In pieces that end between words: a list of all the words would be many times the size."""
    paths = tree.under("data")
    yield "\n".join(paths)
    for path, data in batches(tree, paths):
        # UTF-16, as spreadsheets save it, has a NUL beside each ASCII letter.
        text = data.replace(b"\0", b"").decode(errors="replace")
        if path.lower().endswith(_ESCAPING):
            text = _ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else " ", text)
        for start in range(0, len(text), _PIECE):
            stop = start + _PIECE + overlap
            cut_first, cut_last = (_WORD.match(text, at) for at in (start - 1, stop))
            yield text[
                cut_first.end() if start and cut_first else start : cut_last.end() if cut_last else stop
            ]


def missing_citations(tree: Tree, citations: Iterable[str]) -> set[str]:
    """A citation is held where its words stand whole and in order, so r-01 is not found in r-016."""
    words = {citation: tuple(_WORD.findall(citation)) for citation in {*citations}}
    wanted: dict[int, set[tuple[str, ...]]] = defaultdict(set)
    for sequence in filter(None, words.values()):
        wanted[len(sequence)].add(sequence)
    for piece in _pieces(tree, overlap=8 * max(map(len, words))) if wanted else ():
        held = _WORD.findall(piece)
        for length, sequences in wanted.items():
            if sequences:
                sequences.difference_update(zip(*(held[skip:] for skip in range(length)), strict=False))
        if not any(wanted.values()):
            break
    return {citation for citation, sequence in words.items() if sequence in wanted[len(sequence)]}
