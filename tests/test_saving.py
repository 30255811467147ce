"""Evaluators in files: in the library, on the command line, and as earlier versions wrote them."""

import datetime as dt
import enum
import io
import json
import math
import os
import tracemalloc
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

import toprank
from command import lines, run, write  # noqa: F401
from reports import assert_same, flattened
from toprank import Evaluator, MultilabelEvaluator

# ruff: noqa: F811

DATA = Path(__file__).parent.resolve() / "data"
SINGLE, BINARY, MULTILABEL = (DATA / f"format-1-{name}.npz" for name in ("single-label", "binary", "multilabel"))
AVERAGE_PRECISION = ("average_precision", "mean_average_precision")


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(evaluator):
    buffer = io.BytesIO()
    evaluator.save(buffer)
    return buffer.getvalue()


def loaded(content):
    return toprank.load(io.BytesIO(content))


def reloaded(evaluator):
    return loaded(saved(evaluator))


def edited(path, edit, write_archive=np.savez):
    """The bytes of a file after `edit(header, arrays)`."""
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["toprank"].tobytes())
    edit(header, arrays)
    buffer = io.BytesIO()
    write_archive(buffer, **arrays | {"toprank": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return buffer.getvalue()


# The files in data/ are never written again. The figures follow by hand from the rows that each test lists.


def test_format_1_single_label():
    """Probabilities of cat, dog and émeu; label; weight. A fifth row has the ignored label.

    .7 .2 .1 cat 1 / .6 .3 .1 dog 2 / .1 .1 .8 émeu .5 / .4 .4 .2 dog .5
    """
    evaluator = toprank.load(SINGLE)
    report = evaluator.report()
    assert (report.n_samples, report.n_ignored, report.class_names) == (4, 1, ("cat", "dog", "émeu"))
    assert (report.top_k_accuracy, report.tie_range[1], report.mrr) == ({1: 0.375, 2: 1}, (0.375, 0.5), 0.6875)
    assert report.mrr_tie_range == (0.6875, 0.75)
    assert report.confusion.toarray().tolist() == [[1, 0, 0], [2.5, 0, 0], [0, 0, 0.5]]
    assert report.per_class.top_k_accuracy[2].tolist() == [1, 1, 1]
    assert report.interval[1] == pytest.approx((0.0740666, 0.8181981))
    assert report.calibration.log_loss == pytest.approx(0.8335844)
    assert report.calibration.ece == pytest.approx(0.3)
    options = {"score_type": "probabilities", "n_bins": 4, "classes": ["cat", "dog", "émeu"], "ignore_index": "?"}
    evaluator.merge(Evaluator(k=(1, 2), **options)).update([[0.1, 0.8, 0.1]], ["dog"])
    assert evaluator.report().accuracy == 0.5


def test_format_1_binary():
    """Probability and label: .9 1 / .8 0 / .4 1 / .2 0 / .1 0, with a threshold of .3."""
    report = toprank.load(BINARY).merge(Evaluator(score_type="probabilities", threshold=0.3, n_bins=2)).report()
    assert (report.accuracy, report.confusion.toarray().tolist()) == (0.8, [[2, 1], [0, 2]])
    assert (report.calibration.binary, [one.count for one in report.calibration.bins]) == (True, [3, 2])
    assert (report.calibration.ece, report.calibration.log_loss) == pytest.approx((0.2, 0.5919186))


def test_format_1_multilabel():
    """Scores; labels; weight, with a threshold of .5: .9 .2 .6 {0, 2} .1 / .7 .6 .1 {1} 3 / .1 .2 .8 {} 2."""
    report = toprank.load(MULTILABEL).merge(MultilabelEvaluator(k=(1, 2), threshold=0.5)).report()
    assert (report.n_samples, report.n_unlabeled, report.average_precision) == (3, 1, None)
    assert report.precision_at == pytest.approx({1: 1 / 31, 2: 16 / 31})
    assert report.recall_at == pytest.approx({1: 0.5 / 31, 2: 1})
    assert report.hit_at == pytest.approx({1: 1 / 31, 2: 1})
    assert report.ndcg_at == pytest.approx({1: 1 / 31, 2: 0.6428352})
    counts = [getattr(report.per_class, name) for name in ("tp", "fp", "fn", "tn")]
    np.testing.assert_allclose(counts, [[0.1, 3, 0.1], [3, 0, 2], [0, 0, 0], [2, 2.1, 3]], rtol=1e-15)
    assert (report.mrr_at, report.map_at, report.capped_map_at) == (None, None, None)


def test_format_1_ranking():
    """Scores; grades; weight: .9 .5 .1 / 1 3 0 / 1, then .7 .7 .1 / 0 1 1 / 2, then .1 .2 .8 / 0 0 0 / 1.

    The second row excludes label 2.
    """
    options = {"unlabeled": "zero", "label_weight": [1, 2, 4]}
    report = toprank.load(DATA / "format-1-ranking.npz").merge(toprank.RankingEvaluator((1, 2), **options)).report()
    assert (report.n_samples, report.n_unlabeled, report.n_tie_broken, report.n_excluded_relevant) == (3, 1, 1, 1)
    assert (report.precision_at, report.mrr_at, report.map_at) == (
        {1: 0.25, 2: 0.5},
        {1: 0.25, 2: 0.5},
        {1: 0.125, 2: 0.375},
    )
    assert report.ndcg_at[2] == pytest.approx((0.7967076 + 2 * 0.3868528) / 4)
    assert report.psp_at == pytest.approx({1: 1 / 10, 2: 7 / 15})
    assert (report.per_label.retrieved[2].tolist(), report.per_label.hits[2].tolist()) == ([3, 4, 1], [1, 3, 0])


@pytest.mark.parametrize("kind", ["scores", "binary", "predictions", "multilabel"])
def test_any_split_merges_to_one_call(kind, rng, cases):
    for _ in cases:
        n_rows, n_classes = int(rng.integers(1, 60)), 2 if kind == "binary" else int(rng.choice([2, 7, 300]))
        rows = {"scores": rng.integers(-3, 4, (n_rows, n_classes)) / 2, "y_true": rng.integers(0, n_classes, n_rows)}
        options = {"k": [None, (3, 1), (2, 150)][rng.integers(3)], "score_type": [None, "logits"][rng.integers(2)]}
        make, method, whole = Evaluator, "update", toprank.evaluate
        if kind == "multilabel":
            make, whole, rows["y_true"] = (
                MultilabelEvaluator,
                toprank.evaluate_multilabel,
                rng.random(rows["scores"].shape) < 0.3,
            )
            rows["y_true"][0, 0] = True
        else:
            options["confusion"] = bool(rng.integers(2))
        if kind == "scores":
            rows["scores"][rng.integers(n_rows), 0] = rng.choice([0, -np.inf, np.inf, np.nan])
            options["nan_policy"] = "last"
        if kind == "binary":
            rows["scores"], options["threshold"] = rows["scores"][:, 0], 0.5
        if kind == "predictions":
            method, whole, options = "update_predictions", toprank.evaluate_predictions, options | {"k": None}
            rows = {"y_pred": rng.integers(-1, n_classes, n_rows), "y_true": rows["y_true"]}
            options["n_classes"] = n_classes
        if rng.integers(2):
            rows["sample_weight"] = rng.integers(1, 9, n_rows) / 4
        rows["where"] = (rng.random(n_rows) < 0.8) | (np.arange(n_rows) == 0)

        parts = []
        for some in np.split(rng.permutation(n_rows), np.sort(rng.integers(0, n_rows + 1, rng.integers(4)))):
            parts.append(make(**options))
            if len(some):
                getattr(parts[-1], method)(**{name: values[some] for name, values in rows.items()})
        total = make(**options)
        for place in rng.permutation(len(parts)):
            total = reloaded(total.merge(reloaded(parts[place])))
        assert_same(total.report(), whole(**rows, **options), but=AVERAGE_PRECISION)


@pytest.mark.parametrize(
    "classes",
    [
        ["a", "b\0", "\udc80é"],
        np.array(["a", "bc", ""]),
        np.array(["a", "bc", ""], np.dtypes.StringDType()),
        list(np.array(["a", "bc", ""])),
        [b"a", b"\xff\0", b""],
        [True, False],
        np.array([3, 1], ">i2"),
        np.array([0.1, np.inf], np.float32),
        [2**64 - 1, 2**64 - 2],
        [10**40, -(10**40) - 1],
        np.array(["2020-01-01", "2021-01-01"], "M8[ns]"),
        [dt.date(2020, 1, 1), dt.datetime(2020, 1, 1, 3, tzinfo=dt.UTC), dt.time(4), dt.timedelta(-1, 2, 3)],
        ["1", 1, 2.5, b"1", Decimal("0.10"), np.int8(7), np.datetime64("2020-01")],
        np.fromiter([("a", 1), ("a", 2)], object),
    ],
    ids=ascii,
)
def test_classes_come_back(classes):
    evaluator = Evaluator(classes=classes)
    evaluator.update(np.eye(len(classes)), classes)
    back = reloaded(evaluator)
    assert_same(back.report(), evaluator.report())
    assert back.report().classes.tolist() == evaluator.report().classes.tolist()
    back.merge(Evaluator(classes=classes)).update(np.eye(len(classes)), classes)
    assert (back.report().n_samples, back.report().accuracy) == (2 * len(classes), 1)


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": -math.inf},
        {"k": (7, 2, 10**30)},
        {"class_names": ["a", math.nan, None]},
        {"class_names": np.array([1, np.nan])},
        {"ignore_index": -100, "axis": 1, "nan_policy": "last", "n_bins": 3, "confusion": False},
        {"classes": ["a", "b"], "ignore_index": "void"},
    ],
    ids=str,
)
def test_options_come_back(options):
    back = reloaded(Evaluator(**options))
    assert saved(back.merge(Evaluator(**options))) == saved(Evaluator(**options))
    with pytest.raises(ValueError, match="differ in"):
        back.merge(Evaluator())


