"""The command, end to end, on files of every format."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse

import oracle
import toprank
from command import lines, run, write  # noqa: F401
from reports import flattened

# ruff: noqa: F811

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pandas = pytest.importorskip("pandas")
safetensors = pytest.importorskip("safetensors.numpy")

RNG = np.random.default_rng(0)
SCORES, LABELS = RNG.standard_normal((40, 4)).round(3), RNG.integers(0, 4, 40)
NAMES = np.array(["pear", "fig", "tiger cat", "é"])
COMMAND = [sys.executable, "-m", "toprank"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("toprank.cli.readers.base.BLOCK_BYTES", 500)
    np.save("scores.npy", SCORES)
    np.save("labels.npy", LABELS)


@pytest.fixture
def check(run):
    """That a command gives the library's report, whatever it calls the classes."""

    def check(arguments, expected=None):
        expected = (expected or toprank.evaluate(SCORES, LABELS, score_type="logits")).to_dict(per_class=True)
        flags = "" if "--multilabel" in arguments or "--prediction" in arguments else "--score-type logits"
        found = json.loads(run(f"eval {flags} --json - --per-class {arguments}"))
        named = ("class_names", "classes", "most_confused", "worst_classes", "near_misses")
        ours, theirs = (
            flattened({key: report[key] for key in expected if key not in named}) for report in (found, expected)
        )
        assert ours == {key: pytest.approx(leaf) if isinstance(leaf, float) else leaf for key, leaf in theirs.items()}
        return found

    return check


def table(header=NAMES, labels=NAMES[LABELS]):
    frame = pandas.DataFrame(SCORES, columns=header)
    return frame if labels is None else frame.assign(label=labels)


def test_it_prints_the_report(run):
    assert run("eval scores.npy --labels labels.npy -k 1,2") == f"{toprank.evaluate(SCORES, LABELS, (1, 2))}\n"


def test_numpy_files(check):
    np.save("fortran.npy", np.asfortranarray(SCORES))
    np.save("swapped.npy", SCORES.astype(">f8"))
    np.save("transposed.npy", SCORES.T)
    np.save("one_hot.npy", np.eye(4)[LABELS])
    np.savez("one.npz", np.asfortranarray(SCORES))
    np.savez_compressed("both.npz", logits=SCORES, y=LABELS)
    for scores in ("scores.npy", "fortran.npy", "swapped.npy", "one.npz", "transposed.npy --axis 0"):
        check(f"{scores} --labels labels.npy")
    check("scores.npy --labels one_hot.npy")
    check("both.npz --label-key y")


def test_bfloat16(check):
    narrow = SCORES.astype(ml_dtypes.bfloat16)
    np.save("narrow.npy", narrow)
    safetensors.save_file({"logits": narrow, "labels": LABELS, "other": LABELS}, "narrow.safetensors")
    for arguments in ("narrow.npy --labels labels.npy", "narrow.safetensors --key logits --label-key labels"):
        check(arguments, toprank.evaluate(narrow, LABELS, score_type="logits"))


def test_torch_files(check, run):
    torch = pytest.importorskip("torch")
    torch.save({"logits": torch.tensor(SCORES, requires_grad=True), "y": torch.tensor(LABELS), "epoch": 3}, "both.pt")
    check("both.pt --label-key y")
    torch.save(Trap(), "trap.pt")
    assert "unsafe" in run("eval trap.pt --labels labels.npy", fails=True)
    assert not Path("sprung").exists()


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


def test_parquet(check):
    table().set_index(RNG.permutation(40)).to_parquet("wide.parquet", row_group_size=7)
    assert check("wide.parquet --label-column label")["class_names"] == NAMES.tolist()
    pq.write_table(
        pa.table({"id": range(40), "logits": SCORES.tolist(), "y": LABELS}), "lists.parquet", row_group_size=9
    )
    check("lists.parquet --label-column y")


def test_shards_of_any_format_with_labels_cut_elsewhere(check):
    np.save("a.npy", SCORES[:11])
    np.save("none.npy", SCORES[:0])
    safetensors.save_file({"x": SCORES[11:30]}, "b.safetensors")
    np.savetxt("c.txt", SCORES[30:])
    np.save("y1.npy", LABELS[:25])
    np.savetxt("y2.txt", LABELS[25:])
    check("a.npy none.npy b.safetensors c.txt --labels y1.npy --labels y2.txt")


