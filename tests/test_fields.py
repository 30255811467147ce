"""The table of fields, and the fields that describe a report."""

import copy
import inspect
import json
from types import SimpleNamespace

import numpy as np
import pytest

import toprank
from toprank._reports.fields import field
from toprank._reports.row_metrics import RowMetrics

SCORES, LABELS = np.array([[2.0, 1, 0], [1, 1, 0], [0, 2, 1], [0, 1, 2]]), np.array([0, 1, 2, 2])
RATES = ["precision", "recall", "specificity", "f1"]


def single_label():
    return toprank.evaluate(SCORES, LABELS, k=2, score_type="logits")


def multilabel():
    return toprank.evaluate_multilabel(SCORES, np.eye(3)[LABELS], k=2, score_type="logits")


def without(report, total):
    """The report of a file that lacks a total."""
    totals, lacking = report._totals, copy.copy(report)
    assert total in totals.sums
    sums = {name: value for name, value in totals.sums.items() if name != total}
    vars(lacking)["_totals"] = SimpleNamespace(header=totals.header, sums=sums)
    return lacking


def test_one_declaration_makes_a_field_lazy_read_only_and_exported():
    calls = []

    class Extended(toprank.Report):
        @field("reciprocal_rank", scalar="toy_{}")
        def toy(self):
            calls.append(1)
            return {k: k / 4 for k in self.ks}

        @field("no_such_total", scalar="absent")
        def absent(self):
            raise AssertionError

        @field(per_class=True)
        def ones(self):
            return np.ones(self.n_classes)

    plain = single_label()
    report = Extended(plain._settings, plain._totals)
    assert calls == []
    report.toy.clear()
    assert report.scalars() == plain.scalars() | {"toy_2": 0.5}
    assert report.to_dict() == plain.to_dict() | {"toy": {"2": 0.5}, "absent": None}
    assert report.to_dict(per_class=True)["ones"] == [1, 1, 1]
    assert not report.ones.flags.writeable
    assert calls == [1]


def test_the_scalars_keys():
    averages = {f"{kind}_{rate}" for kind in ("macro", "weighted") for rate in RATES}
    assert set(single_label().scalars()) == averages | {
        *("accuracy", "balanced_accuracy", "top_2_accuracy", "macro_top_2_accuracy"),
        *("mcc", "mrr", "ece", "mce", "log_loss"),
    }
    assert set(multilabel().scalars()) == averages | {
        *("precision_at_2", "recall_at_2", "ndcg_at_2", "hit_at_2", "mean_average_precision"),
        *("mrr_at_2", "map_at_2", "capped_map_at_2"),
        *(f"micro_{rate}" for rate in RATES),
    }


@pytest.mark.parametrize(
    ("build", "total", "names"),
    [
        (single_label, "tied_ranks", {"tie_range"}),
        (single_label, "reciprocal_rank", {"mrr", "mrr_tie_range"}),
        (single_label, "reciprocal_rank_ties_lose", {"mrr_tie_range"}),
        (single_label, "reciprocal_rank_ties_gain", {"mrr_tie_range"}),
        (single_label, "confidence_bins", {"calibration"}),
        (multilabel, "hits_at", {"precision_at"}),
        (multilabel, "recall_at", {"recall_at"}),
        (multilabel, "ndcg_at", {"ndcg_at"}),
        (multilabel, "any_hit_at", {"hit_at"}),
        (multilabel, "mrr_at", {"mrr_at"}),
        (multilabel, "map_at", {"map_at"}),
        (multilabel, "capped_map_at", {"capped_map_at"}),
        (multilabel, "labeled_weight_squares", {"interval"}),
        (multilabel, "outcomes", {"per_class", "micro", "macro", "weighted"}),
    ],
)
def test_a_missing_total_gives_none_for_its_fields_alone(build, total, names):
    whole, lacking = build(), without(build(), total)
    assert [getattr(lacking, name) for name in names] == [None] * len(names)
    expected = whole.to_dict(per_class=True)
    expected["interval"] = {name: part for name, part in expected["interval"].items() if name not in names}
    assert lacking.to_dict(per_class=True) == expected | dict.fromkeys(names)
    assert lacking.scalars().items() <= whole.scalars().items()
    assert "None" not in str(lacking) + lacking.to_html()
    json.dumps(lacking.to_dict(per_class=True), allow_nan=False)


