"""Exports of other programs: JSON, gzip, one-column files, surveys and directories."""

import csv
import gzip
import io
import json
from datetime import date

import openpyxl
import polars as pl
import pytest

from edml.distributed.file_discovery import find_data_files
from edml.io import text_files
from edml.io.reading import open_table
from edml.io.table import Table
from edml.io.writing import write_table

RECORDS = [
    {"id": 2**70, "data": {"text": "caf\u00e9\u2028", "n": 1}, "label": ["a"], "mixed": 1},
    {"mixed": "=x", "id": 2, "data": {"text": "cut \ud83d"}, "label": [], "score": [1, 0.5]},
    {"id": None, "data": None, "label": None, "mixed": [1, {"a": None}], "late": True},
]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
RESPONSES = [[f"11800000000{index}", str(index % 3), "Agree", "fine"] for index in range(6)]
QUALTRICS = [["ResponseId", "Q1", "Q2", "Q3"], ["Response ID", "Age", "Fair, or not", "Why"]]
SURVEYS = [
    ([*QUALTRICS, ['{"ImportId":"QID1"}'] * 4], QUALTRICS[0]),
    (QUALTRICS, QUALTRICS[0]),
    ([["V1", "Q1", "Q2", "Q3"], ["ResponseID", "A", "B", "C"]], ["ResponseID", "Q1", "Q2", "Q3"]),
    (
        [["Respondent ID", "Rate", "", "Why?"], ["", "Price", "Speed", "Open-Ended Response"]],
        ["Respondent ID", "Rate - Price", "Rate - Speed", "Why?"],
    ),
    (
        [["Teilnehmer", "Rang", "", ""], ["", "1", "2", "3"]],
        ["Teilnehmer", "Rang - 1", "Rang - 2", "Rang - 3"],
    ),
]


def open_content(path, content, **options):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return open_table(path, **options)


def write_output(table, suffix):
    file = io.BytesIO()
    write_table(file, suffix, table, pl.DataFrame({"cluster": ["g"] * len(table.data)}))
    return io.BytesIO(file.getvalue())


def read_output_rows(table, suffix):
    file = write_output(table, suffix)
    if suffix == ".csv":
        return list(csv.reader(io.TextIOWrapper(file, "utf-8", newline="")))
    rows = openpyxl.load_workbook(file).active.values
    return [["" if cell is None else str(cell) for cell in row] for row in rows]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.jsonl", JSON_LINES),
        ("t.NDJSON", "\ufeff" + JSON_LINES.replace("\n", "\r\n \r\n")),
        ("t.jsonl", JSON_LINES.encode("utf-16")),
        ("t.jsonl.gz", gzip.compress(JSON_LINES.encode(), mtime=0)),
        ("t.json", json.dumps(RECORDS, indent=2)),
    ],
    ids=range(5),
)
def test_json_records_are_flattened_and_round_trip(tmp_path, name, content):
    table = open_content(tmp_path / name, content)
    assert table.names == ["id", "data.text", "data.n", "label", "mixed", "score", "late"]
    assert table.data["label"].to_list() == [["a"], [], None]
    assert table.data["score"].to_list() == [None, [1, 0.5], None]
    output = [list(json.loads(line).items()) for line in write_output(table, ".jsonl")]
    assert output == [[*record.items(), ("cluster", "g")] for record in RECORDS]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_json_cells_are_kept_in_other_formats(tmp_path, suffix):
    table = open_content(tmp_path / "t.jsonl", JSON_LINES)
    if suffix == ".parquet":
        columns = pl.read_parquet(write_output(table, suffix)).to_dict(as_series=False)
        assert columns["label"] == [["a"], [], None]
    else:
        columns = {
            name: cells for name, *cells in zip(*read_output_rows(table, suffix), strict=True)
        }
        assert columns["label"] == ['["a"]', "[]", ""]
    assert list(columns) == ["id", "data", "label", "mixed", "score", "late", "cluster"]
    assert columns["id"][:2] == [str(2**70), "2"]
    assert [json.loads(cell or "null") for cell in columns["data"]] == [
        record["data"] for record in RECORDS
    ]
    assert columns["mixed"] == ["1", "'=x" if suffix == ".csv" else "=x", '[1, {"a": null}]']