def test_labels_and_names_as_text(check):
    write("labels.txt", "\r\n".join(f" {name} " for name in NAMES[LABELS]) + "\r\n\r\n", "utf-8-sig")
    write("classes.txt", "\n".join(NAMES))
    assert check("scores.npy --labels labels.txt --classes classes.txt")["classes"] == NAMES.tolist()
    assert check("scores.npy --labels labels.npy --class-names a,b,c,d")["class_names"] == list("abcd")
    pandas.Series(NAMES[LABELS], name="label").to_csv("labels.csv")
    table(labels=None).to_csv("scores.csv")
    check("scores.csv --labels labels.csv")


def test_the_librarys_options_are_flags(check):
    weights, where = RNG.random(40), RNG.random(40) < 0.8
    table(labels=LABELS).assign(w=weights, keep=where).to_csv("all.csv")
    options = {"ignore_index": 2, "n_bins": 4, "confusion": False, "sample_weight": weights, "where": where}
    flags = (
        "-k 2,3 --ignore-index 2 --n-bins 4 --no-confusion --sample-weight-column w --where-column keep --n-threads 1"
    )
    check(
        f"all.csv --label-column label {flags}",
        toprank.evaluate(SCORES, LABELS, (2, 3), score_type="logits", **options),
    )


def test_binary_scores(check):
    pandas.DataFrame({"p": SCORES[:, 0], "label": np.where(LABELS > 1, "yes", "no")}).to_csv("binary.csv", index=False)
    check(
        "binary.csv --label-column label --classes no,yes",
        toprank.evaluate(SCORES[:, 0], LABELS > 1, score_type="logits"),
    )


CLEAN = table().to_csv(index=False)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,,\n  \n"),
        CLEAN.replace(",", " , ").rstrip(),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("label", "Label").replace("é", "e\u0301", 1),
        "Scores of run 3\n\n" + CLEAN,
        "Report, 2027,,,\n".replace("Report, 2027", '"Report, 2027",') + CLEAN,
        "Report, 2027\n" + CLEAN,
        table().to_csv(sep=";", decimal=","),
        table().to_csv(decimal=",", index=False),
        table().to_csv(sep="\t", index_label="sample_id", quoting=csv.QUOTE_ALL),
        table().to_csv(index_label=False),
        table(range(4), LABELS).to_csv(),
        table([7, 3, 5, 1], np.array([7, 3, 5, 1.0])[LABELS]).to_csv(index=False),
        table(["2", "1", "other", "0"], np.array(["2", "1", "other", "0"])[LABELS]).to_csv(index=False),
        table(["en", "id", "no", "fr"], LABELS).to_csv(index=False),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_a_table_as_people_save_it(check, text):
    write("scores.csv", text)
    check("scores.csv --label-column label")


@pytest.mark.parametrize(
    "options", [{}, {"header": False}, {"header": False, "sep": ";", "decimal": ","}, {"index": True}], ids=str
)
def test_a_table_with_a_header_of_numbers_or_none(check, options):
    table(None, None).to_csv("scores.csv", **{"index": False} | options)
    check("scores.csv --labels labels.npy")


