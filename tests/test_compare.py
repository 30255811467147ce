import numpy as np
import pytest

import oracle
import toprank
from toprank._metrics.intervals import newcombe


def comparison(both, only_a, only_b, neither, **options):
    a, b = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [both, only_a, only_b, neither], axis=1)
    return toprank.compare({"b": b, "a": a}, np.ones(len(a), int), threshold=0.5, **options)


@pytest.mark.parametrize("table", [(36, 12, 2, 0), (5, 1, 7, 3), (4, 3, 3, 9), (0, 0, 1, 5), (900, 4000, 4200, 7)])
def test_the_p_value_is_the_exact_binomial_test(table):
    from scipy.stats import binomtest

    found = comparison(*table)
    assert found.p_value == pytest.approx({"a": binomtest(table[1], table[1] + table[2]).pvalue, "b": 1})
    assert found.difference == pytest.approx({"a": (table[1] - table[2]) / sum(table), "b": 0})


@pytest.mark.parametrize(
    ("n_rows", "chances"), [(12, [0.7, 0.15, 0.05, 0.1]), (40, [0.9, 0.05, 0.0, 0.05]), (200, [0.4, 0.2, 0.1, 0.3])]
)
def test_the_interval_holds_on_few_rows(rng, n_rows, chances):
    intervals = np.array(
        [comparison(*table).difference_interval["a"] for table in rng.multinomial(n_rows, chances, 600)]
    )
    truth = chances[1] - chances[2]
    assert np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1])) > 0.92


def test_on_many_rows_the_interval_is_the_normal_one():
    margin = 1.959964 * np.sqrt((0.15 - 0.05**2) / 100_000)
    found = comparison(70_000, 10_000, 5000, 15_000).difference_interval["a"]
    assert found == pytest.approx((0.05 - margin, 0.05 + margin), abs=2e-5)


def test_identical_models_are_not_known_to_be_equal():
    found = comparison(8, 0, 0, 2)
    assert (found.best, found.p_value["a"]) == ("b", 1)
    assert found.difference_interval["a"][0] < 0 < found.difference_interval["a"][1]


def test_matrices_k_and_baseline(rng):
    models, labels = {name: rng.random((300, 9)) for name in "abc"}, rng.integers(-1, 9, 300)
    found = toprank.compare(models, labels, 3, baseline="b", ignore_index=-1)
    assert found.accuracy == {name: toprank.top_k_accuracy(models[name], labels, 3, ignore_index=-1) for name in models}
    assert found.difference["a"] == pytest.approx(found.accuracy["a"] - found.accuracy["b"])
    assert found.accuracy[found.best] == max(found.accuracy.values())
    assert "baseline" in str(found)


@pytest.mark.parametrize("binary", [False, True])
def test_a_constant_model_does_not_win_by_its_ties(binary):
    real = np.repeat([[0.9, 0.1], [0.1, 0.9]], [30, 10], axis=0)
    models = {"constant": np.full(40, 0.5), "real": real[:, 1]} if binary else {"constant": 0 * real, "real": real}
    found = toprank.compare(models, [0] * 40, threshold=0.5 if binary else None)
    assert (found.accuracy, found.best) == ({"constant": 0.5, "real": 0.75}, "real")
    assert (found.difference["real"], found.p_value["real"]) == (0.25, 1)
    assert "best is" not in str(found)


def test_ties_are_shared_out_and_win_no_row(rng, cases):
    for _ in cases:
        n_rows, n_classes, k = rng.integers(2, 60), rng.integers(2, 7), int(rng.integers(1, 8))
        models = {name: rng.integers(0, 3, (n_rows, n_classes)) for name in "ab"}
        labels, where = rng.integers(0, n_classes, n_rows), np.append(True, rng.random(n_rows - 1) < 0.8)
        found = toprank.compare(models, labels, k, where=where)
        a, b = (oracle.hits(scores, labels, k, "expected")[where] for scores in models.values())
        assert found.accuracy == pytest.approx({"a": a.mean(), "b": b.mean()})
        assert found.difference["b"] == pytest.approx(b.mean() - a.mean())
        assert (found.n_fixed["b"], found.n_broken["b"]) == (np.sum(b - a == 1), np.sum(a - b == 1))
        expected = newcombe(a @ b, b @ (1 - a), (1 - b) @ a, (1 - a) @ (1 - b))
        assert found.difference_interval["b"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("table", "winner"), [((5, 9, 0, 1), "a"), ((5, 0, 9, 1), "b"), ((5, 3, 1, 1), None), ((5, 1, 3, 1), None)]
)
def test_a_winner_is_named_only_beyond_chance(table, winner):
    assert (f"The best is {winner}." if winner else "No model is clearly ahead") in str(comparison(*table))


def test_no_winner_is_named_by_a_test_that_it_lost():
    models = {"sure": np.repeat([1, 0], [10, 100]), "tied": np.repeat([0, 0.5], [10, 100])}
    found = toprank.compare(models, [1] * 110, threshold=0.5)
    assert (found.best, found.n_broken["tied"]) == ("tied", 10)
    assert "best is" not in str(found)


def test_text_labels_are_looked_up_in_the_frames_columns():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"dog": [0.9, 0.2], "cat": [0.1, 0.8]})
    found = toprank.compare({"array": [[1, 0], [1, 0]], "right": frame, "wrong": 1 - frame}, ["dog", "cat"])
    assert found.accuracy == {"array": 0.5, "right": 1, "wrong": 0}
    with pytest.raises(ValueError, match=r"model 'a'.*'dog'.*classes"):
        toprank.compare({"a": frame, "b": frame}, ["dog", "cat"], classes=["cat", "dog"])


def test_names_that_contradict_the_positions_are_refused():
    pandas = pytest.importorskip("pandas")
    frame, labels = pandas.DataFrame({"dog": [0.9, 0.2], "cat": [0.1, 0.8]}), pandas.Series([0, 1])
    with pytest.raises(ValueError, match=r"'dog'.*model 'a'.*model 'b'"):
        toprank.compare({"a": frame, "b": frame[["cat", "dog"]]}, labels)
    for other, y_true, where in (
        (frame[::-1], labels, None),
        (frame, labels[::-1], None),
        (frame, labels, labels[::-1] > 0),
    ):
        with pytest.raises(ValueError, match="same index in different orders"):
            toprank.compare({"a": frame, "b": other}, y_true, where=where)


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ({"a": [[1, 2]]}, {}, "at least two"),
        ([[[1, 2]], [[1, 2]]], {}, "dict"),
        ({"a": [[1, 2]], "b": [[1, 2]]}, {"baseline": "c"}, "baseline is 'c'"),
        ({"a": [[1, 2]], "b": [[1, 2, 3]]}, {}, "number of classes"),
        ({"a": [[1, 2]], "b": [[1, 2], [1, 2]]}, {}, "model 'b'.*shape"),
        ({"a": [[1, 2]], "b": [[1, np.nan]]}, {}, "'b' at row 0, column 1"),
        ({"a": [[1, 2]], "b": [[1, 2]]}, {"ignore_index": 0}, "no rows"),
    ],
)
def test_refusals(models, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        toprank.compare(models, [0], **options)
