import gzip
import io
import json
import sys

import pytest

from seatrial.base import limits
from seatrial.base.errors import InputError
from seatrial.sources.text.content import as_utf8
from seatrial.sources.text.documents import read_documents
from tests.support.sources import written


def documents(tmp_path, content):
    return list(read_documents(written(tmp_path / "input", content)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# note\na: 1\n---\n---\n\nb: 2\n", [(2, {"a": 1}), (6, {"b": 2})]),
        ('\n{"a": 1}{"b":\n2}\n[3]', [(2, {"a": 1}), (2, {"b": 2}), (4, [3])]),
        ('{"a": 1}\n---\nb: 2\n', [(1, {"a": 1}), (3, {"b": 2})]),
        ("{a: 1, b: [x, z],}", [(1, {"a": 1, "b": ["x", "z"]})]),
        ("items:\n- a: 1\n- 2\n", [(1, {"items": [{"a": 1}, 2]})]),
        (" \n", []),
    ],
)
def test_each_document_comes_with_its_line(tmp_path, text, expected):
    assert documents(tmp_path, text) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encoding_line_ends_and_compression_make_no_difference(tmp_path, encoding, newline, pack):
    text = "a: |\n  caf\u00e9\n---\nb: 2\n".replace("\n", newline)
    assert documents(tmp_path, pack(text.encode(encoding))) == [(1, {"a": "caf\u00e9\n"}), (4, {"b": 2})]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "form", ["{}", "{},a\n1,2", "name,cpu\ncaf{},1\n", "a: M{}ller\n", "a;1\r\n" * 999 + "{}"], ids=len
)
def test_a_text_with_one_character_beyond_ascii_reads_right(encoding, form):
    for character in bytes(range(128, 256)).decode("cp1252", "ignore"):
        text = form.format(character)
        assert as_utf8("f", text.encode(encoding)) == text.encode()


def test_utf_16_may_be_big_endian(tmp_path):
    assert documents(tmp_path, '\ufeff{"a": "\u65e5"}'.encode("utf-16-be")) == [(1, {"a": "\u65e5"})]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-32", "shift-jis"])
def test_another_encoding_is_refused_with_the_fix(tmp_path, encoding):
    with pytest.raises(InputError, match="save it as UTF-8"):
        documents(tmp_path, "a: \u65e5\u3002".encode(encoding))


def test_a_dash_reads_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a: 1")))
    assert list(read_documents("-")) == [(1, {"a": 1})]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a:\n\tb: 1\n", "line 2: .*indented with a tab"),
        ("a: 1\nb: {{ .Values.b }}\n", "line 2: .*render it first"),
        ("a: 1\nb: [1\n", "line 3: not valid YAML"),
        ("a: *nowhere\n", "line 1: .*no complete &nowhere"),
        ("a: &a [*a]\n", "no complete &a"),
        ("```yaml\na: 1\n```\n", "Markdown code fence"),
        ('// note\n{\n"a": 1}', "begins with a comment"),
        ("a:\u00a01\nb: 2\n", "no-break spaces"),
        ("a: .inf\n", "quote it"),
        (b"a: 1\nb: caf\x01 \n", "line 2: .*save it as UTF-8"),
        (b"b: caf\x81", "save it as UTF-8"),
        (b'{"b": "caf\xe9"}', "line 1: .*save it as UTF-8"),
        ('{"a": 1,\n"b": [1', "line 2: the JSON is cut off"),
        ('{"a": 1,\n"b": 2\n"c": 3}', "line 3: JSON is malformed"),
        (b"\x7fELF\0\0\1", "binary data"),
        (b"PK\x03\x04\0", "zip archive; unpack it"),
        (gzip.compress(b"a: 1\n" * 100, mtime=0)[:-6], "compressed data is cut off"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        documents(tmp_path, content)


@pytest.mark.parametrize("prefix", ["", "--- "])
@pytest.mark.parametrize("depth", [limits.NESTING.most + 1, 100_000])
def test_deep_nesting_is_refused(tmp_path, prefix, depth):
    with pytest.raises(InputError, match="levels deep"):
        documents(tmp_path, prefix + "[" * depth + "]" * depth)


def test_an_empty_map_counts_as_a_level(tmp_path):
    with pytest.raises(InputError, match="levels deep"):
        documents(tmp_path, '{"a": ' * limits.NESTING.most + "{}" + "}" * limits.NESTING.most)


@pytest.mark.parametrize("prefix", ["", "--- "])
def test_nesting_up_to_the_limit_is_read(tmp_path, prefix):
    text = '{"a": ' * limits.NESTING.most + "1" + "}" * limits.NESTING.most
    assert documents(tmp_path, prefix + text) == [(1, json.loads(text))]


def test_aliases_cannot_build_deep_nesting(tmp_path):
    with pytest.raises(InputError, match="levels deep"):
        documents(tmp_path, "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(300)))


@pytest.mark.parametrize(("seed", "levels"), [("x", 9), ("x" * 100_000, 4)], ids=["many", "long"])
def test_aliases_cannot_multiply_a_small_file(tmp_path, seed, levels):
    rounds = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(levels))
    with pytest.raises(InputError, match="aliases stand for over"):
        documents(tmp_path, f"a0: &a0 {seed}\n{rounds}")


def test_a_file_that_unpacks_beyond_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1 << 20)
    with pytest.raises(InputError, match="times its size"):
        documents(tmp_path, gzip.compress(b" " * (8 << 20)))


def test_a_file_beyond_the_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits.FILE_SIZE, "most", 100)
    with pytest.raises(InputError, match="split it"):
        documents(tmp_path, "a: 1\n" * 21)