def test_what_is_ambiguous_is_settled_by_the_flag_that_its_message_names(run, check):
    table(None, None).to_csv("indexed.csv", header=False)
    table(labels=None).assign(patient=RNG.permutation(900)[:40]).to_parquet("ids.parquet")
    table([7, 3, 5, 1], None).to_csv("numbered.csv", index=False)
    np.save("numbered.npy", np.array([7, 3, 5, 1])[LABELS])
    write("latin.csv", CLEAN, "cp1252")
    for arguments, flag, value in [
        ("indexed.csv --labels labels.npy", "--drop-column", "1"),
        ("ids.parquet --labels labels.npy", "--drop-column", "patient"),
        ("numbered.csv --labels numbered.npy", "--header", ""),
        ("latin.csv --label-column label", "--encoding", "cp1252"),
    ]:
        assert flag in run(f"eval {arguments}", fails=True)
        check(f"{arguments} {flag} {value}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,label\n0.5,0.1,a\n\n0.2,,b\n", "line 4, column 'b': the score is NaN"),
        ("a,b,label\n0.5,0.1,a\n0.5,0.1,a\n0.2,0.", "line 4: the other rows have 3 cells, but it has 2"),
        ("a,b,label\n0.5,0.1\n0.5,0.1,a\n0.2,0.3,b\n", "line 2: the other rows have 3 cells"),
        ("a,b,label\n0.5,0.1,a\n0.2,n/a,b\n", "line 3, column 'b': 'n/a' is not a number"),
        ("a,b,label\n0.5,0.1,a\n0.2,nan,b\n", "line 3, column 'b': the score is NaN, which usually"),
        ("a,b,label\n0.5,0.1,a\n0.2,0.3,\x1b[2J\n", "line 3: the label is '\\x1b[2J'"),
        ("a,b,label\n0.5,0.1,1\n0.2,0.3,2\n", "line 3: the label is 2, but the 2 classes are numbered 0 to 1; if the"),
        ("a;b;label\n0,5;0,1;a\n1.234;0,3;b\n", "line 3, column 'a': '1.234' is not a number; the decimal mark"),
        ("a;b;label\n1,500;2,250;a\n", "--decimal"),
        ("a,b,y\n0.5,0.1,a\n", "no column 'label'; it has 'a', 'b', 'y'"),
        ("a,b,label\n", "no rows"),
        ("", "empty"),
    ],
)
def test_a_bad_table_gets_its_place_named(run, text, message):
    write("bad.csv", text)
    assert message in run("eval bad.csv --label-column label", fails=True).partition("bad.csv")[2]


def test_a_bad_first_row_is_not_taken_for_a_header(run):
    write("bad.csv", "n/a,0.25\n0.5,0.75\n")
    assert "line 1, column '1': 'n/a' is not a number" in run("top bad.csv", fails=True)


def test_names_with_line_breaks_quotes_and_commas(check):
    names = np.array(["a\nb", 'c"', "d,e", "f"])
    table(names, names[LABELS]).to_csv("scores.csv")
    check("scores.csv --label-column label")


def test_one_column_with_decimal_commas_is_not_taken_for_two(run):
    write("one.csv", "0,25\n0,75\n")
    write("y.txt", "0\n1\n")
    assert "--delimiter" in run("eval one.csv --labels y.txt", fails=True)
    assert json.loads(run("eval one.csv --labels y.txt --threshold 0.5 --delimiter ; --json -"))["accuracy"] == 1


