"""The readers of tables, on files as people and libraries write them."""

import csv
import gzip
import io
import json
import random
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pandas = pytest.importorskip("pandas")

from toprank.cli.messages import InputError  # noqa: E402
from toprank.cli.readers.base import Dialect  # noqa: E402
from toprank.cli.readers.delimited import Delimited  # noqa: E402
from toprank.cli.readers.jsonl import JsonLines  # noqa: E402
from toprank.cli.readers.parquet import Parquet  # noqa: E402
from toprank.cli.readers.syntax import Syntax  # noqa: E402

NAN = np.nan
FRAME = pandas.DataFrame({"pear": [0.5, -1.25, 3.0], "é": [0.125, 2.0, 1e-9], "label": ["pear", "tiger cat", "é"]})
CLEAN = FRAME.to_csv(index=False)


@pytest.fixture(autouse=True, params=[16, 1 << 22], ids=["many pieces", "one piece"])
def folder(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("toprank.cli.readers.syntax.PIECE_CHARS", request.param)


def opened(text, name="t.csv", **flags):
    """In `text`, " / " ends a line."""
    content = text.replace(" / ", "\n").encode(flags.get("encoding", "utf-8"))
    Path(name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return (JsonLines if ".jsonl" in name else Delimited)(Path(name), Dialect(**flags))


def parquet(columns, **options):
    pq.write_table(pa.table(columns), "t.parquet", **options)
    return Parquet(Path("t.parquet"), Dialect())


def rows(table):
    columns = [column.to_pylist() for column in table.read(range(len(table.names)))]
    return [list(row) for row in zip(*columns, strict=True)]


def numbers(table, *columns):
    return np.concatenate([*table.numbers(columns or range(len(table.names)))])


@pytest.mark.parametrize("name", ["t.csv", "t.txt", "t.csv.gz"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n") + "\n" * 40,
        CLEAN.replace("\n", "\n\n,,\n  \n"),
        CLEAN.replace(",", " , ").rstrip(),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ",\n").replace("label,", "label"),
        CLEAN.replace("label", "label,"),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("é", "e\u0301"),
        "Scores of run 3\n\n" + CLEAN,
        '"Report, 2027",,\n' + CLEAN,
        "Report, 2027\n" + CLEAN,
        "Results, epoch 3, seed 1\n" + CLEAN,
        "2024\n# " + CLEAN,
        FRAME.to_csv(index=False, sep=";", decimal=","),
        FRAME.to_csv(index=False, decimal=","),
        FRAME.to_csv(index=False, sep="|"),
        FRAME.to_csv(index=False, sep="\t", quoting=csv.QUOTE_ALL),
        FRAME.to_csv(index=False, sep=" ", quoting=csv.QUOTE_NONNUMERIC),
        FRAME.to_csv(index=False, quotechar="'", quoting=csv.QUOTE_NONNUMERIC),
        FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL).replace(",", ",  "),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_a_table_as_people_save_it(text, name):
    table = opened(text, name, known_names=("label",))
    assert (table.names, table.has_header) == ([*FRAME], True)
    assert_array_equal(numbers(table, 1, 0), FRAME[["é", "pear"]])
    assert rows(table) == [list(row) for row in zip(*table.head, strict=True)]
    assert (table.head[0], table.head[2]) == (["0.5", "-1.25", "3.0"], [*FRAME["label"]])


@pytest.mark.parametrize("seed", range(60))
def test_it_reads_what_pythons_csv_module_writes(seed):
    rng = random.Random(seed)
    delimiter, quoting = rng.choice(",;\t|"), rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    marks = ["a", "b", " ", '"', "'", ",", ";", "|", "\t", "é", "\n", "\\"]
    written = [[f"r{row}", *("".join(rng.choices(marks, k=rng.randrange(6))) for _ in "ab")] for row in range(30)]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([["id", "first", "second"], *written])
    try:
        found = rows(opened(text.getvalue()))
    except InputError as error:
        assert "the rows below could become one cell" in str(error)  # noqa: PT017
    else:
        assert found == [[cell.strip() for cell in row] for row in written]


@pytest.mark.parametrize("seed", range(60))
def test_arrow_reads_plain_rows_as_csv_does(seed):
    rng = random.Random(seed)
    syntax = Syntax(rng.choice(",\t "), rng.choice(["", '"', "'"]), rng.choice(["", "\\"]))
    marks = ["a", "é", " ", '"', "'", "\\", "\n", syntax.delimiter, f"{syntax.quote}b{syntax.quote}"]
    n_plain = 0
    for _ in range(200):
        text = syntax.delimiter.join("".join(rng.choices(marks, k=rng.randrange(4))) for _ in "ab") + "\n"
        if columns := syntax.plain_columns(text, 2, [0, 1]):
            found = zip(*(column.to_pylist() for column in columns), strict=True)
            expected = filter(None, syntax.reader(io.StringIO(text)))
            assert [[*map(str.strip, row)] for row in found] == [[*map(str.strip, row)] for row in expected]
            assert len(columns[0]) == len([*filter(None, text.split("\n"))])
            n_plain += 1
    assert n_plain


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        ("t,p / 0,0 / NA,1", ["t", "p"], 2),
        ("filename,pred / a.jpg,cat / b.jpg,dog", ["filename", "pred"], 2),
        ("id,animal / a,cat / b,dog", ["id", "animal"], 2),
        (",name / 2,fox / 0,cat / 1,dog", ["", "name"], 3),
        (",animal / 0,fox / 1,cat", ["", "animal"], 2),
        (",0 / 0,fox / 1,cat", ["", "0"], 2),
        ("Unnamed: 0,...1,a / 0,0,.5", ["", "", "a"], 1),
        ("a,b / r1,.5,.5 / r2,.1,.9", ["", "a", "b"], 2),
        ("0,1,2 / .5,.25,.25", ["0", "1", "2"], 1),
        ("# a b / 0.5 0.5 / 0.1 0.9", ["a", "b"], 2),
        ("   cat    dog /  0.900  0.100 /  0.200  0.800", ["cat", "dog"], 2),
        ("label / cat / dog", ["label"], 2),
        ("Run 3 / sep=, / label / cat / dog", ["label"], 2),
        ("label, / cat, / dog,", ["label"], 2),
        ("cat, / dog,cat / fox,fox", ["1", "2"], 3),
        ("cat,dog / -,- / .5,.5", ["cat", "dog"], 2),
        ("a.jpg,cat / b.jpg,dog", ["1", "2"], 2),
        ("id,en / en,en / id,id", ["1", "2"], 3),
        ("NA / 1 / 2", ["1"], 3),
        ("other / 1 / 2 / none", ["1"], 4),
        ("n/a,0.25 / 0.5,0.75", ["1", "2"], 2),
        ("0.5,0.5, / 0.1,0.9,", ["1", "2"], 2),
    ],
)
def test_headers(text, names, n_rows):
    table = opened(text)
    assert (table.names, len(rows(table))) == (names, n_rows)