def test_a_default_k_stays_apart_from_a_stated_one():
    reloaded(Evaluator(n_classes=9)).update_predictions(y_pred=[1], y_true=[1])
    with pytest.raises(ValueError, match="k=5 needs more"):
        reloaded(Evaluator((1, 5), n_classes=9)).update_predictions(y_pred=[1], y_true=[1])


def test_threads_belong_to_the_machine():
    assert saved(Evaluator(n_threads=1)) == saved(Evaluator())
    assert toprank.load(SINGLE, n_threads=3)._settings.n_threads == 3
    with pytest.raises(ValueError, match=r"^n_threads"):
        toprank.load(SINGLE, n_threads=0)


def test_one_long_name_costs_its_length():
    assert len(saved(Evaluator(class_names=["x" * 100_000, *map(str, range(1000))]))) < 120_000


@pytest.mark.parametrize("dated", [False, True])
def test_column_names_come_back(dated):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame([[0.9, 0.1]], columns=pd.date_range("2020", periods=2) if dated else ["cat", "dog"])
    evaluator = Evaluator()
    evaluator.update(frame, [0 if dated else "cat"])
    back = reloaded(evaluator)
    with pytest.raises(ValueError, match="one order"):
        back.update(frame.iloc[:, ::-1], [0 if dated else "cat"])
    back.update(frame.to_numpy(), [1 if dated else "dog"])
    assert back.report().accuracy == 0.5


