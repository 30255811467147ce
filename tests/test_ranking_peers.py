"""Rankings agree with pytrec_eval and implicit, wherever the definitions are the same."""

import math

import numpy as np
import pytest
from scipy import sparse

import toprank

TREC_MEASURES = {
    "precision_at": "P",
    "recall_at": "recall",
    "hit_at": "success",
    "ndcg_at": "ndcg_cut",
    "map_at": "map_cut",
}
FIELDS = [*TREC_MEASURES, "mrr_at"]


def trec_rows(run, qrels, k):
    """Each judged query's figures. One with no results scores 0, as with `trec_eval -c`."""
    pytrec_eval = pytest.importorskip("pytrec_eval")
    measures = {f"{measure}.{k}" for measure in TREC_MEASURES.values()} | {"recip_rank"}
    found = pytrec_eval.RelevanceEvaluator(qrels, measures).evaluate({query: run[query] for query in run if run[query]})
    rows = {query: dict.fromkeys(FIELDS, 0.0) for query in qrels}
    for query, figures in found.items():
        rows[query] = {field: figures[f"{measure}_{k}"] for field, measure in TREC_MEASURES.items()}
        rows[query]["mrr_at"] = figures["recip_rank"] if rows[query]["hit_at"] else 0.0  # recip_rank has no cut-off
    return rows


def assert_agrees_with_trec(report, run, qrels, ks, queries):
    for k in ks:
        rows = trec_rows(run, qrels, k)
        theirs = {field: np.mean([rows[query][field] for query in queries]) for field in FIELDS}
        assert {field: getattr(report, field)[k] for field in FIELDS} == pytest.approx(theirs, abs=1e-12)


def with_something_relevant(qrels):
    return [query for query, grades in qrels.items() if max(grades.values()) > 0]


def some_ks(rng, largest):
    return tuple({int(k) for k in rng.integers(1, largest + 1, 3)})


def untied_scores(rng, n_rows, n_classes):
    """Of either sign, and exact in float32, in which pytrec_eval compares them. The two break ties differently."""
    return rng.permuted(np.tile(np.arange(n_classes) - n_classes / 2 + 0.25, (n_rows, 1)), axis=1)


def by_query(values, is_listed):
    return {
        f"q{row}": {f"d{column}": values[row, column].item() for column in np.flatnonzero(is_listed[row])}
        for row in range(len(values))
    }


def stored(values, is_listed):
    return sparse.csr_array((values[is_listed], np.nonzero(is_listed)), shape=values.shape)


def shuffled(rng, mapping):
    return {key: mapping[key] for key in rng.permutation(list(mapping)).tolist()}


def random_run(rng):
    """Some queries are unjudged, some have no results, and some have nothing relevant."""
    shape = n_queries, _ = rng.integers(1, 12), rng.integers(1, 30)
    grades, is_judged = rng.integers(-2, 4, shape), rng.random(shape) < rng.random((n_queries, 1))
    grades[:, 0] = np.maximum(grades[:, 0], 0)  # pytrec_eval crashes on a query whose every grade is -2
    is_judged[:, 0] = True
    grades[0, 0] = 1
    run = by_query(untied_scores(rng, *shape), rng.random(shape) < rng.random((n_queries, 1)))
    run = {query: shuffled(rng, results) for query, results in run.items() if query == "q0" or rng.random() < 0.8}
    qrels = {query: row for query, row in by_query(grades, is_judged).items() if query == "q0" or rng.random() < 0.8}
    return shuffled(rng, run), shuffled(rng, qrels)


@pytest.mark.parametrize("unlabeled", [None, "zero", "skip"])
def test_dicts_agree_with_trec_eval(rng, cases, unlabeled):
    for _ in cases:
        (run, qrels), ks = random_run(rng), some_ks(rng, 40)
        report = toprank.evaluate_ranking(run, qrels, ks, unlabeled=unlabeled)
        labeled = with_something_relevant(qrels)
        assert_agrees_with_trec(report, run, qrels, ks, labeled if unlabeled == "skip" else qrels)
        assert (report.n_ignored, report.n_unlabeled) == (len(run.keys() - qrels.keys()), len(qrels) - len(labeled))


def test_excluding_documents_is_deleting_them_from_the_run(rng, cases):
    for _ in cases:
        (run, qrels), ks = random_run(rng), some_ks(rng, 40)
        exclude = {query: {document for document in run[query] if rng.random() < 0.3} for query in run}
        rest = {
            query: {document: run[query][document] for document in run[query].keys() - exclude[query]} for query in run
        }
        assert_agrees_with_trec(toprank.evaluate_ranking(run, qrels, ks, exclude=exclude), rest, qrels, ks, qrels)