def test_known_names_mark_the_header_unless_they_are_labels():
    assert opened("Run,3 / t,P / cat,dog", known_names=("p",)).names == ["t", "P"]
    assert opened('"x" / "1" "cat" / "2" "dog"', "t.txt", known_names=("x",)).names == ["", "x"]
    assert opened("t p / 1 cat dog / 2 dog dog", "t.txt", known_names=("t",)).names == ["", "t", "p"]
    assert opened("score,target / .9,target / .1,other", known_names=("target",)).names == ["score", "target"]
    assert not opened("cat / dog / fox", known_names=("cat", "dog", "fox")).has_header


@pytest.mark.parametrize(
    ("text", "flag", "settled", "expected"),
    [
        ("10,20,30 / .9,.1,0", "--header", {"header": True}, [[0.9, 0.1, 0]]),
        ("0,1,2 / .9,.1,0 / 1,0,0", "--no-header", {"header": False}, [[0, 1, 2], [0.9, 0.1, 0], [1, 0, 0]]),
        ("0.0,1.0,2.0 / .9,.1,0", "--header", {"header": True}, [[0.9, 0.1, 0]]),
        ("0,25 / 0,75", "--delimiter", {"delimiter": ";"}, [[0.25], [0.75]]),
        ("a;b / 1,500;2,250", "--decimal", {"decimal": ","}, [[1.5, 2.25]]),
        ("a,b / .9,.1,.5 / .2,.8,.5", "--no-header", {"header": False}, [[0.9, 0.1, 0.5], [0.2, 0.8, 0.5]]),
    ],
)
def test_what_is_ambiguous_names_the_flag_that_settles_it(text, flag, settled, expected):
    with pytest.raises(InputError, match=flag):
        opened(text)
    assert_array_equal(numbers(opened(text, **settled)), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b / .5,.1 /  / .2,oops", "line 4, column 'b': 'oops' is not a number"),
        ('a,"b\nc" / .5,.1 / x,.2', "line 4, column 'a'"),
        ("a,b / .5,.1 / .5,.1 / .2", "line 4: the other rows have 2 cells, but it has 1"),
        ("a,b,c / .5,.1 / .5,.1,1 / .2,.3,1", "line 2: the other rows have 3 cells"),
        ("a,b, / " + ".5,.1, / " * 300 + ".5,.1,.2", "line 302: the other rows have 2 cells, but it has 3"),
        ("a;b / 0,5;0,1 / 1.234;0,3", "line 3, column 'a': '1.234' is not a number; the decimal mark"),
        ("a / [0.1 ... 0.9]", "line 2, column 'a': its list was abbreviated"),
        ("a / [0.1 0.9] / [0.5]", "line 3, column 'a': its list is not as long as the first, of 2"),
        ("a / [0.1 0.9] / 0.5", "line 3, column 'a': '0.5' is not a list"),
        ('text,p / a,1 / "b,0 / c,1 / d",0 / e,1', "line 3: a quote is not closed"),
        ('text,p / a,1 / "b,0 / c,1', "line 3: a quote is not closed"),
        ('text,p / "b,0 / c,1 / "d, e",0', "line 2: a quote is not closed"),
        ('"text,p / b,0 / c",1 / d,0', "line 1: a quote is not closed"),
        ('text,p / "Hi" she said,0', "line 2: a quote is not closed at the end of its cell"),
        ('label / dogs\' / "two\nlines" / cat', "line 3: a quote is not closed"),
        ("a,b", "no rows"),
        (" /   / ", "empty"),
    ],
)
def test_a_bad_table_gets_its_place_named(text, message):
    with pytest.raises(InputError, match=r"^t\.csv") as error:
        numbers(opened(text, known_names=("a",)))
    assert message in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf_16_needs_its_flag(encoding):
    assert opened(CLEAN, encoding=encoding).names == [*FRAME]
    with pytest.raises(InputError, match=r"UTF-16.*--encoding"):
        Delimited(Path("t.csv"), Dialect())