def test_bad_files(run):
    np.savez("two.npz", a=SCORES, b=SCORES)
    safetensors.save_file({"x": SCORES}, "x.safetensors")
    table(labels=None).to_parquet("x.parquet")
    for name in ("scores.npy", "two.npz", "x.safetensors", "x.parquet"):
        Path(f"cut-{name}").write_bytes(Path(name).read_bytes()[:-20])
        assert f"cut-{name}: it is truncated" in run(f"eval cut-{name} --labels labels.npy", fails=True)
    with Path("boast.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**9, 10**6)})
    np.save("trap.npy", np.array([Trap()]))
    np.save("short.npy", SCORES[:39])
    np.save("narrow.npy", SCORES[:1, :3])
    np.save("nan.npy", np.where(np.arange(40)[:, None] == 33, np.nan, SCORES)[20:])
    np.save("half.npy", SCORES[:20])
    table(labels=None)[:30].to_csv("short.csv")
    table(NAMES[::-1], None)[:10].to_csv("reordered.csv")
    pq.write_table(pa.table({"x": [[1.0, 2.0]] * 39 + [None]}), "null.parquet")
    pq.write_table(pa.table({"x": [[1.0, 2.0], [1.0], [1.0, 2.0, 3.0]] + [[1.0, 2.0]] * 37}), "ragged.parquet")
    np.save("zeros.npy", LABELS * 0)
    for files, message in [
        ("two.npz", "'a', 'b'; say which to read with --key"),
        ("boast.npy", "header claims shape (1000000000, 1000000)"),
        ("trap.npy", "pickled"),
        ("missing.npy", "missing.npy: No such file"),
        ("scores.xlsx", "extension"),
        ("short.npy", "short.npy has 39 rows, but zeros.npy has 40"),
        ("short.csv", "short.csv has 30 rows, but zeros.npy has 40"),
        ("short.csv short.csv", "has 60 rows, but zeros.npy has 40"),
        ("short.npy narrow.npy", "narrow.npy: its rows have shape (3,)"),
        ("short.csv reordered.csv", "reordered.csv: its columns are"),
        ("half.npy nan.npy", "nan.npy, row 13, column 0: the score is NaN"),
        ("half.npy nan.npy", "--nan-policy last"),
        ("null.parquet", "row 39, column 0: the score is NaN"),
        ("ragged.parquet", "row 1, column 'x'"),
    ]:
        assert message in run(f"eval {files} --labels zeros.npy", fails=True)
    assert not Path("sprung").exists()


def test_predictions(check):
    best, confidence = oracle.order(SCORES)[:, :2], RNG.random(40)
    for names in (np.arange(4), np.array(["1", "2", "a", "b"])):
        frame = pandas.DataFrame(
            {"true": names[LABELS], "first": names[best[:, 0]], "second": names[best[:, 1]], "p": confidence}
        )
        frame.to_csv("preds.csv", sep=";", decimal=",")
        expected = toprank.evaluate_predictions(y_true=LABELS, y_pred=best, confidence=confidence, k=(1, 2))
        columns = "--prediction-column first --prediction-column second --confidence-column p"
        check(f"preds.csv --label-column true {columns} -k 1,2", expected)


def test_multilabel(check, run):
    truth, retrieved = RNG.random((40, 4)) < 0.4, scipy.sparse.csr_array(SCORES * (SCORES > 0))
    scipy.sparse.save_npz("truth.npz", scipy.sparse.csr_array(truth))
    scipy.sparse.save_npz("a.npz", retrieved[:9])
    scipy.sparse.save_npz("b.npz", retrieved[9:].tocoo())
    np.save("a.npy", SCORES[:9])
    np.save("b.npy", SCORES[9:])
    pandas.DataFrame(truth * 1, columns=NAMES).to_csv("truth.csv")
    for arguments in ("scores.npy --labels truth.npz", "a.npy b.npy --labels truth.csv"):
        check(f"{arguments} --multilabel --threshold 0", toprank.evaluate_multilabel(SCORES, truth, threshold=0))
    check("a.npz b.npz --labels truth.npz --multilabel --html page.html", toprank.evaluate_multilabel(retrieved, truth))
    assert "nDCG" in Path("page.html").read_text()
    assert "--multilabel" in run("eval scores.npy --labels truth.npz", fails=True)


def test_top(run):
    values, indices = toprank.top_k(SCORES, 2)
    run("top scores.npy -k 2 --output best.parquet")
    run("top scores.npy -k 2 -o best.npz")
    assert pq.read_table("best.parquet").to_pydict() == {"indices": indices.tolist(), "values": values.tolist()}
    assert np.array_equal(np.load("best.npz")["indices"], indices)
    frame = pandas.read_csv(io.StringIO(run("top scores.npy -k 2")))
    assert np.array_equal(frame[["index_1", "index_2"]], indices)
    assert np.array_equal(frame[["score_1", "score_2"]], values)
    assert json.loads(run("eval best.parquet --prediction-column indices --labels labels.npy -k 2 --json -"))[
        "top_k_accuracy"
    ] == {"2": toprank.top_k_accuracy(SCORES, LABELS, 2)}


def test_names_stay_text_in_a_spreadsheet(run):
    write("names.txt", '=cmd()\n@x\n\x1b[2J\n"a,b"')
    np.save("row.npy", [4, 3, 2, 1])
    [_, row] = csv.reader(io.StringIO(run("top row.npy --class-names names.txt")))
    assert row[1::3] == ["'=cmd()", "'@x", "\\x1b[2J", '"a,b"']


def test_compare(run):
    table().to_csv("a.csv")
    table().assign(fig=0.5).to_csv("b.csv")
    table(labels=NAMES[LABELS[::-1]]).to_csv("c.csv")
    np.save("b.npy", table(labels=None).assign(fig=0.5))
    expected = toprank.compare({"a": SCORES, "b": np.load("b.npy")}, LABELS, 2, baseline="b")
    for arguments in (
        "scores.npy b.npy --labels labels.npy --baseline b.npy",
        "a.csv b.csv --label-column label --baseline b.csv",
    ):
        found = json.loads(run(f"compare {arguments} -k 2 --json -"))
        assert [*found["difference"].values()] == [*expected.difference.values()]
        assert [*found["p_value"].values()] == [*expected.p_value.values()]
    assert "labels differ" in run("compare a.csv c.csv --label-column label", fails=True)


def test_the_page_is_one_file(run):
    run("eval scores.npy --labels labels.npy --score-type logits --html page.html --class-names <i>,b,c,d")
    page = Path("page.html").read_text()
    assert page.count("src=") == page.count('src="data:image/png') == 3
    assert "<i>" not in page


def test_outputs_appear_whole_and_never_replace_an_input(run):
    Path("link.npz").symlink_to("scores.npy")
    np.save("nan.npy", np.vstack([SCORES, [[np.nan] * 4]]))
    write("best.csv", "old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "is an input" in run("eval scores.npy --labels labels.npy --json ./labels.npy", fails=True)
    assert "is an input" in run("top scores.npy -o link.npz", fails=True)
    assert "one place" in run("eval scores.npy --labels labels.npy --json a --html a", fails=True)
    assert "cannot write" in run("eval scores.npy --labels labels.npy --json a --html nowhere/a", fails=True)
    assert "NaN" in run("top nan.npy -o best.csv", fails=True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_info_and_help_load_no_reader():
    script = (
        "import sys, atexit; atexit.register(lambda: print(*{'pyarrow', 'scipy', 'matplotlib'} & set(sys.modules)))\n"
    )
    for arguments, expected in (("info", "simd: "), ("--help", "toprank eval"), ("eval --help", "toprank eval")):
        command = [sys.executable, "-c", script + "from toprank.cli import main; main()", *arguments.split()]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        assert expected in printed
        assert printed.endswith("\n\n")


def test_without_its_extra_it_says_what_to_install():
    script = "import sys; sys.modules['click'] = None; from toprank.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "[cli]" in done.stderr


@pytest.mark.parametrize("ending", ["closed pipe", "Ctrl-C"])
def test_it_ends_cleanly(ending):
    np.save("long.npy", RNG.random((100_000, 8)))
    with subprocess.Popen(
        [*COMMAND, "top", "long.npy"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=interruptible
    ) as process:
        assert process.stdout.readline().startswith(b"index_1")
        if ending == "Ctrl-C":
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert process.stderr.read().strip() == b""
        assert process.wait() == (130 if ending == "Ctrl-C" else -signal.SIGPIPE)


def interruptible(set_handler=signal.signal):
    """A shell's background job inherits an ignored SIGINT."""
    set_handler(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("yes,no,maybe,label / 3,7,1,1 / 9,1,2,0 / 4,6,0,1", "column 'no'"),
        ("patient,a,b,label / 101,5,1,0 / 205,1,7,1 / 150,9,2,0", "column 'patient'"),
        ("fold,a,b,label / 0,.9,.1,0 / 0,.1,.9,1", "column 'fold'"),
        (",a,b,label / 0.0,.9,.1,0 / 0.5,.1,.9,1", "column ''"),
        ("id,a,b,label / 1.1,.9,.1,0 / 1.2,.1,.9,1 / 1.3,.8,.2,0", "column 'id'"),
        ("a,b,target,label / -1.5,-2.5,0,0 / -3.1,-0.4,0,1", "column 'target'"),
        ("cat,dog,confidence,label / .9,.1,.95,cat / .2,.8,.85,dog", "column 'confidence'"),
        ("cat,dog,label / .9,.1,.05,cat / .2,.8,.1,dog", "has 3 cells, but the data have 4"),
    ],
)
def test_no_other_column_becomes_a_class_unnoticed(run, text, named):
    write("scores.csv", lines(text))
    assert named in run("eval scores.csv --label-column label", fails=True)


@pytest.mark.parametrize(
    "text",
    [
        "yes,no,label / 0.0,1.0,no / 1.0,0.0,yes",
        "a,b,c,label / .9,.1,0,a / 0,0,1,c / .2,.8,0,b",
        "imageId,a,b,label / 101.0,9,1,0 / 205.0,1,9,1 / 150.0,8,2,0",
        "prob_0,prob_1,prob_10,prob_2,label / .1,.1,.1,.7,2 / .7,.1,.1,.1,0",
        "Results, epoch 3, seed 1 / cat,dog,label / .9,.1,cat / .2,.8,dog",
        "2024 / # cat,dog,label / .9,.1,cat / .2,.8,dog",
        '"cat", "dog", "label" / .9, .1, "cat" / .2, .8, "dog"',
        "   cat    dog  label /  0.900  0.100      0 /  0.200  0.800      1",
    ],
)
def test_small_typed_tables(run, text):
    write("scores.csv", lines(text))
    assert json.loads(run("eval scores.csv --label-column label --json -"))["accuracy"] == 1


@pytest.mark.parametrize("header", ["2,1,0", "10,20,30", "0.0,1.0,2.0", "0,1,2"])
def test_a_header_of_numbers_above_some_whole_rows_is_asked_about(run, header):
    write("scores.csv", lines(f"{header} / .9,.1,0 / 1,0,0"))
    assert "--header" in run("top scores.csv", fails=True)
    assert run("top scores.csv --header").count("\n") == 3


def test_each_kind_of_file_has_its_own_header_flag(run):
    write("scores.csv", lines("0,1 / 1,0 / .1,.9"))
    write("labels.txt", lines("animal / a / b"))
    run("eval scores.csv --header --labels labels.txt --classes a,b", fails=True)
    assert "100.00%" in run("eval scores.csv --header --labels labels.txt --labels-header --classes a,b -k 1")


def test_ids_that_show_another_order_are_joined(run):
    write("scores.csv", lines("id,a,b / 0,.9,.1 / 1,.2,.8"))
    write("labels.csv", lines("id,label / 1,b / 0,a"))
    assert json.loads(run("eval scores.csv --labels labels.csv --json -"))["accuracy"] == 1
    assert run("top scores.csv --class-names labels.csv") == run("top scores.csv")
    assert "header has them as" in run("top scores.csv --class-names b,a", fails=True)


def test_labels_of_bytes_booleans_and_mixed_kinds(run, check):
    np.save("bytes.npy", np.char.encode(NAMES[LABELS]))
    table(labels=None).to_csv("scores.csv")
    check("scores.csv --labels bytes.npy")
    pandas.DataFrame(SCORES > 0, columns=NAMES).to_csv("truth.csv", index=False)
    check("scores.csv --labels truth.csv --multilabel", toprank.evaluate_multilabel(SCORES, SCORES > 0))
    write("mixed.csv", lines("true,pred / 1,1 / 2,2 / 2,none"))
    write("apart.csv", lines("true,pred / cat,0 / dog,1"))
    assert "66.67%" in run("eval mixed.csv --label-column true --prediction-column pred")
    assert "same kind" in run("eval apart.csv --label-column true --prediction-column pred", fails=True)


def test_a_list_column_beside_columns_of_scores_is_asked_about(run, check):
    table().assign(embedding=[[1.0, 2.0]] * 40).to_parquet("both.parquet")
    assert "--drop-column 'embedding'" in run("eval both.parquet --label-column label", fails=True)
    check("both.parquet --label-column label --drop-column embedding")


def test_blank_rows_at_different_places_stop_the_run(run):
    write("predicted.csv", lines("pred / cat /  / dog / dog"))
    write("true.csv", lines("label / cat / cat /  / dog"))
    assert "blank rows" in run("eval predicted.csv --prediction-column pred --labels true.csv", fails=True)


def test_a_column_called_label_needs_no_flag_in_the_labels_file(run):
    write("scores.csv", lines("a,b / .9,.1 / .2,.8"))
    write("labels.csv", lines("label,Remarks / a,fine / b,blurred"))
    assert json.loads(run("eval scores.csv --labels labels.csv --json -"))["accuracy"] == 1