@pytest.mark.parametrize("unlabeled", [None, "zero"])
@pytest.mark.parametrize("form", ["dense", "product", "sparse", "predictions"])
def test_matrices_and_lists_agree_with_trec_eval(rng, cases, form, unlabeled):
    for _ in cases:
        shape = n_rows, n_classes = rng.integers(1, 12), int(rng.integers(2, 30))
        scores, ks = untied_scores(rng, *shape), some_ks(rng, n_classes)
        is_listed = rng.random(shape) < rng.random((n_rows, 1))
        grades = rng.integers(0, 4, shape) * (rng.random(shape) < rng.random((n_rows, 1)))
        grades[0, 0] = 2
        relevance = [grades, sparse.csr_array(grades), [dict(enumerate(row)) for row in grades.tolist()]][
            rng.integers(3)
        ]
        evaluator = toprank.RankingEvaluator(ks, n_classes=n_classes, unlabeled=unlabeled)
        match form:
            case "dense":
                evaluator.update(scores, relevance, exclude=~is_listed)
            case "product":
                evaluator.update(toprank.Product(scores, np.eye(n_classes)), relevance, exclude=~is_listed)
            case "sparse":
                evaluator.update(stored(scores, is_listed), relevance)
            case "predictions":
                lists = [
                    order[listed[order]].tolist() for order, listed in zip(np.argsort(-scores), is_listed, strict=True)
                ]
                evaluator.update_predictions(y_pred=lists, relevance=relevance)
        run, qrels = by_query(scores, is_listed), by_query(grades, np.ones(shape, bool))
        assert_agrees_with_trec(
            evaluator.report(), run, qrels, ks, qrels if unlabeled else with_something_relevant(qrels)
        )


@pytest.mark.filterwarnings("ignore:.*BLAS is configured")
def test_a_recommender_agrees_with_implicit(rng, cases):
    als, evaluation = pytest.importorskip("implicit.cpu.als"), pytest.importorskip("implicit.evaluation")
    model = als.AlternatingLeastSquares(factors=4, num_threads=1)
    for _ in cases:
        shape = n_users, n_items = rng.integers(2, 20), rng.integers(20, 60)
        k = int(rng.integers(1, 11))
        # Small whole numbers multiply exactly in any order, and the last factor settles every tie.
        users, items = (rng.integers(-5, 6, (n, 4)).astype(np.float32) for n in shape)
        users[:, -1], items[:, -1] = 1, rng.permutation(n_items) / 64
        model.user_factors, model.item_factors = users, items
        is_seen = rng.permuted(np.arange(n_items) < rng.integers(0, 10, (n_users, 1)), axis=1)
        is_liked = rng.random(shape) < rng.random((n_users, 1)) ** 2
        is_liked[0, 0], is_liked[:, -1] = True, False  # implicit divides by zero for a user who likes everything
        seen, liked = sparse.csr_matrix(is_seen, dtype=np.float32), sparse.csr_matrix(is_liked, dtype=np.float32)

        theirs = evaluation.ranking_metrics_at_k(model, seen, liked, K=k, show_progress=False)
        report = toprank.evaluate_ranking(toprank.Product(users, items), liked, k, exclude=seen)
        assert report.capped_map_at[k] == pytest.approx(theirs["map"])
        assert report.ndcg_at[k] == pytest.approx(theirs["ndcg"])
        assert report.per_label.hits[k].sum() / np.minimum(is_liked.sum(axis=1), k).sum() == pytest.approx(
            theirs["precision"]
        )
        assert report.n_excluded_relevant == (is_seen & is_liked).sum()


def test_propensity_scored_precision_follows_its_formula(rng, cases):
    for _ in cases:
        shape = n_rows, n_classes = rng.integers(1, 12), rng.integers(2, 30)
        n_train, (a, b) = rng.integers(3, 50), rng.uniform(0.4, 2.6, 2)
        train, is_relevant = rng.random((n_train, n_classes)) < rng.random(n_classes), rng.random(shape) < 0.2
        is_relevant[0, 0] = True
        weights = toprank.inverse_propensity(sparse.csr_array(train), a, b)
        np.testing.assert_allclose(weights, 1 + (math.log(n_train) - 1) * ((b + 1) / (train.sum(axis=0) + b)) ** a)

        scores, ks = untied_scores(rng, n_rows, n_classes), some_ks(rng, n_classes)
        report = toprank.evaluate_ranking(scores, sparse.csr_array(is_relevant), ks, label_weight=weights)
        gains = is_relevant * weights
        ranked, ideal = np.take_along_axis(gains, np.argsort(-scores), axis=1), -np.sort(-gains)
        assert report.psp_at == pytest.approx({k: ranked[:, :k].sum() / ideal[:, :k].sum() for k in ks})
