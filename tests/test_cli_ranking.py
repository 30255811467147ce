"""`eval --qrels`, `eval --ranking` and the Extreme Classification Repository's files, against the library."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import toprank
from command import lines, run, write  # noqa: F401
from reports import flattened

# ruff: noqa: F811

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

RNG = np.random.default_rng(0)
USERS, ITEMS = RNG.standard_normal((30, 4)), RNG.standard_normal((12, 4))
SCORES = USERS @ ITEMS.T
GRADES = RNG.integers(1, 4, SCORES.shape) * (RNG.random(SCORES.shape) < 0.2) * (np.arange(30) % 7 > 0)[:, None]
TRUTH, SEEN, TRAIN = GRADES > 0, RNG.random(SCORES.shape) < 0.2, RNG.random((50, 12)) < 0.3
SETS = [np.flatnonzero(row).tolist() for row in TRUTH]
NAMES = [f"tag {letter}" for letter in "abcdefghijkl"]
RUN = "1 Q0 007 1 3.5 t / 1 Q0 7 2 2.5 t / 2 Q0 a 1 1 t / 2 Q0 b 2 1 t / 9 Q0 a 1 1 t"
QRELS = "1 0 7 2 / 2 0 b 1 / 2 0 a -1 / 3 0 a 1 / 4 0 a 0"
DICTS = (
    {"1": {"007": 3.5, "7": 2.5}, "2": {"a": 1, "b": 1}, "9": {"a": 1}},
    {"1": {"7": 2}, "2": {"b": 1, "a": -1}, "3": {"a": 1}, "4": {"a": 0}},
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("toprank.cli.readers.base.BLOCK_BYTES", 200)
    monkeypatch.setattr("toprank.cli.readers.syntax.PIECE_CHARS", 30)
    monkeypatch.setattr("toprank.cli.readers.trec._BLOCK_LINES", 16)
    np.savez("all.npz", scores=SCORES, grades=GRADES)
    for name, array in {"scores": SCORES, "grades": GRADES, "users": USERS, "items": ITEMS}.items():
        np.save(name, array)
    for name, array in {"truth": TRUTH, "seen": SEEN, "train": TRAIN}.items():
        scipy.sparse.save_npz(name, scipy.sparse.csr_array(array))
    write("run", lines(RUN))
    write("qrels", lines(QRELS))


@pytest.fixture
def check(run):
    """That a command gives the library's report."""

    def check(command, report):
        expected = {key: value for key, value in report.to_dict().items() if key not in ("class_names", "classes")}
        found = json.loads(run(f"{command} --json -"))
        ours, theirs = flattened({key: found[key] for key in expected}), flattened(expected)
        assert ours == {key: pytest.approx(leaf) if isinstance(leaf, float) else leaf for key, leaf in theirs.items()}
        return found

    return check


def test_a_run_by_hand(check, run):
    found = check("eval run --qrels qrels -k 1,2", toprank.evaluate_ranking(*DICTS, k=(1, 2)))
    assert (found["mrr_at"], found["n_ignored"], found["n_tie_broken"]) == ({"1": 0, "2": 0.25}, 1, 1)
    check("eval run --qrels qrels --unlabeled skip", toprank.evaluate_ranking(*DICTS, unlabeled="skip"))
    assert "results for 2 of the 4 judged queries" in " ".join(run("eval run --qrels qrels").split())


@pytest.mark.parametrize("seed", range(5))
def test_shuffled_shards_with_ties_agree_with_whole_dicts(check, seed):
    rng = np.random.default_rng(seed)
    pairs = rng.permutation([(query, document) for query in range(9) for document in range(30)])[:200].tolist()
    results, judged, text = {}, {}, []
    for query, document in pairs:
        score = results.setdefault(f"q{query}", {})[f"d{document}"] = float(rng.choice([-np.inf, np.nan, *range(9)]))
        text.append(f"q{query} Q0 d{document} 0 {score} tag\n")
        if rng.random() < 0.4:
            judged.setdefault(f"q{query}", {})[f"d{document}"] = int(rng.integers(0, 3))
    write("part-2", "".join(text[:90]))
    write("part-10", "".join(text[90:]))
    write("qrels", "".join(f"{q} 0 {d} {grade}\n" for q, own in judged.items() for d, grade in own.items()))
    expected = toprank.evaluate_ranking(results, judged, k=(1, 3), nan_policy="last")
    check("eval part-10 part-2 --qrels qrels -k 1,3 --nan-policy last", expected)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\n\ufeff"),
        lambda text: "\n \n" + text.replace("\n", " \n\n\t"),
        lambda text: text.replace(" ", " \t ").rstrip(),
    ],
)
def test_harmless_differences(check, saved):
    Path("run.json.gz").write_bytes(gzip.compress(saved(lines(RUN)).encode()))
    write("qrels.csv", saved(lines(QRELS)))
    check("eval run.json.gz --qrels qrels.csv", toprank.evaluate_ranking(*DICTS))