@pytest.mark.parametrize("odd", [object(), enum.Enum("Pet", "cat").cat, enum.Enum("Pet", "cat", type=int).cat])
def test_what_cannot_be_stored_leaves_the_old_file(odd):
    write("state", "old")
    with pytest.raises(TypeError, match="cannot save classes"):
        Evaluator(classes=["a", odd]).save("state")
    assert Path("state").read_text() == "old"


def test_a_path_is_written_whole_under_its_own_name(monkeypatch):
    toprank.load(BINARY).save("state")
    Path("link").symlink_to("state")
    toprank.load(SINGLE).save(Path("link"))
    with pytest.raises(FileNotFoundError, match="absent/state"):
        Evaluator().save("absent/state")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        Evaluator().save("state")
    assert sorted(path.name for path in Path().iterdir()) == ["link", "state"]
    assert toprank.load("state").report().n_classes == 3


@pytest.mark.parametrize("file", [b"PK", io.StringIO(), 3])
def test_what_is_no_file(file):
    for call in (toprank.load, Evaluator().save):
        with pytest.raises(TypeError, match="binary file object"):
            call(file)


@pytest.mark.parametrize(
    ("path", "total", "metric"),
    [(SINGLE, "reciprocal_rank", "mrr"), (SINGLE, "confidence_bins", "calibration"), (MULTILABEL, "outcomes", "micro")],
)
def test_an_absent_total_gives_none(path, total, metric):
    older = loaded(edited(path, lambda header, _: header["totals"].pop(total)))
    assert getattr(older.report(), metric) is None
    assert toprank.load(path).merge(older).report().to_dict()[metric] is None


