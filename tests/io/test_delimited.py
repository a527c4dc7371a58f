"""The CSV and TSV reader: separators, quoting and encodings."""

import csv
import io

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from edml import read_table
from edml.io import delimited, text_files
from edml.io.delimited import read_delimited


def read_cells(tmp_path, text, name="t.csv", separator=None):
    (tmp_path / name).write_bytes(text.encode())
    return list(map(list, read_delimited(tmp_path / name, separator, "utf-8")[0].native.rows()))


def join_rows(rows, separator):
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("name", ["t.tsv", "t.txt"])
@pytest.mark.parametrize(
    "cells",
    [
        ["[1,2,3,4]", "[5,6,7,8]", "[9,1,2,3]"],
        ["a;b|c", "d;e|f", "g;h|i"],
        ['"Best ever', "plain", 'screen 27"'],
        ['"Great" value', "plain", 'said "no"'],
        ["plain", '"never closed', "plain"],
    ],
)
def test_unquoted_tsv_is_split_only_at_tabs(tmp_path, name, cells):
    for rows in (
        [["text", "n"], *([cell, "1"] for cell in cells)],
        [["n", "text"], *(["1", cell] for cell in cells)],
    ):
        assert read_cells(tmp_path, join_rows(rows, "\t"), name) == rows


def test_quoted_tsv_is_unquoted(tmp_path):
    text = 'a\tb\n"two\nlines"\t"say ""hi"""\nx\ty\n'
    assert read_cells(tmp_path, text, "t.tsv") == [
        ["a", "b"],
        ["two\nlines", 'say "hi"'],
        ["x", "y"],
    ]


@pytest.mark.parametrize(
    ("text", "expected_last_row"),
    [
        ("1,5;2,5\n3,5;4,5\n", ["3,5", "4,5"]),
        ("Sales, May\nBy Ann, Oslo\n\na;b\n1,5;2\n3,5;4\n", ["3,5", "4"]),
        ("n,tags\n1,a;b;c\n2,d;e;f\n", ["2", "d;e;f"]),
        ("n,tags\n1,a|b\n2,d|e\n", ["2", "d|e"]),
        ('a;b\n"1,2,3";4\n"5,6,7";8\n', ["5,6,7", "8"]),
        ('a,b\n"1\t2",4\n"5\t6",8\n', ["5\t6", "8"]),
        ('n,text\n1,"a; b\nc; d\ne; f\ng; h"\n2,x\n', ["2", "x"]),
        ('"a", "b"\n"1", "x, y"\n', ["1", "x, y"]),
        ('a, b\n"p, ""q"" r", s\n', ['p, "q" r', " s"]),
        ('a,b\n1, "Best" ever\n', ["1", ' "Best" ever']),
        ("x^2,y\n1,2\n", ["1", "2"]),
        ('a,b\n5" disk,1\n7" disk,2\n', ['7" disk', "2"]),
        ('a,b\r"x\ny",1\r2,3\r', ["2", "3"]),
    ],
)
def test_separator_is_detected(tmp_path, text, expected_last_row):
    assert read_cells(tmp_path, text)[-1] == expected_last_row


@pytest.mark.parametrize("cell", ['"open', '"a" b', '"a"b"', '"open,1\n"z"'])
def test_invalid_quoting_raises_with_the_line_number(tmp_path, cell):
    with pytest.raises(ValueError, match=r"line 3 .* quotation mark"):
        read_cells(tmp_path, f"a,b\n1,2\n{cell},3\n4,5\n")


@pytest.mark.parametrize("separator", ",;\t")
def test_quote_inside_an_unquoted_cell_is_literal(tmp_path, separator):
    rows = [["item", "n"], ['5" disk', "1"], [f'"a{separator}b"', "2"], ['screen 27"', "3"]]
    assert [row[0] for row in read_cells(tmp_path, join_rows(rows, separator))[1:]] == [
        '5" disk',
        f"a{separator}b",
        'screen 27"',
    ]


FRAGMENTS = ["a", " ", ",", ",", '"', '"', "\n", "\r\n", "\r", "\ufeff", "\x01", "\x0c"]


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14))
def test_arbitrary_text_matches_the_csv_module(tmp_path_factory, fragments):
    assert_matches_csv_module(tmp_path_factory.getbasetemp(), "h\n" + "".join(fragments) + "z\n")


CELLS = [
    "a",
    "",
    " ",
    '""',
    '"a"',
    '","',
    '""""',
    '"\n"',
    '"a\r"',
    '"\r\n,"',
    'a"',
    "\ufeff",
    ",",
    "\r",
]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=1, max_size=2), max_size=6),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([1, 9, 1000]),
)
def test_nearly_regular_rows_match_the_csv_module_at_any_block_size(
    tmp_path_factory, rows, line_ending, block_bytes
):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_BLOCK_BYTES", block_bytes)
        lines = map(",".join, [["h", "i"], ["1", "2"], ["3", "4"], *rows])
        assert_matches_csv_module(tmp_path_factory.getbasetemp(), line_ending.join(lines))


def assert_matches_csv_module(directory, text):
    assume(', "' not in text)
    try:
        rows = list(csv.reader(io.StringIO(text, newline=""), strict=True))
    except csv.Error:
        with pytest.raises(ValueError, match="quotation mark"):
            read_cells(directory, text, separator=",")
        return
    rows = [row for row in rows if "".join(row).strip()]
    width = max(map(len, rows))
    padded = [[cell or None for cell in row] + [None] * (width - len(row)) for row in rows]
    assert read_cells(directory, text, separator=",") == padded


@pytest.mark.parametrize("memory_bytes", [0, 10**9])
def test_irregular_rows_and_encoding_errors_are_handled_in_later_blocks(
    tmp_path, monkeypatch, memory_bytes
):
    monkeypatch.setattr(text_files, "_DECODED_BYTES", 7)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 2000)
    monkeypatch.setattr(delimited, "_MEMORY_BYTES", memory_bytes)
    rows = [[f"\u00e9{n}", "two\nlines" if n % 700 == 699 else "x", None] for n in range(3000)]
    rows[2500][2] = "more"
    with (tmp_path / "t.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([cell for cell in row if cell] for row in rows)
    assert (
        list(map(list, read_delimited(tmp_path / "t.csv", None, "utf-8")[0].native.rows())) == rows
    )
    (tmp_path / "t.csv").write_bytes(b"a,b\n" * 50 + b"\xe9,1\n")
    with pytest.raises(ValueError, match="line 51"):
        read_table(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *((name, "Zürich") for name in ("latin-1", "utf-8-sig", "mac_roman", "cp850", "utf_16_be")),
        ("cp932", "東京"),
    ],
)
def test_python_encoding_names_are_accepted(tmp_path, encoding, word):
    (tmp_path / "t.csv").write_text(f"town,n\n{word},1\n", encoding=encoding)
    assert read_table(tmp_path / "t.csv", encoding=encoding).rows(named=True) == [
        {"town": word, "n": 1}
    ]


@pytest.mark.parametrize("encoding", ["klingon", "zlib"])
def test_unknown_encoding_raises_with_its_name(tmp_path, encoding):
    (tmp_path / "t.csv").write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match=f"unknown encoding '{encoding}'"):
        read_table(tmp_path / "t.csv", encoding=encoding)


@pytest.mark.parametrize("text", ["a," * 200_000, "a\n" * 100_000 + "a," * 50_000], ids=len)
def test_too_many_cells_raises(tmp_path, text):
    with pytest.raises(ValueError, match="too many cells"):
        read_cells(tmp_path, text, separator=",")