def test_beir_judgments(check):
    write("run", lines('1 Q0 x 1 2 t / 1 Q0 <"Al"> 2 1 t'))
    write("test.tsv", lines('query-id\tcorpus-id\tscore / 1\t"<""Al"">"\t2 / 1\ttwo words\t1'))
    expected = toprank.evaluate_ranking({"1": {"x": 2, "Al": 1}}, {"1": {"Al": 2, "two words": 1}})
    check("eval run --qrels test.tsv", expected)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("run", f"{RUN} /  / 1 Q0 7 3 0 t", "run, line 7: query '1' has the document '7' already, on line 2"),
        ("run", f"{RUN} / 1 Q0 8 3 0", "run, line 6: '1 Q0 8 3 0' needs 6 fields"),
        ("run", f"{RUN} / 1 Q0 8 3 0,5 t", "run, line 6: the score '0,5' is not a number"),
        ("run", f"{RUN} / 1 Q0 8 3 nan t", "run, line 6: the score is NaN"),
        ("run", "1 Q0 8 0.25 1 t", "run, line 1: the rank '0.25' is not a whole number"),
        ("run", "01 Q0 7 1 1 t", "they share no query"),
        ("run", "", "run: it is empty"),
        ("qrels", f"{QRELS} / 1 1 7 2", "qrels, line 6: query '1' has the document '7' already"),
        ("qrels", f"{QRELS} / 5 0 7 inf", "qrels, line 6: the grade inf is not finite"),
        ("qrels", RUN, "qrels, line 1: '1 Q0 007 1 3.5 t' needs 4 fields"),
        ("qrels", "query-id\tcorpus-id\tscore", "qrels: it is empty"),
        ("qrels", "query-id\tcorpus-id\tscore / 1\t\t1", "line 2: '1\\t\\t1' has an empty id"),
    ],
)
def test_a_bad_line_is_named(run, name, text, message):
    write(name, lines(text))
    assert message in run("eval run --qrels qrels -k 1", fails=True)


def test_a_repeat_in_another_shard(run):
    write("more", lines("9 Q0 a 1 1 t"))
    assert "more, line 1: query '9' has the document 'a' already, on line 5 of run" in run(
        "eval run more --qrels qrels", fails=True
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("run --qrels qrels --labels grades.npy", "--labels does not apply to --qrels"),
        ("run --qrels qrels --no-header", "--header does not apply to --qrels"),
        ("run --qrels qrels --json qrels", "it is an input"),
        ("run --labels qrels", "a TREC run needs --qrels"),
        ("scores.npy --labels grades.npy --ranking --threshold 0", "--threshold does not apply to --ranking"),
        ("scores.npy --labels grades.npy --ranking --multilabel", "--multilabel does not apply to --ranking"),
        ("scores.npy --labels grades.npy --unlabeled zero", "--unlabeled goes with --ranking or --qrels"),
        ("scores.npy --labels grades.npy --train-labels train.npz", "--train-labels goes with --ranking"),
        ("scores.npy --labels grades.npy --ranking --propensity-a 1", "--propensity-a goes with --train-labels"),
        ("scores.npy --labels grades.npy --ranking --train-labels train.npz --save train.npz", "it is an input"),
    ],
)
def test_flags_that_do_not_apply(run, flags, message):
    assert message in run(f"eval {flags}", fails=True)


def test_matrices_and_products(check):
    graded = toprank.evaluate_ranking(SCORES, GRADES)
    check("eval scores.npy --labels grades.npy --ranking", graded)
    check("eval all.npz --label-key grades --ranking", graded)
    np.savez("turned.npz", scores=SCORES.T, grades=GRADES.T)
    check("eval turned.npz --label-key grades --ranking --axis 0", graded)
    unseen = toprank.evaluate_ranking(SCORES, TRUTH, k=3, exclude=SEEN, unlabeled="zero")
    check(
        "eval users.npy --weights items.npy --labels truth.npz --exclude seen.npz --ranking -k 3 --unlabeled zero",
        unseen,
    )