def test_cells_stay_as_they_are_written():
    table = opened('t,p / "250.1","250.10" / "038",38 / #N/A,', known_names=("t",))
    assert rows(table) == [["250.1", "250.10"], ["038", "38"], ["#N/A", ""]]


@pytest.mark.parametrize("name", ["t.tsv", "t.txt", "t.tsv.gz"])
def test_tabs_with_a_lone_quote_anywhere_have_no_quoting(name):
    texts = ['"quoted"', *["plain"] * 300, '"opens', "between", 'closes"']
    table = opened("text, raw\tlabel / " + "".join(f"{text}\t1\n" for text in texts), name)
    assert (table.names, rows(table)) == (["text, raw", "label"], [[text, "1"] for text in texts])


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("'a, b'", "a, b"),
        (r'"a \"b\", c"', 'a "b", c'),
        (r"a\, b", "a, b"),
        ("C:\\runs\\", "C:\\runs\\"),
        ('5" nail', '5" nail'),
        ("'tis", "'tis"),
        ('"two\n\nlines"', "two\n\nlines"),
        pytest.param('"' + "long, " * 40_000 + '."', "long, " * 40_000 + ".", id="long"),
    ],
)
def test_quotes_and_escapes(cell, expected):
    assert rows(opened(f"text,label / {cell},1 / dogs',0")) == [[expected, "1"], ["dogs'", "0"]]


@pytest.mark.parametrize(
    "labels",
    [
        ["tiger cat", "sea lion"],
        ["tench, Tinca tinca", "goldfish, Carassius auratus"],
        ["class 1", "class 2"],
        ["first class", "second class"],
        ['"a,b"', "c", '"d'],
        ["c", r'"a\"b"'],
    ],
)
def test_one_label_a_line(labels):
    assert rows(opened("\n".join(labels), "t.txt")) == [[label] for label in labels]


def test_what_is_missing_among_scores_is_nan():
    table = opened("a,b / .5,NA / , / TRUE,nan / false,.25 / , / ,")
    assert_array_equal(numbers(table), [[0.5, NAN], [NAN, NAN], [1, NAN], [0, 0.25]])
    assert_array_equal(numbers(opened('p / .5 / "" / .25 / ""')), [[0.5], [NAN], [0.25], [NAN]])


def test_a_blank_row_that_could_be_data_is_recorded():
    table = opened("label / a /  / b / c /  / ")
    assert (rows(table), table.gaps, table.place_of(1)) == ([["a"], ["b"], ["c"]], [1], "line 4")


def test_lists_in_a_cell():
    scores = np.arange(80).reshape(2, 40) / 8
    columns = {"python": [scores[0].tolist(), None], "numpy": [*scores], "ids": [[2**60 + 1], []], "token": "[CLS]"}
    table = opened(pandas.DataFrame(columns).to_csv(index=False))
    assert table.head == [columns["python"], scores.tolist(), columns["ids"], ["[CLS]"] * 2]
    assert [column.to_pylist() for column in table.read(range(4))] == table.head
    assert_array_equal(numbers(table, 0), [scores[0], [NAN] * 40])
    assert_array_equal(numbers(table, 1), scores)
    assert_array_equal(numbers(opened("\n".join(map(str, scores.tolist())), "t.txt")), scores)


