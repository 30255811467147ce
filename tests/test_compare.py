import numpy as np
import pytest

import toprank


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