def test_what_a_later_release_adds_does_no_harm():
    def add(header, arrays):
        header["new"] = header["size"]["new"] = header["options"]["new"] = {"new": 1}
        header["totals"] |= {"new": {"form": "array"}, "newer": {"form": "tree"}}
        arrays["totals/new"] = np.array([-1, np.inf])

    later = edited(SINGLE, add)
    assert_same(reloaded(loaded(later)).report(), toprank.load(SINGLE).report())
    assert loaded(later).merge(loaded(later), toprank.load(SINGLE)).report().n_samples == 12


def test_foreign_and_newer_files():
    np.savez("arrays.npz", header=np.arange(3))
    for content, message in [
        (b"", "empty"),
        (b"a,b\n1,2\n", "not a saved evaluator"),
        (Path("arrays.npz").read_bytes(), "not a saved evaluator"),
        (SINGLE.read_bytes() * 2, "more than one"),
        (edited(SINGLE, lambda header, _: header.update(format=2)), "newer.*format 2"),
        (edited(SINGLE, lambda header, _: header.update(kind="other")), "newer.*'other'"),
        (edited(SINGLE, lambda *_: None, np.savez_compressed), "compressed"),
    ]:
        with pytest.raises(ValueError, match=message):
            loaded(content)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("confusion/firsts", np.int32([0, 1, 3])),
        ("confusion/firsts", np.int32([-1, 1, 2])),
        ("confusion/firsts", np.int32([1, 0, 2])),
        ("confusion/firsts", np.int32([0, 0, 2])),
        ("confusion/firsts", np.int16([0, 1, 2])),
        ("confusion/seconds", np.int32([0, 0, 3])),
        ("confusion/seconds", np.int32([-2, 0, 2])),
        ("confusion/seconds", np.int32([-1, 0, 2])),
        ("confusion/counts", np.ones(4)),
        ("confusion/counts", np.ones(3, np.float32)),
        ("confusion/counts", np.full(3, np.nan)),
        ("ranks", np.ones(3)),
        ("n_unpredicted", -1),
        ("loss", np.ones(2)),
        ("loss", np.array(None)),
    ],
)
def test_a_wrong_total_is_refused(name, values):
    with pytest.raises(ValueError, match=f"damaged.*{name.partition('/')[0]}"):
        loaded(edited(SINGLE, lambda _, arrays: arrays.update({f"totals/{name}": values})))


@pytest.mark.parametrize(
    "edit",
    [
        lambda header: header["totals"].pop("ranks"),
        lambda header: header["totals"]["confusion"].update(shape=[9, 9]),
        lambda header: header["size"].update(n_classes=4),
        lambda header: header["size"].update(n_samples=-1),
        lambda header: header["size"].update(depth="3"),
        lambda header: header["options"].update(n_bins=5),
        lambda header: header["options"].update(confusion=False),
        lambda header: header.update(column_classes=["one"]),
        lambda header: header.pop("options"),
    ],
)
def test_a_wrong_header_is_refused(edit):
    with pytest.raises(ValueError, match="damaged"):
        loaded(edited(SINGLE, lambda header, _: edit(header)))