def test_typed_columns_are_written_as_json_lines():
    cells = {"day": date(2024, 1, 2), "bytes": b"a", "list": [1], "object": {"a": 1}}
    frame = pl.DataFrame([cells])
    expected = cells | {"day": "2024-01-02", "bytes": "b'a'", "cluster": "g"}
    assert json.load(write_output(Table(frame, frame.columns), ".jsonl")) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.json", '{"rows": []}', "one object, with the keys 'rows'"),
        ("t.json", "[1]", "item 1 .* not a JSON object"),
        ("t.json", "[]", "is empty"),
        ("t.json", JSON_LINES, r"line 2 .*\.jsonl"),
        ("t.jsonl", '{"a": 1}\n\n{"a":\n', "line 3 .* not valid JSON"),
        ("t.jsonl", "".join(f'{{"{key}": 1}}\n' for key in range(999)), "distinct keys"),
        ("t.csv.gz", "a,b\n1,2\n", "not a valid gzip"),
        ("t.csv.gz", gzip.compress(b"a,b\n1,2\n")[:-9], "not a valid gzip"),
        ("t.csv.gz", gzip.compress(b"1\n" * 10**6), "expands to more than"),
        ("t.xlsx.gz", "", "decompress it"),
    ],
    ids=range(10),
)
def test_invalid_file_raises_with_the_cause(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(text_files, "_MAX_EXPANDED_BYTES", 1000)
    with pytest.raises(ValueError, match=message):
        open_content(tmp_path / name, content)


@pytest.mark.parametrize("separator", ";\t|")
@pytest.mark.parametrize(
    "lines",
    [
        ["Comment", "my card is late; please reply", "it broke; please reply"],
        ["Comment", "good", "slow; rude", "fine", '"yes, sure"'],
        ["Comment", "late;sorry", *["fine"] * 9, "stars;5"],
        ["Tags", "a;b", "c;d;e", "f"],
        ["Codes", "1;2", "3;4;5", "6", "1;2;3;4"],
        ['"Your view"', "it broke on the first day;help", "late;sad"],
    ],
)
def test_single_column_is_not_split(tmp_path, lines, separator):
    lines = [line.replace(";", separator) for line in lines]
    table = open_content(tmp_path / "t.csv", "\n".join(lines))
    assert [*table.names, *table.data.to_series()] == [line.strip('"') for line in lines]


@pytest.mark.parametrize("title", ["", "Sales\n", "Sales in May\n\n"])
@pytest.mark.parametrize("body", ["a;b\nAnn;Oslo\nBo;Lima", "a; b\nx; 1\ny; 2", '"a";"b"\nx;y\nz;'])
def test_semicolon_table_is_split(tmp_path, title, body):
    table = open_content(tmp_path / "t.csv", title + body)
    assert (table.names, len(table.data)) == (["a", "b"], 2)


def test_separator_after_a_quoted_cell_splits_the_row(tmp_path):
    assert open_content(tmp_path / "t.csv", 'title\n"a";"b"\n"x";"y"\n').names == ["a", "b"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(("header_rows", "names"), SURVEYS)
def test_survey_header_is_read_and_written_back(tmp_path, header_rows, names, suffix):
    path, rows = tmp_path / f"t{suffix}", header_rows + RESPONSES
    if suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    else:
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append([None, *row])
        workbook.save(path)
    table = open_table(path)
    assert (table.names, list(map(list, table.data.rows()))) == (names, RESPONSES)
    results = ["cluster", *[""] * (len(header_rows) - 1), *["g"] * len(RESPONSES)]
    expected = [[*row, result] for row, result in zip(rows, results, strict=True)]
    for output_suffix in ".csv", ".xlsx":
        assert read_output_rows(table, output_suffix) == expected
        content = write_output(table, output_suffix).read()
        assert open_content(tmp_path / f"out{output_suffix}", content).names == [*names, "cluster"]


@pytest.mark.parametrize(
    "content",
    [
        "Respondent ID,town,note\n,Oslo,\n118000000001,Lima,ok\n118000000002,Rome,no\n",
        "name,kind,\n,Response,x\nBo,Request,y\nCy,Request,z\n",
        "ResponseId,Q1,Q2\nR_abc,why?,good\nR_def,no,bad\nR_ghi,yes,fine\n",
        "Q1,Q2\nred,\nblue,cat\ngreen,dog\n",
    ],
)
def test_ordinary_table_keeps_its_first_row(tmp_path, content):
    assert len(open_content(tmp_path / "t.csv", content).data) == 3


@pytest.mark.parametrize("read", [open_table, find_data_files])
@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a.csv", "b.csv.gz"], r"2 \.csv files; give one"),
        (["a.txt"], r"1 \.txt file; put the texts"),
        (["cats/a.JPG"], "embedding for each image"),
        (["matrix.mtx.gz", "barcodes.tsv.gz"], "10x matrix"),
        ([".zgroup", "X/0.0"], "Zarr store"),
        ([], "no Parquet files"),
    ],
)
def test_directory_error_describes_its_contents(tmp_path, read, names, message):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    with pytest.raises(ValueError, match=message):
        read(tmp_path)
