"""Rankings, beside implicit and pytrec_eval."""

import numpy as np
import pytest
from scipy import sparse

import toprank
from test_product import BLAS_REST, make_factors


def make_interactions(rng, n_users, n_items, per_user):
    users = np.arange(n_users).repeat(per_user)
    return sparse.csr_matrix(
        (np.ones(len(users), bool), (users, rng.integers(0, n_items, len(users)))), (n_users, n_items)
    )


@pytest.mark.parametrize(("n_users", "n_items", "depth", "k"), [(4000, 50_000, 64, 10), (500, 200_000, 128, 100)])
def test_a_recommender(race, n_users, n_items, depth, k):
    """A recommender: a `Product`, with 50 seen items for each user left out"""
    als, evaluation = pytest.importorskip("implicit.cpu.als"), pytest.importorskip("implicit.evaluation")
    rng, model = np.random.default_rng(1), als.AlternatingLeastSquares(factors=depth)
    model.user_factors, model.item_factors = factors = make_factors(n_users, n_items, depth)
    seen, held_out = (make_interactions(rng, n_users, n_items, per_user).astype(np.float32) for per_user in (50, 10))

    def ours():
        return toprank.evaluate_ranking(toprank.Product(*factors), held_out, k, exclude=seen)

    def theirs():
        return evaluation.ranking_metrics_at_k(model, seen, held_out, K=k, show_progress=False, num_threads=0)

    def theirs_as_advised():
        with pytest.importorskip("threadpoolctl").threadpool_limits(1, "blas"):
            return theirs()

    peers = {"implicit": theirs, "implicit, one BLAS thread": theirs_as_advised}
    race(f"{n_users:,} x {n_items:,} x {depth}, k={k}", ours, peers, rounds=2, rest=BLAS_REST)


def make_run(n_queries, n_results, n_judged):
    """Each list is best first, as a search engine gives it, and about half of the judged documents are in it."""
    rng, run, qrels = np.random.default_rng(0), {}, {}
    for query in range(n_queries):
        documents = rng.choice(9_000_000, 2 * n_results, replace=False)
        scores, grades = -np.sort(-rng.random(n_results)), rng.integers(0, 4, n_judged)
        judged = rng.choice(documents, n_judged, replace=False)
        run[f"q{query}"] = dict(zip(map(str, documents[:n_results].tolist()), scores.tolist(), strict=True))
        qrels[f"q{query}"] = dict(zip(map(str, judged.tolist()), grades.tolist(), strict=True))
    return run, qrels


@pytest.mark.parametrize(
    ("n_queries", "n_results", "n_judged", "k"),
    [(2000, 1000, 5, (10, 100, 1000)), (10_000, 100, 5, (1, 5, 10)), (50, 1000, 1000, (10, 100, 1000))],
)
def test_retrieval(race, n_queries, n_results, n_judged, k):
    """Retrieval: a run and its judgments, as dicts"""
    pytrec_eval = pytest.importorskip("pytrec_eval")
    run, qrels = make_run(n_queries, n_results, n_judged)
    cuts = ",".join(map(str, k))
    measures = {f"{name}.{cuts}" for name in ("P", "recall", "success", "ndcg_cut", "map_cut")} | {"recip_rank"}
    peers = {"pytrec_eval": lambda: pytrec_eval.RelevanceEvaluator(qrels, measures).evaluate(run)}
    case = f"{n_queries:,} queries x {n_results:,} results, {n_judged:,} judged, k up to {max(k):,}"
    race(case, lambda: toprank.evaluate_ranking(run, qrels, k), peers, rounds=3)