def test_a_claimed_shape_is_not_allocated():
    with zipfile.ZipFile("state", "w") as archive, archive.open("toprank.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "|u1", "fortran_order": False, "shape": (10**9,)})
    toprank.load(SINGLE)  # so that imports are not counted
    tracemalloc.start()
    with pytest.raises(ValueError, match="'state': it is damaged"):
        toprank.load("state")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10**6


@pytest.mark.parametrize("path", [SINGLE, MULTILABEL], ids=lambda path: path.stem)
def test_a_cut_or_a_flipped_bit_never_changes_a_figure(path, rng, cases):
    content = path.read_bytes()
    for _ in cases:
        with pytest.raises(ValueError, match="truncated"):
            loaded(content[: rng.integers(len(content))])
        flipped = bytearray(content)
        flipped[rng.integers(len(content))] ^= 1 << int(rng.integers(8))
        try:
            evaluator = loaded(flipped)
        except ValueError:
            continue
        assert saved(evaluator) == saved(loaded(content))


class TestCommandLine:
    @pytest.fixture(autouse=True)
    def jobs(self, rng):
        pytest.importorskip("click")
        pytest.importorskip("pyarrow")
        for job in (1, 2):
            arrays = {"x": rng.normal(size=(40, 6)), "y": rng.integers(0, 6, 40), "p": rng.integers(0, 6, 40)}
            np.savez(f"in{job}.npz", **arrays, sets=rng.random((40, 6)) < 0.3)

    @pytest.mark.parametrize(
        "flags",
        [
            "--key x --label-key y --score-type logits",
            "--prediction-key p --label-key y --n-classes 8",
            "--prediction-key p --label-key y --classes 5,4,3,2,1,0",
            "--key x --label-key sets --multilabel --threshold 0",
            "--prediction-key p --label-key sets --multilabel",
        ],
    )
    def test_merged_jobs_equal_one_run(self, run, flags):
        def figures(command):
            fields = json.loads(run(f"{command} --json - --per-class"))
            return flattened(fields | dict.fromkeys(("input", *AVERAGE_PRECISION)))

        for job in (1, 2):
            run(f"eval in{job}.npz {flags} --save job{job}")
        whole = pytest.approx(figures(f"eval in1.npz in2.npz {flags}"))
        assert figures("merge job2 job1 --save both") == whole
        assert figures("merge both") == whole

    @pytest.mark.parametrize("path", [SINGLE, MULTILABEL], ids=lambda path: path.stem)
    def test_the_page_and_the_printout_name_the_files(self, run, path):
        pytest.importorskip("matplotlib")
        toprank.load(path).save("job")
        assert run("merge job --html page.html") == f"{toprank.load(path).report()}\n\nMerged 'job'.\n"
        assert "Merged" in Path("page.html").read_text()

    def test_refusals(self, run):
        scores = "eval in1.npz --key x --label-key y"
        run(f"{scores} --save a")
        run(f"{scores} --n-bins 3 --save bins")
        Path("soft").symlink_to("a")
        Path("hard").hardlink_to("a")
        Evaluator().save("empty")
        MultilabelEvaluator().save("sets")
        narrow = Evaluator()
        narrow.update([[1, 2, 3]], [0])
        narrow.save("narrow")
        write("preds.csv", lines("true,guess / cat,cat / dog,cat"))
        for command, message in {
            "merge a a": "a and a are the same file",
            "merge a soft": "a and soft are the same file",
            "merge hard a": "hard and a are the same file",
            "merge a bins": "a and bins: cannot merge evaluators that differ in",
            "merge empty a narrow": "a and narrow: there are 3 classes",
            "merge a sets": "a and sets: they hold different kinds",
            "merge empty": "'empty': ",
            "merge a in1.npz": "'in1.npz': it is not a saved evaluator",
            "merge a absent": "absent: No such file",
            "merge a empty --save soft": "soft: it is an input",
            "merge a --json x --html y --save y": "y: two outputs",
            f"{scores} --save in1.npz": "in1.npz: it is an input",
            "eval preds.csv --label-column true --prediction-column guess --save b": "--classes or --n-classes",
        }.items():
            assert message in run(command, fails=True)