def test_a_wide_table():
    scores = np.arange(150_000).reshape(3, -1) / 4
    np.savetxt("t.txt", scores)
    assert_array_equal(numbers(Delimited(Path("t.txt"), Dialect())), scores)


@pytest.mark.parametrize(
    ("index", "name"),
    [(range(3), ""), (range(9, 0, -3), ""), ([7, 1, 3], ""), (pandas.RangeIndex(1, 4, name="id"), "id")],
)
def test_pandas_index_in_parquet_is_a_column(index, name):
    FRAME.set_axis(index).to_parquet("t.parquet", row_group_size=2)
    table = Parquet(Path("t.parquet"), Dialect())
    assert (table.names, table.head[3], table.read([3])[0].to_pylist()) == ([*FRAME, name], [*index], [*index])


def test_parquet_keeps_its_types():
    columns = {
        "coded": pa.array(["038", None]).dictionary_encode(),
        "bytes": [" e\u0301".encode(), b"b"],
        "big": pa.array([2**63 + 1, None], pa.uint64()),
        "narrow": pa.array([0.5, None], pa.float32()),
        "flag": [True, None],
        "exact": [Decimal("0.5"), Decimal(2)],
        "image": [b"\xff", b"\xfe"],
    }
    table = parquet(columns)
    assert [column.to_pylist() for column in table.read(range(3))] == [["038", None], ["é", "b"], [2**63 + 1, None]]
    assert numbers(table, 3).dtype == np.float32
    assert_array_equal(numbers(table, 3, 4, 5), [[0.5, 1, 0.5], [NAN, NAN, 2]])
    with pytest.raises(InputError, match="row 0, column 'bytes': 'é' is not a number"):
        numbers(table, 1)


def test_parquet_lists_and_tensors(monkeypatch):
    monkeypatch.setattr("toprank.cli.readers.base.MAX_BLOCK_ROWS", 2)
    cube = np.arange(18, dtype=np.float32).reshape(3, 2, 3)
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(cube)
    table = parquet({"gaps": [None, [1.0, None], [3.0, 4.0]], "cube": tensors, "ragged": [[1], [2], [3, 4]]})
    assert_array_equal(numbers(table, 0), [[NAN, NAN], [1, NAN], [3, 4]])
    assert_array_equal(numbers(table, 1), cube, strict=True)
    assert table.head[1] == table.read([1])[0].to_pylist() == cube.tolist()
    with pytest.raises(InputError, match="row 2, column 'ragged': its list is not as long"):
        numbers(table, 2)


def test_a_folder_of_parquet_files():
    Path("out").mkdir()
    Path("out/_SUCCESS").touch()
    Path("out/.part-0.parquet.crc").touch()
    for part in range(12):
        columns = {"id": pa.array([part], pa.int32() if part else pa.int64()), "y": ["a" if part else None]}
        pq.write_table(pa.table(columns).select([1, 0] if part % 2 else [0, 1]), f"out/part-{part}.parquet")
    table = Parquet(Path("out"), Dialect())
    assert (table.n_rows, rows(table)) == (12, [[0, None], *([part, "a"] for part in range(1, 12))])
    assert table.head[0] == [*range(12)]
    pq.write_table(pa.table({"id": [12]}), "out/part-12.parquet")
    with pytest.raises(InputError, match="columns 'y'"):
        Parquet(Path("out"), Dialect())


@pytest.mark.parametrize("name", ["t.jsonl", "t.jsonl.gz"])
def test_json_lines_keep_their_values(name):
    records = [
        {"day": "2027-01-04", "id": 2**60 + 1, "p": 1, "logits": [1, 2]},
        {"day": "2027-01-05", "id": 2**63 + 1, "p": -1e300, "logits": [0.5, None], "late": "x"},
    ]
    table = opened("\n\n".join(map(json.dumps, records)), name)
    assert rows(table) == [[record.get(name) for name in records[1]] for record in records]
    assert rows(table) == [list(row) for row in zip(*table.head, strict=True)]
    assert_array_equal(numbers(table, 3), [[1, 2], [0.5, NAN]])
    assert (table.n_rows, table.place_of(1)) == (2, "line 3")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"label": 1, "other": 2} / {"label": "cat"}', "label"),
        ('{"id": 1152921504606846977} / {"id": 0.5}', "write them as strings"),
        ('{"label": 1} /  / {"label": ', "line 3|truncated"),
        (" / ", "empty"),
    ],
)
def test_bad_json_lines(text, message):
    with pytest.raises(InputError, match=message):
        rows(opened(text, "t.jsonl"))
