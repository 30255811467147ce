import json
import subprocess
import sys

import numpy as np
import pytest

from workloads import make_scores

PLAIN_READ = """
import numpy, sys
buffer = bytearray(1 << 23)
with open(sys.argv[1], "rb", buffering=0) as file:
    while file.readinto(buffer):
        pass
"""
NUMPY_SCRIPT = """
import numpy as np, sys
scores, labels = np.load(sys.argv[1], mmap_mode="r"), np.load(sys.argv[2])
step, hits = max(1, 2**21 // scores.shape[1]), 0
for start in range(0, len(scores), step):
    block, own = scores[start : start + step], labels[start : start + step, None]
    hits += np.count_nonzero(np.count_nonzero(block > np.take_along_axis(block, own, 1), axis=1) < 5)
"""
WITH_PEAK = """
import atexit, re
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
from toprank.cli import main
main()
"""


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


@pytest.mark.parametrize("n_classes", [1000, 1_000_000])
def test_a_large_file(race, tmp_path, n_classes):
    """`toprank eval` on a 4 GB .npy in the page cache, start-up included"""
    scores, labels, n_rows = tmp_path / "scores.npy", tmp_path / "labels.npy", 10**9 // n_classes
    block = make_scores(n_rows // 100, n_classes)
    with scores.open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f4", "fortran_order": False, "shape": (n_rows, n_classes)}
        )
        for _ in range(100):
            block.tofile(file)
    np.save(labels, np.random.default_rng(0).integers(0, n_classes, n_rows))
    peers = {
        "a plain read": lambda: python("-c", PLAIN_READ, scores),
        "a NumPy script": lambda: python("-c", NUMPY_SCRIPT, scores, labels),
    }
    arguments = "eval", scores, "--labels", labels, "--score-type", "logits"
    try:
        peak = int(python("-c", WITH_PEAK, *arguments).split()[-1]) / 1000
        race(
            f"{n_rows:,} x {n_classes:,} logits; {peak:.0f} MB resident",
            lambda: python("-m", "toprank", *arguments),
            peers,
        )
    finally:
        scores.unlink()


PANDAS_SCRIPT = """
import pandas, sys
joined = pandas.read_csv(sys.argv[1]).merge(pandas.read_csv(sys.argv[2]), on="id", validate="1:1")
print((joined.pred == joined.label).mean())
"""


@pytest.mark.parametrize("keys", ["whole numbers", "file names"])
@pytest.mark.parametrize("n_rows", [1_000_000, 10_000_000])
def test_a_join(race, tmp_path, n_rows, keys):
    """`toprank eval` on two shuffled CSV files, joined on their key, start-up included"""
    pa, rng = pytest.importorskip("pyarrow"), np.random.default_rng(0)
    pytest.importorskip("pandas")
    from pyarrow import compute, csv

    ids, labels = pa.array(np.arange(n_rows)), rng.integers(0, 1000, n_rows)
    if keys == "file names":
        ids = compute.binary_join_element_wise("img_", ids.cast(pa.string()), ".jpg", "")
    paths = tmp_path / "predictions.csv", tmp_path / "labels.csv"
    for path, column in zip(paths, ("pred", "label"), strict=True):
        shuffled = pa.table({"id": ids, column: labels}).take(rng.permutation(n_rows))
        csv.write_csv(shuffled, path, csv.WriteOptions(quoting_style="none"))
    arguments = "eval", paths[0], "--prediction-column", "pred", "--labels", paths[1]
    printed = python("-c", WITH_PEAK, *arguments)
    assert "top-1   100.00%" in printed
    race(
        f"{n_rows:,} rows, {keys}; {int(printed.split()[-1]) / 1000:,.0f} MB resident",
        lambda: python("-m", "toprank", *arguments),
        {"pandas' merge, accuracy alone": lambda: python("-c", PANDAS_SCRIPT, *paths)},
        rounds=2,
    )


PYTREC_EVAL_SCRIPT = """
import pytrec_eval, sys
run, qrels = pytrec_eval.parse_run(open(sys.argv[1])), pytrec_eval.parse_qrel(open(sys.argv[2]))
by_query = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.10", "map_cut.10", "P.10", "recall.10"}).evaluate(run)
print(sum(figures["ndcg_cut_10"] for figures in by_query.values()) / len(by_query))
"""


def test_a_trec_run(race, tmp_path):
    """`toprank eval --qrels` on TREC's text files, start-up included"""
    pytest.importorskip("pytrec_eval")
    rng, run, qrels = np.random.default_rng(0), tmp_path / "run.trec", tmp_path / "qrels.txt"
    with run.open("w") as results, qrels.open("w") as judgments:
        for query in range(7000):
            documents = rng.choice(8_800_000, 1000, replace=False).tolist()
            ranked = enumerate(zip(documents, (30 - rng.uniform(0.001, 0.02, 1000).cumsum()).tolist(), strict=True), 1)
            results.writelines(f"{query} Q0 {document} {rank} {score:.6f} bm25\n" for rank, (document, score) in ranked)
            judged = rng.choice(documents[:50], 5, replace=False)
            judgments.writelines(f"{query} 0 {document} {rng.integers(4)}\n" for document in judged)
    arguments = "eval", run, "--qrels", qrels, "-k", 10, "--json", "-"
    report, peak = python("-c", WITH_PEAK, *arguments).splitlines()
    assert json.loads(report)["ndcg_at"]["10"] == pytest.approx(float(python("-c", PYTREC_EVAL_SCRIPT, run, qrels)))
    race(
        f"7,000 queries x 1,000 documents; {int(peak) / 1000:,.0f} MB resident",
        lambda: python("-m", "toprank", *arguments),
        {"pytrec_eval": lambda: python("-c", PYTREC_EVAL_SCRIPT, run, qrels)},
        rounds=2,
    )