def test_labels_as_ids(check):
    np.save("padded.npy", [own + [-1] * (11 - len(own)) for own in SETS])
    pq.write_table(pa.table({"labels": SETS[:2]}), "a.parquet")
    pq.write_table(pa.table({"labels": SETS[2:]}), "b.parquet")
    write("lists.jsonl", "".join(json.dumps({"labels": own}) + "\n" for own in SETS))
    write("lists.csv", "labels\n" + "".join(f'"{own}"\n' for own in SETS))
    for labels in ("padded.npy", "a.parquet --labels b.parquet", "lists.jsonl", "lists.csv"):
        check(f"eval scores.npy --ranking --labels {labels}", toprank.evaluate_ranking(SCORES, TRUTH))
    one_each = np.arange(30) % 12
    np.save("one.npy", one_each)
    np.savetxt("one.txt", one_each, "%d")
    for labels in ("one.npy", "one.txt"):
        check(f"eval scores.npy --ranking --labels {labels}", toprank.evaluate_ranking(SCORES, np.eye(12)[one_each]))
    pairs = [[0, 1]] * 29 + [[2, 3]]  # a block of these would pass for a matrix
    np.save("pairs.npy", pairs)
    check("eval scores.npy --ranking --labels pairs.npy", toprank.evaluate_ranking(SCORES, pairs))


def test_a_dict_of_grades_for_each_row(check):
    graded = [{label: int(GRADES[row, label]) for label in own} for row, own in enumerate(SETS)]
    write("grades.jsonl", "".join(json.dumps({"grades": own}) + "\n" for own in graded))
    pq.write_table(pa.table({"grades": pa.array(graded, pa.map_(pa.int32(), pa.int8()))}), "grades.parquet")
    for labels in ("grades.jsonl", "grades.parquet"):
        check(f"eval scores.npy --ranking --labels {labels}", toprank.evaluate_ranking(SCORES, GRADES))


def test_tables_are_joined_and_their_names_are_classes(check):
    ids, backwards = {"user": [f"u{row}" for row in range(30)]}, np.arange(30)[::-1]
    pq.write_table(pa.table(ids | dict(zip(NAMES, SCORES.T, strict=True))), "scores.parquet")
    pq.write_table(pa.table(ids | dict(zip(NAMES, GRADES.T, strict=True))).take(backwards), "grades.parquet")
    named = [[NAMES[label] for label in own] for own in SETS]
    pq.write_table(pa.table(ids | {"tags": named}).take(backwards), "tags.parquet")
    check("eval scores.parquet --ranking --labels grades.parquet", toprank.evaluate_ranking(SCORES, GRADES))
    check("eval scores.parquet --ranking --labels tags.parquet", toprank.evaluate_ranking(SCORES, TRUTH))


def test_predictions(check):
    lists = [row[: at % 6].tolist() for at, row in enumerate(np.argsort(-SCORES))]
    evaluator = toprank.RankingEvaluator(n_classes=12)
    evaluator.update_predictions(y_pred=lists, relevance=TRUTH, exclude=SEEN)
    flags = "--ranking --prediction-column best --exclude seen.npz"
    pq.write_table(pa.table({"best": lists, "true": SETS}), "ids.parquet")
    check(f"eval ids.parquet {flags} --labels truth.npz", evaluator.report())
    check(f"eval ids.parquet {flags} --label-column true --n-classes 12", evaluator.report())
    named = {key: [[NAMES[one] for one in own] for own in rows] for key, rows in (("best", lists), ("true", SETS))}
    pq.write_table(pa.table(named), "names.parquet")
    write("classes.txt", "\n".join(NAMES))
    check(f"eval names.parquet {flags} --label-column true --classes classes.txt", evaluator.report())


def test_a_missing_member_of_a_list_moves_no_other_up(run):
    write("lists.jsonl", lines('{"best": [0, null, 2], "true": [2]} / {"best": [1], "true": [1]}'))
    command = "eval lists.jsonl --ranking --prediction-column best --label-column true --n-classes 3"
    assert "lists.jsonl, line 1" in run(command, fails=True)


def test_a_bad_grade_is_placed(run):
    np.save("bad.npy", np.where(np.arange(30)[:, None] == 17, -2, GRADES))
    assert "bad.npy, row 17, column 0: the label " in run("eval scores.npy --labels bad.npy --ranking", fails=True)