def test_calibration_without_its_losses():
    report = without(without(single_label(), "loss"), "n_infinite_losses")
    assert (report.calibration.log_loss, report.calibration.n_zero_probability) == (None, None)
    assert report.calibration.ece == single_label().calibration.ece
    assert "log loss" not in str(report)


@pytest.mark.parametrize("k", [1, 2, 7, 100, 120])
def test_the_figures_at_any_k_are_those_of_asking_for_it(rng, k):
    scores, labels, weights = rng.integers(0, 40, (200, 130)), rng.integers(0, 130, 200), rng.random(200)
    asked = toprank.evaluate(scores, labels, k, sample_weight=weights)
    found = toprank.evaluate(scores, labels, (2, 120), sample_weight=weights).at(k)._asdict()
    if k in (7, 100):
        assert found.pop("macro_top_k_accuracy") is None
    for name, figure in found.items():
        assert figure == pytest.approx(getattr(asked, name)[k])


def test_a_k_that_a_report_cannot_answer_is_refused():
    short = toprank.evaluate_predictions(y_pred=[[0, 1]], y_true=[1], n_classes=9)
    assert (short.max_k, short.ks, short.at(2).top_k_accuracy, short.at(2).tie_range) == (2, (1,), 1, None)
    for report, k in ((short, 3), (toprank.evaluate(np.eye(200), np.arange(200)), 101)):
        with pytest.raises(ValueError, match=f"each k up to {k - 1}"):
            report.at(k)
    assert single_label().at(10**30).top_k_accuracy == single_label().at(10**30).majority_baseline == 1


def test_classes_by_label_name_and_column():
    report = toprank.evaluate(SCORES, LABELS * 10 + 5, k=2, classes=[5, 15, 25], class_names=["a", "b", "c"])
    assert (report.columns_of([25, 5]).tolist(), report.name_of(2), single_label().name_of(2)) == ([2, 0], "c", "2")
    for method in ("most_confused", "worst_classes", "near_misses"):
        assert getattr(report, method)(as_columns=True) == getattr(single_label(), method)() != []
    with pytest.raises(ValueError, match="2, which is not one of the classes"):
        report.columns_of([2])
    with pytest.raises(ValueError, match="column"):
        report.name_of(3)


def test_the_options_are_read_only():
    report = toprank.evaluate(SCORES, LABELS, k=2, ignore_index=-1, confusion=False, sample_weight=np.ones(4))
    assert (report.is_weighted, single_label().is_weighted) == (True, False)
    assert (report.options["ignore_index"], report.options["confusion"]) == (-1, False)
    assert multilabel().options == {"k": (2,), "score_type": "logits", "threshold": 0, "nan_policy": "raise"}
    with pytest.raises(TypeError):
        report.options["k"] = 3


@pytest.mark.parametrize(
    "kind",
    [
        toprank.Report,
        toprank.MultilabelReport,
        toprank.RankingReport,
        toprank.PerClass,
        toprank.PerLabel,
        toprank.Averages,
    ],
)
def test_every_public_member_is_documented(kind):
    members = {name: member for name, member in inspect.getmembers(kind) if name[0] != "_" and member is not None}
    assert [name for name, member in members.items() if not member.__doc__] == []
    for method in filter(inspect.isfunction, members.values()):
        assert ">>>" in method.__doc__
        assert all(f"{name} : " in method.__doc__ for name in list(inspect.signature(method).parameters)[1:])


def test_row_metrics_as_a_table():
    pandas = pytest.importorskip("pandas")
    rank, predicted = np.arange(1.0, 7).reshape(2, 3), np.arange(6).reshape(2, 3)
    rows = RowMetrics(rank, predicted, None, None)
    assert repr(rows) == "<RowMetrics of shape (2, 3): rank, predicted>"
    assert rows.to_pandas().loc[1, 2].to_dict() == {"rank": 6, "predicted": 5}
    index = pandas.Index(["x", "y"], name="id")
    assert RowMetrics(rank, predicted, None, None, index).to_pandas().loc["y", 0]["rank"] == 4
    flat = RowMetrics(rank[:, 0], predicted[:, 0], rank[:, 1], rank[:, 2], index).to_pandas()
    assert (flat.index.name, flat.loc["y"].tolist()) == ("id", [4, 3, 5, 6])
    assert RowMetrics(np.array(2.0), np.array(1), None, None).to_pandas().shape == (1, 2)
