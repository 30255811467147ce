"""Trains a recommender on generated clicks, and evaluates it with implicit and with toprank. Needs implicit."""

import argparse
import math
import timeit

import numpy as np
from implicit.als import AlternatingLeastSquares
from implicit.evaluation import ranking_metrics_at_k, train_test_split
from scipy import sparse
from threadpoolctl import threadpool_limits

import toprank

K, N_GENRES, CLICKS_PER_USER = 10, 50, 40

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--users", type=int, default=10_000)
parser.add_argument("--items", type=int, default=50_000)
arguments = parser.parse_args()

# Each user keeps to two genres, and in each genre a few items get most of the clicks.
rng = np.random.default_rng(0)
users = np.arange(arguments.users).repeat(CLICKS_PER_USER)
genres = rng.integers(0, N_GENRES, (arguments.users, 2))[users, rng.integers(0, 2, len(users))]
places_in_genre = (rng.random(len(users)) ** 3 * (arguments.items // N_GENRES)).astype(int)
items = places_in_genre * N_GENRES + genres
clicks = sparse.csr_matrix((np.ones(len(users), np.float32), (users, items)), (arguments.users, arguments.items))
seen, held_out = train_test_split(clicks, train_percentage=0.8, random_state=0)

threadpool_limits(1, "blas")  # as implicit advises, since it has threads of its own
model = AlternatingLeastSquares(factors=64, alpha=10, iterations=5, use_gpu=False, random_state=0)
model.fit(seen, show_progress=False)


def with_implicit() -> dict[str, float]:
    figures = ranking_metrics_at_k(model, seen, held_out, K=K, show_progress=False, num_threads=0)
    return {"nDCG": figures["ndcg"], "MAP": figures["map"]}


def evaluate() -> toprank.RankingReport:
    scores = toprank.Product(model.user_factors, model.item_factors)
    return toprank.evaluate_ranking(scores, held_out > 0, k=K, exclude=seen)  # "> 0", or counts would be grades


def with_toprank() -> dict[str, float]:
    report = evaluate()
    return {"nDCG": report.ndcg_at[K], "MAP": report.capped_map_at[K]}


print(evaluate())
print(f"\n{arguments.users:,} users x {arguments.items:,} items, best of 3:")
ours, theirs = with_toprank(), with_implicit()
for name, figures, job in [("toprank", ours, with_toprank), ("implicit", theirs, with_implicit)]:
    seconds = min(timeit.repeat(job, number=1, repeat=3))
    print(f"  {name:<10}{seconds * 1e3:7.0f} ms   nDCG@{K} {figures['nDCG']:.4f}   MAP@{K} {figures['MAP']:.4f}")

# implicit's scores come from a BLAS, whose rounding can swap two items that all but tie.
agree = all(math.isclose(ours[name], theirs[name], abs_tol=1e-4) for name in ours)
print("The figures agree." if agree else "The figures differ.")
