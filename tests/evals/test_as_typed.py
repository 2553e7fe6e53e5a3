"""Goldens as people type them, and answers as models spell them."""

import pytest

from tests.support.cli import keel
from tests.support.evals import golden, http_agent, write_goldens


def evaluated(folder, answer):
    with http_agent(lambda *_: {"answer": answer}) as url:
        return keel("eval", "--url", url, "--json", cwd=folder)


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("can't", "can\u2019t"),
        ("can\u2019t", "can't"),
        ('"final"', "\u201cfinal\u201d"),
        ("non-refundable", "non\u2011refund\u00adable"),
    ],
)
@pytest.mark.parametrize(("key", "code"), [("contains", 0), ("not_contains", 1)])
def test_a_phrase_is_found_as_it_reads(tmp_path, typed, said, key, code):
    write_goldens(tmp_path, [golden("g", expected={"text": {key: typed}})])
    assert evaluated(tmp_path, f"It is {said}.").code == code


def test_a_question_folded_into_a_block_is_the_same_question(ruled):
    ruled.replace("goldens/g-002.yaml", "question: ", "question: >\n  ")
    assert ruled.keel("check", "--json").codes == {"ruling-missing"}