def test_outputs_and_merging(run, check):
    pytest.importorskip("matplotlib")
    for job, rows in enumerate((slice(11), slice(11, None))):
        np.savez("part.npz", scores=SCORES[rows], grades=GRADES[rows])
        run(f"eval part.npz --label-key grades --ranking --save job-{job}.npz")
    whole = toprank.evaluate_ranking(SCORES, GRADES)
    found = check("merge job-0.npz job-1.npz --per-class --html merged.html", whole)
    assert found["per_label"] == json.loads(json.dumps(whole.to_dict(per_class=True)["per_label"]))
    run("eval run --qrels qrels --save run.npz --html run.html")
    check("merge run.npz", toprank.evaluate_ranking(*DICTS))
    assert all("nDCG" in Path(page).read_text() for page in ("merged.html", "run.html"))
    assert "job-0.npz and run.npz" in run("merge job-0.npz run.npz", fails=True)


def as_matrix_text(matrix):
    rows = (" ".join(f"{label}:{row[label]}" for label in np.flatnonzero(row)[::-1]) for row in matrix)
    return "\n".join([f"{len(matrix)} {matrix.shape[1]}", *rows, ""])


def as_data_text(matrix):
    rows = (",".join(map(str, np.flatnonzero(row))) + " 0:0.5 98:1e-3" for row in matrix)
    return "\n".join([f"{len(matrix)} 99 {matrix.shape[1]}", *rows, ""])


def test_extreme_classification_files(check):
    kept = SCORES * (SCORES > 0.5)
    write("scores.txt", "\ufeff" + as_matrix_text(kept).replace("\n", "\r\n") + "\r\n")
    write("grades.txt", as_matrix_text(GRADES))
    write("test.txt", as_data_text(TRUTH))
    Path("train.txt.gz").write_bytes(gzip.compress(as_data_text(TRAIN).encode()))
    np.save("train.npy", np.sort(np.where(TRAIN, np.arange(12), -1))[:, 1:])
    sparse = scipy.sparse.csr_array(kept)
    check("eval scores.txt --labels grades.txt --ranking", toprank.evaluate_ranking(sparse, GRADES))
    check("eval scores.txt --labels test.txt --multilabel", toprank.evaluate_multilabel(sparse, TRUTH))
    weighted = toprank.evaluate_ranking(sparse, TRUTH, label_weight=toprank.inverse_propensity(TRAIN, a=0.6, b=2.6))
    for train in ("train.txt.gz", "train.npz", "train.npy"):
        flags = f"--train-labels {train} --propensity-a 0.6 --propensity-b 2.6"
        assert check(f"eval scores.txt --labels test.txt --ranking {flags}", weighted)["psp_at"]


@pytest.mark.parametrize("text", ["2 1 0 / 0 1 0", "1 0 / 0 2", "1 0 0 / 0 0 1"])
def test_a_table_of_whole_numbers_is_no_sparse_matrix(check, text):
    write("table.txt", lines(text))
    grades = np.loadtxt("table.txt")
    np.save("small.npy", scores := SCORES[:2, : grades.shape[1]])
    command = "eval small.npy --labels table.txt --no-labels-header --ranking -k 1"
    check(command, toprank.evaluate_ranking(scores, grades, k=1))


@pytest.mark.parametrize(
    ("scores", "labels", "message"),
    [
        ("2 3 / 0:1 / 1:1 2:1 1:2", "", "s.txt, line 3: the label 1 is there twice"),
        ("2 3 / 0:1 / 3:1", "", "s.txt, line 3: the label 3 is past the 3 that the header counts"),
        ("2 3 / 0:1 1 / 1:1", "", "s.txt, line 2: '0:1 1' is not of the form"),
        ("2 3 / 0:1 / 1:nan", "", "s.txt, line 3, column 1: the score is NaN"),
        ("3 3 / 0:1 / 1:1", "", "its header counts 3 rows, but it has 2"),
        ("2 3 / 0:1 /  / 1:1", "", "s.txt, line 4: it is past the 2 rows"),
        ("2 5 3 / 0 1:1 / 1 1:1", "", "s.txt: it is a data set"),
        ("", "2 5 3 / 0 1:1 / 1,1 1:1", "l.txt, line 3: the label 1 is there twice"),
        ("", "2 5 3 / 0 1:1 / 1 5:1", "l.txt, line 3: the feature 5 is past the 5"),
        ("", "2 5 3 / 0 1:1 / 1, 2 4:1", "l.txt, line 3: '1, 2 4:1' is not of the form"),
    ],
)
def test_a_bad_sparse_file(run, scores, labels, message):
    write("s.txt", lines(scores or "2 3 / 0:1 / 1:1"))
    write("l.txt", lines(labels or "2 3 / 0:1 / 1:1"))
    assert message in run("eval s.txt --labels l.txt --ranking", fails=True)
