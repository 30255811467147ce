"""Runs and judgments in dicts by query."""

from collections import OrderedDict

import numpy as np
import pytest

import toprank

QRELS = {"q": {"a": 1}}


def test_dicts_give_the_figures_of_their_sparse_matrix(rng, cases):
    sparse = pytest.importorskip("scipy.sparse")
    for _ in cases[::3]:
        shape, ks = (rng.integers(1, 9), 30), (1, int(rng.integers(2, 30)))
        scores, is_stored = rng.integers(-3, rng.integers(-2, 90), shape), rng.random(shape) < rng.random()
        grades, excluded = rng.integers(-1, 4, shape) * (rng.random(shape) < 0.3), rng.random(shape) < 0.1
        grades[0, 0], kind = 2, [float, int, np.float32][rng.integers(3)]

        def by_query(values, present, kind=int):
            return {
                f"q{row}": {f"d{at}": kind(values[row, at]) for at in np.flatnonzero(own)}
                for row, own in enumerate(present)
            }

        run = by_query(scores, is_stored, kind) | {"unjudged": {"d0": 1.0}}
        ours = toprank.evaluate_ranking(run, by_query(grades, grades), ks, exclude=by_query(grades, excluded))
        matrix = sparse.csr_array((scores[is_stored].astype(float), np.nonzero(is_stored)), shape)
        theirs = toprank.evaluate_ranking(matrix, grades.clip(0), ks, exclude=excluded, unlabeled="zero")
        for field in (
            "precision_at",
            "recall_at",
            "ndcg_at",
            "mrr_at",
            "map_at",
            "n_tie_broken",
            "n_excluded_relevant",
        ):
            assert getattr(ours, field) == pytest.approx(getattr(theirs, field)), field
        assert ours.n_ignored == 1


def test_a_tie_goes_to_the_document_listed_first():
    scores = OrderedDict(b=0.0, a=-0.0)
    assert toprank.evaluate_ranking({"q": scores}, QRELS, 1).hit_at == {1: 0}
    scores.move_to_end("b")
    report = toprank.evaluate_ranking({"q": scores}, QRELS, 1)
    assert (report.hit_at, report.n_tie_broken) == ({1: 1}, 1)


def test_nan_is_last_or_absent():
    run = {"q": {"b": np.nan, "a": -np.inf}}
    assert toprank.evaluate_ranking(run, QRELS, 1, nan_policy="last").hit_at == {1: 1}
    assert toprank.evaluate_ranking(run, {"q": ["a"]}, 1, exclude={"q": "b"}).hit_at == {1: 1}


@pytest.mark.parametrize(
    ("run", "qrels", "message"),
    [
        ({"q": {"a": 3.0, "b": 2.0, "c": 1.0, "z": np.nan}}, QRELS, "nan to document 'z' of query 'q'.*nan_policy"),
        ({"q": {"a": "0.5"}}, QRELS, "'0.5' to document 'a'"),
        ({"q": {"a": 2**53 + 1}}, QRELS, "holds exactly"),
        ({"q": ["a"]}, QRELS, "has a list for query 'q'"),
        ({"q": {"a": 1.0}}, {"q": {"a": "1"}}, "a grade is a finite number"),
        ({"q": {"a": 1.0}}, [{"a"}], "relevance must be one too"),
        ({1: {"a": 1.0}}, {"1": {"a": 1}}, "queries such as 1"),
        ({"q": {7: 1.0}}, {"q": {"7": 1}}, "documents such as 7"),
        ({"Q1": {"a": 1.0}}, {"1": {"a": 1}}, "share no query"),
    ],
)
def test_refusals(run, qrels, message):
    with pytest.raises((TypeError, ValueError), match=message):
        toprank.evaluate_ranking(run, qrels, 1)
