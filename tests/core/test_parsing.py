import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keel_actions.agent.manifest import Manifest
from keel_actions.core.documents import load_yaml
from keel_actions.core.findings import KeelError
from keel_actions.core.model import as_typed
from keel_actions.core.parsing import MAX_BYTES, decoded, parse_json, parse_yaml
from keel_actions.core.values import same

MANIFEST = b"""name: desk
version: 1.10
model: {id: m, region: NO}
guardrail: {id: g, version: 5}
seats:
  Data Owner: [@Mara, ivo]
  product: @Ivo
  security:
"""
JSON_VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**18), 10**18)
    | st.floats(-1e9, 1e9)
    | st.text("aNO 1.:-é#", max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("abc", min_size=1), inner, max_size=3)
    ),
    max_leaves=10,
)


def refusal(parse, data):
    with pytest.raises(KeelError) as caught:
        parse("f", data)
    return caught.value.findings[0]


@pytest.mark.parametrize(
    "typed", ["NO", "on", "yes", "2027-04-20", "12:30", "007", "1_000", "0x1F", ".inf", "1e999"]
)
def test_only_json_spellings_stop_being_text(typed):
    assert parse_yaml("f", f"a: {typed}".encode()) == {"a": typed}


def test_a_number_remembers_its_spelling():
    value = parse_yaml("f", b"1.10")
    assert (value, as_typed(value)) == (1.1, "1.10")


@given(JSON_VALUES)
def test_json_reads_the_same_as_json_and_as_yaml(value):
    assert same(parse_yaml("f", json.dumps(value).encode()), value)
    assert same(parse_json("f", json.dumps(value).encode()), value)


@pytest.mark.parametrize(
    "saved",
    [
        MANIFEST,
        b"\xef\xbb\xbf" + MANIFEST.replace(b"\n", b"\r\n"),
        b"---\n" + MANIFEST + b"---\n",
        MANIFEST.replace(b"version: 5", b"version: '5'").replace(b"@Ivo", b"'@ivo'"),
    ],
)
def test_a_manifest_as_people_save_it(saved):
    manifest = load_yaml(Manifest, "manifest.yaml", saved, mentions=9)
    assert (manifest.version, manifest.model.region, manifest.guardrail.version) == ("1.10", "NO", "5")
    assert manifest.seats == {"data-owner": ("mara", "ivo"), "product": ("ivo",), "security": ()}


def test_an_unknown_key_is_refused_at_its_line_with_the_nearest():
    with pytest.raises(KeelError) as caught:
        load_yaml(Manifest, "manifest.yaml", MANIFEST + b"enviroments: [x]\n", mentions=9)
    (finding,) = caught.value.findings
    assert finding.line == 9
    assert "The nearest is environments" in finding.message


def test_own_keys_win_over_merged_ones():
    assert parse_yaml("f", b"a: &a {x: 1, y: 1}\nb: {x: 2, <<: *a}")["b"] == {"x": 2, "y": 1}


BOMB = b"a0: &a0 [x, x, x, x]\n" + b"".join(
    b"a%d: &a%d [*a%d, *a%d, *a%d, *a%d]\n" % (n, n, *[n - 1] * 4) for n in range(1, 30)
)
TOWER = b"a0: &a0 [x]\n" + b"".join(b"a%d: &a%d [*a%d]\n" % (n, n, n - 1) for n in range(1, 99))


@pytest.mark.parametrize(
    ("parse", "data", "code", "cause"),
    [
        (parse_yaml, b"a: 1\na: 2", "file-syntax", "twice"),
        (parse_yaml, b"a: 1\n---\nb: 2", "file-syntax", "second document"),
        (parse_yaml, b"a: !!python/object:os.system x", "file-syntax", "tag"),
        (parse_yaml, b"a: &a [*a]", "file-syntax", "anchor"),
        (parse_yaml, b"a:\n\tb: 1", "file-syntax", "not valid YAML"),
        (parse_yaml, b"a: caf\xe9\n", "file-syntax", "UTF-8"),
        (parse_yaml, BOMB, "file-limit", "Aliases"),
        (parse_yaml, TOWER, "file-limit", "deep"),
        (parse_yaml, b"[" * 100_000, "file-limit", "deep"),
        (parse_yaml, b"#" * (MAX_BYTES + 1), "file-limit", "bytes"),
        (parse_json, b'{"a": 1, "a": 2}', "file-syntax", "twice"),
        (parse_json, b'{"a": NaN}', "file-syntax", "not valid JSON"),
        (parse_json, b"[" * 100_000, "file-limit", "deep"),
        (parse_json, b"[" * 99 + b"]" * 99, "file-limit", "deep"),
        (decoded, b"one\ncaf\xe9", "file-syntax", "UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_their_cause(parse, data, code, cause):
    finding = refusal(parse, data)
    assert finding.code == code
    assert cause in finding.message
