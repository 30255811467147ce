"""How the command reads tables: which row goes with which, which column is which class, and what a cell means."""

import csv
import gzip
import json
import os
import re
import tracemalloc
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse

from command import lines, run, write  # noqa: F401

# ruff: noqa: F811

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pandas = pytest.importorskip("pandas")

RNG = np.random.default_rng(0)
N_ROWS = 1000
ROWS, SHUFFLED = np.arange(N_ROWS), RNG.permutation(N_ROWS)
PROBABILITIES = RNG.dirichlet(np.ones(3), N_ROWS)
PREDICTED = PROBABILITIES.argmax(1)
LABELS = np.where(RNG.random(N_ROWS) < 0.7, PREDICTED, RNG.integers(0, 3, N_ROWS))
ACCURACY = pytest.approx(np.mean(LABELS == PREDICTED))
ANIMALS = np.array(["cat", "dog", "fox"])
FILES = np.array([f"img/{row}.jpg" for row in ROWS])
APART = "--prediction-column pred --label-column label --labels"
TRUE_AND_PREDICTED = "--label-column t --prediction-column p"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("toprank.cli.readers.base.BLOCK_BYTES", 5000)


@pytest.fixture
def report(run):
    return lambda arguments, *more: json.loads(run(f"eval {arguments} --json - --per-class", *more))


@pytest.fixture
def refusal(run):
    return lambda arguments, *more: run(f"eval {arguments}", *more, fails=True)


def save(path, frame, index=False):
    frame = pandas.DataFrame(frame)
    if path.endswith(".parquet"):
        frame.to_parquet(path, index=None if index else False, row_group_size=300)
    elif path.endswith((".jsonl", ".ndjson")):
        frame.to_json(path, orient="records", lines=True, double_precision=15)
    else:
        frame.to_csv(path, index=index, sep="\t" if ".tsv" in path or ".txt" in path else ",")


def scores(names=ANIMALS, **others):
    return pandas.DataFrame(PROBABILITIES, columns=list(names)).assign(**others)


def predictions(**others):
    return pandas.DataFrame({**others, "pred": ANIMALS[PREDICTED]})


def truth(**others):
    return pandas.DataFrame({**others, "label": ANIMALS[LABELS]})


def assert_read_rightly(found):
    assert (found["accuracy"], found["n_samples"], found["n_classes"]) == (ACCURACY, N_ROWS, 3)


def assert_says(message, *patterns):
    for pattern in patterns:
        assert re.search(pattern, message), message


# Rows


ORDERS = {
    "same": ROWS,
    "two middle runs swapped": np.r_[0:250, 500:750, 250:500, 750:1000],
    "the last two swapped": np.r_[0:998, 999, 998],
    "shuffled": SHUFFLED,
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("extension", ["csv", "parquet", "jsonl"])
def test_tables_are_joined_on_their_key_over_all_rows(report, order, extension):
    save(f"p.{extension}", predictions(id=ROWS))
    save(f"s.{extension}", scores(id=ROWS).iloc[ORDERS[order]])
    save(f"y.{extension}", truth(id=ROWS))
    save("moved.csv", truth(id=ROWS).iloc[ORDERS[order]])
    for found in (report(f"p.{extension} {APART} moved.csv"), report(f"s.{extension} --labels y.{extension}")):
        assert_read_rightly(found)
        assert found["input"]["key"] == "id"


def test_a_column_of_lists_is_joined_too(report):
    save("s.parquet", {"id": ROWS, "logits": PROBABILITIES.tolist()})
    save("y.parquet", pandas.DataFrame({"id": ROWS, "label": LABELS}).iloc[np.r_[0, 999:0:-1]])
    assert_read_rightly(report("s.parquet --labels y.parquet"))


def test_the_join_covers_every_shard(report):
    for number, rows in enumerate((ROWS[:300], ROWS[:699:-1], ROWS[300:700])):
        save(f"s{number}.csv", scores(id=ROWS).iloc[rows])
    save("y0.csv", truth(id=ROWS)[:450])
    save("y1.parquet", truth(id=ROWS)[450:])
    assert_read_rightly(report("s0.csv s1.csv s2.csv --labels y0.csv --labels y1.parquet"))


def test_two_rows_by_file_name(report):
    write("p.csv", lines("filename,pred / a.jpg,cat / b.jpg,dog"))
    write("y.csv", lines("filename,label / b.jpg,dog / a.jpg,cat"))
    assert report(f"p.csv {APART} y.csv")["accuracy"] == 1
    assert report("p.csv --prediction-column pred --labels y.csv")["accuracy"] == 1


@pytest.mark.parametrize(
    ("ours", "theirs"), [("filename", "filename"), ("patient", "patient"), ("id", "image_id"), ("path", "Image")]
)
@pytest.mark.parametrize(
    "keys", [FILES, ROWS * 7 + 1000, 2**62 + ROWS, np.char.zfill(ROWS.astype(str), 5)], ids=lambda keys: str(keys[1])
)
def test_a_key_is_found_by_its_name_or_by_its_values(report, ours, theirs, keys):
    save("p.csv", predictions(**{ours: keys}))
    save("s.parquet", scores(**{ours: keys}))
    save("y.csv", truth(**{theirs: keys}).iloc[SHUFFLED])
    assert_read_rightly(report(f"p.csv {APART} y.csv"))
    assert_read_rightly(report("s.parquet --labels y.csv --label-column label"))


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_a_named_key_outranks_a_bare_index(report, extension):
    save(f"p.{extension}", predictions(filename=FILES), index=True)
    save(f"y.{extension}", truth(filename=FILES).iloc[SHUFFLED].reset_index(drop=True), index=True)
    found = report(f"p.{extension} {APART} y.{extension}")
    assert_read_rightly(found)
    assert found["input"]["key"] == "filename"


@pytest.mark.parametrize("extension", ["csv", "parquet"])
@pytest.mark.parametrize(
    "index",
    [pandas.Index(FILES), pandas.Index(FILES, name="file"), pandas.Index(SHUFFLED), pandas.RangeIndex(500, 2500, 2)],
    ids=["text", "named", "numbers", "range"],
)
def test_an_index_is_a_key(report, extension, index):
    save(f"s.{extension}", scores().set_index(index), index=True)
    save(f"y.{extension}", truth().set_index(index)[::-1], index=True)
    assert_read_rightly(report(f"s.{extension} --labels y.{extension}"))


def test_a_named_range_that_parquet_keeps_in_its_metadata_is_a_key(report):
    save("s.parquet", scores().rename_axis("id"), index=True)
    save("y.csv", truth(id=ROWS).iloc[SHUFFLED])
    assert "id" not in pq.read_schema("s.parquet").names
    assert_read_rightly(report("s.parquet --labels y.csv"))


@pytest.mark.parametrize("extension", ["csv", "parquet"])
@pytest.mark.parametrize("moved", ["p", "y"])
def test_a_bare_index_that_may_be_a_fresh_one_is_asked_about(refusal, extension, moved):
    for name, frame in (("p", predictions()), ("y", truth())):
        save(f"{name}.{extension}", frame.iloc[SHUFFLED] if name == moved else frame, index=True)
    assert_says(refusal(f"p.{extension} {APART} y.{extension}"), "index", "--by-position")


def test_two_fresh_indexes_agree(report):
    save("p.csv", predictions(), index=True)
    save("y.parquet", truth(), index=True)
    assert_read_rightly(report(f"p.csv {APART} y.parquet"))


@pytest.mark.parametrize("ids", [ROWS // 4 + 100, FILES[ROWS // 2], np.r_[0, 0:999]], ids=["fours", "pairs", "one"])
def test_repeated_ids_pair_by_position_only_in_one_order(report, refusal, ids):
    save("p.csv", predictions(patient=ids))
    save("y.csv", truth(patient=ids))
    save("moved.csv", truth(patient=ids).iloc[SHUFFLED])
    assert_read_rightly(report(f"p.csv {APART} y.csv"))
    assert_says(refusal(f"p.csv {APART} moved.csv"), "patient")
    assert_says(refusal(f"p.csv {APART} moved.csv --id-column patient"), "patient")


def test_repeated_ids_under_two_names_in_another_order_are_refused(refusal):
    save("p.csv", predictions(id=FILES[ROWS // 2]))
    save("y.csv", truth(image_id=FILES[ROWS // 2]).iloc[SHUFFLED])
    assert_says(refusal(f"p.csv {APART} y.csv"), "id")


@pytest.mark.parametrize("short", ["p", "y"])
def test_missing_or_extra_keys_are_counted_and_shown(refusal, short):
    for name, frame in (("p", predictions(file=FILES)), ("y", truth(file=FILES))):
        save(f"{name}.csv", frame.drop(range(600, 617)) if name == short else frame)
    assert_says(refusal(f"p.csv {APART} y.csv"), r"\b17\b", r"img/6[01]\d\.jpg")


@pytest.mark.parametrize("keys", [np.r_[FILES[:-1], ["other.jpg"]], np.char.add("val/", FILES)], ids=["one", "all"])
def test_keys_that_differ_are_refused_though_the_lengths_agree(refusal, keys):
    save("p.csv", predictions(file=FILES))
    save("y.csv", truth(file=keys).iloc[SHUFFLED])
    assert_says(refusal(f"p.csv {APART} y.csv"), r"\.jpg")


def test_a_key_with_a_gap_is_no_excuse_for_pairing_by_position(refusal):
    save("p.csv", predictions(file=FILES))
    save("y.csv", truth(file=np.r_[FILES[:-1], [""]]).iloc[SHUFFLED])
    assert_says(refusal(f"p.csv {APART} y.csv"), "file")


def test_two_keys_that_disagree_are_settled_by_id_column(report, refusal):
    save("p.csv", predictions(row=ROWS, file=FILES))
    save("y.csv", truth(file=FILES).iloc[SHUFFLED].assign(row=ROWS))
    save("agreeing.csv", truth(row=ROWS, file=FILES).iloc[SHUFFLED])
    assert_says(refusal(f"p.csv {APART} y.csv"), "row", "file", "--id-column")
    assert_read_rightly(report(f"p.csv {APART} y.csv --id-column file"))
    assert_read_rightly(report(f"p.csv {APART} agreeing.csv"))


def test_id_column_names_each_side(report, refusal):
    save("s.csv", scores(mine=ROWS))
    save("y.csv", truth(theirs=ROWS).iloc[SHUFFLED].assign(decoy=ROWS))
    assert_read_rightly(report("s.csv --labels y.csv --label-column label --id-column mine=theirs"))
    assert_says(refusal("s.csv --labels y.csv --label-column label --id-column mine=thiers"), "thiers")


def test_by_position_turns_joining_off(report):
    save("p.csv", predictions(id=ROWS))
    save("s.csv", scores(id=ROWS))
    save("y.csv", truth(id=SHUFFLED))
    for found in (report(f"p.csv {APART} y.csv --by-position"), report("s.csv --labels y.csv --by-position")):
        assert_read_rightly(found)
        assert found["input"]["key"] is None


def test_a_column_with_a_role_is_no_key(report):
    write("p.csv", lines("label / cat / dog / fox"))
    write("y.csv", lines("label / dog / cat / fox"))
    assert report("p.csv --prediction-column label --labels y.csv")["accuracy"] == pytest.approx(1 / 3)


def test_one_column_name_in_two_files(report):
    save("submission.csv", {"id": ROWS, "Survived": PREDICTED})
    save("solution.csv", pandas.DataFrame({"id": ROWS, "Survived": LABELS}).iloc[SHUFFLED])
    assert_read_rightly(report("submission.csv --prediction-column Survived --labels solution.csv"))


@pytest.mark.parametrize("extension", ["csv", "parquet"])
@pytest.mark.parametrize("kind", [float, str, np.uint16])
def test_keys_are_compared_by_value(report, extension, kind):
    save("p.csv", predictions(id=ROWS))
    save(f"y.{extension}", truth(id=ROWS.astype(kind)).iloc[SHUFFLED])
    assert_read_rightly(report(f"p.csv {APART} y.{extension}"))


def test_keys_with_a_leading_zero_are_text(report):
    write("p.csv", lines("id,pred / 038,cat / 38,dog / 7,fox"))
    write("y.csv", lines("id,label / 38,dog / 7,fox / 038,cat"))
    assert report(f"p.csv {APART} y.csv")["accuracy"] == 1


def test_weights_and_where_are_joined_as_labels_are(report):
    weights, keep = RNG.random(N_ROWS), RNG.random(N_ROWS) < 0.6
    save("s.csv", scores(id=FILES))
    save("y.csv", truth(id=FILES).iloc[SHUFFLED])
    save("w.csv", pandas.DataFrame({"id": FILES, "w": weights})[::-1])
    save("keep.parquet", pandas.DataFrame({"id": FILES, "keep": keep}).sort_values("id"))
    save("all.csv", truth(id=FILES, w=weights, keep=keep).iloc[SHUFFLED])
    expected = pytest.approx(np.average(LABELS == PREDICTED, weights=weights * keep))
    assert report("s.csv --labels y.csv --sample-weight w.csv --where keep.parquet")["accuracy"] == expected
    columns = "--label-column label --sample-weight-column w --where-column keep"
    assert report(f"s.csv --labels all.csv --sample-weight all.csv --where all.csv {columns}")["accuracy"] == expected


def test_labels_and_weights_beside_an_array_are_never_paired_against_their_keys(refusal):
    np.save("s.npy", PROBABILITIES)
    save("y.csv", {"id": FILES, "label": LABELS})
    save("w.csv", pandas.DataFrame({"id": FILES, "w": RNG.random(N_ROWS)})[::-1])
    assert_says(refusal("s.npy --labels y.csv --sample-weight w.csv"), "w.csv")


def test_multilabel_truth_is_joined_and_its_columns_keep_their_names(report, refusal):
    marks = pandas.DataFrame((PROBABILITIES > 0.3) * 1, columns=ANIMALS).assign(id=FILES)
    save("s.csv", scores(id=FILES))
    save("y.csv", marks.iloc[SHUFFLED])
    save("turned.csv", marks[["id", "fox", "cat", "dog"]])
    assert report("s.csv --labels y.csv --multilabel")["mean_average_precision"] == pytest.approx(1)
    assert_says(refusal("s.csv --labels turned.csv --multilabel"), "fox")


def test_an_error_after_a_join_names_the_line_of_its_own_file(refusal):
    write("s.csv", lines("id,cat,dog / a,.9,.1 / b,.2,.8 / c,.3,.7"))
    write("y.csv", lines("id,label / c,emu / a,cat / b,dog"))
    assert_says(refusal("s.csv --labels y.csv"), "y.csv, line 2", "emu")


@pytest.mark.parametrize("labels", ["--label-column label", "--labels y.csv"])
def test_compare_joins_models_by_key(run, labels):
    inside = {"label": ANIMALS[LABELS]} if "column" in labels else {}
    save("a.csv", scores(id=FILES, **inside))
    save("b.parquet", scores(id=FILES, **inside).iloc[SHUFFLED])
    save("y.csv", truth(id=FILES)[::-1])
    found = json.loads(run(f"compare a.csv b.parquet {labels} --json -"))
    assert found["accuracy"] == {"a.csv": ACCURACY, "b.parquet": ACCURACY}
    assert found["p_value"]["b.parquet"] == 1


def test_compare_refuses_models_of_other_rows_or_columns(run):
    save("a.csv", scores(id=FILES))
    save("other.csv", scores(id=np.r_[FILES[:-1], ["other.jpg"]]))
    save("turned.csv", scores(id=FILES)[["id", "fox", "cat", "dog"]])
    save("y.csv", {"id": FILES, "label": LABELS})
    assert_says(run("compare a.csv other.csv --labels y.csv", fails=True), "other.csv", r"\.jpg")
    assert_says(run("compare a.csv turned.csv --labels y.csv", fails=True), "turned.csv", "fox")


# Shards


def save_shards(pattern, array, first=0):
    """Twelve files, and their names in the shell's order."""
    for number, part in enumerate(np.array_split(array, 12), first):
        np.save(pattern.format(number), part)
    return sorted(pattern.format(number) for number in range(first, first + 12))


@pytest.mark.parametrize("pattern", ["shard-{}.npy", "{}.npy", "v2_part{}_of_12.npy", "rank{}/x.npy", "{:03}.npy"])
@pytest.mark.parametrize("first", [0, 1, 95])
def test_shards_in_the_shells_order_are_put_in_numeric_order(report, pattern, first):
    in_order = [pattern.format(number) for number in range(first, first + 12)]
    for path in in_order:
        Path(path).parent.mkdir(exist_ok=True)
    np.save("labels.npy", LABELS)
    found = report("--labels labels.npy", *save_shards(pattern, PROBABILITIES, first))
    assert_read_rightly(found)
    assert [path for path in found["input"]["files"] if path != "labels.npy"] == in_order


def test_files_of_labels_and_weights_move_with_their_shards(report):
    weights = RNG.random(N_ROWS)
    shards = save_shards("s{}.npy", PROBABILITIES)
    flags = [f"--labels={path}" for path in save_shards("y{}.npy", LABELS)]
    flags += [f"--sample-weight={path}" for path in save_shards("w{}.npy", weights)]
    assert report("", *shards, *flags)["accuracy"] == pytest.approx(np.average(LABELS == PREDICTED, weights=weights))


def test_files_of_labels_typed_in_step_with_the_shards_stay_with_them(report):
    for shard, labels, rows in zip(("s1", "s10", "s2"), "abc", np.split(ROWS[:900], 3), strict=True):
        np.save(shard, PROBABILITIES[rows])
        np.save(labels, LABELS[rows])
    found = report("s1.npy s10.npy s2.npy --labels a.npy --labels b.npy --labels c.npy")
    assert found["accuracy"] == pytest.approx(np.mean((LABELS == PREDICTED)[:900]))


def test_shards_of_labels_beside_one_file_of_scores_are_put_in_order(report):
    np.save("s.npy", PROBABILITIES)
    assert_read_rightly(report("s.npy", *(f"--labels={path}" for path in save_shards("y{}.npy", LABELS))))


@pytest.mark.parametrize("names", ["val test", "s2 s1", "s2 s10 s1", "a10 b2", "s10 s2 s1", "s1 s10 s2 t"])
def test_other_shards_stay_in_the_order_typed(report, names):
    paths = [f"{name}.npy" for name in names.split()]
    for path, part in zip(paths, np.array_split(PROBABILITIES, len(paths)), strict=True):
        np.save(path, part)
    np.save("y.npy", LABELS)
    assert_read_rightly(report("--labels y.npy", *paths))


def test_a_folder_of_parquet_files_is_read_in_numeric_order(report):
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    for number, rows in enumerate(np.array_split(ROWS, 12)):
        save(f"parts/part.{number}.parquet", scores().iloc[rows])
    np.save("y.npy", LABELS)
    assert_read_rightly(report("parts --labels y.npy"))


def test_top_lists_shards_in_numeric_order(run):
    run("top -k 1 -o best.npz", *save_shards("s{}.npy", PROBABILITIES))
    assert np.array_equal(np.load("best.npz")["indices"][:, 0], PREDICTED)


# Columns


STEMS = ["prob_{}", "class_{}_prob", "P({})", "logit[{}]", "p.{}", "score {}", "{}_score"]


@pytest.mark.parametrize("stem", [*STEMS, "V{}", "{}"])
@pytest.mark.parametrize("numbers", [(2, 0, 1), (10, 11, 12), (100, 10, 110), (1, 2, 3), (3, 1, 2)], ids=str)
def test_the_number_in_a_columns_name_is_its_class(report, stem, numbers):
    save("s.csv", scores(map(stem.format, numbers), label=np.array(numbers)[LABELS]))
    assert_read_rightly(report("s.csv --label-column label"))


@pytest.mark.parametrize("stem", [*STEMS, "{}"])
@pytest.mark.parametrize(
    "names", ["fox cat dog", "cat car cab", "red_fox grey_fox cat", "singing ringing king", "Iris-a Iris-b Iris-c"]
)
def test_the_word_in_a_columns_name_is_its_class(report, stem, names):
    names = np.array(names.split())
    save("s.csv", scores(map(stem.format, names), label=names[LABELS]))
    found = report("s.csv --label-column label")
    assert_read_rightly(found)
    assert found["classes"] == names.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "p0,p1,p2,latency_ms,label / .7,.2,.1,12.5,0 / .1,.8,.1,9.1,1",
        "p0,p1,p2,max_prob,label / .7,.2,.1,.7,0 / .1,.8,.1,.8,1",
        "epoch,logit_cat,logit_dog,note,label / 9,2.5,1,x,cat / 9,-1,3.5,y,dog",
        "class_1_prob,class_0_prob,label / .9,.1,1 / .2,.8,0",
        "class_1,class_2,class_3,label / .7,.2,.1,1 / .1,.8,.1,2 / .1,.1,.8,3",
        "V1,V2,V3,label / .7,.2,.1,0 / .1,.8,.1,1",
        "negative,positive,neutral,label / .7,.2,.1,negative / .1,.8,.1,positive / .1,.1,.8,neutral",
        "Iris-setosa,Iris-virginica,label / .7,.3,Iris-setosa / .2,.8,Iris-virginica",
        "a,b,label / 1,0,0 / 0,1,1 / 0,1,1",
        "p0,p1,label / 1.0,0.0,0 / 0.0,1.0,1 / 0.0,1.0,1",
    ],
)
def test_small_tables_in_which_every_row_is_right(report, text):
    write("s.csv", lines(text))
    assert report("s.csv --label-column label")["accuracy"] == 1


@pytest.mark.parametrize("names", [["p0", "p1", "p2"], ["prob_cat", "prob_dog", "prob_fox"]], ids=str)
@pytest.mark.parametrize("extension", ["csv", "parquet", "jsonl"])
def test_columns_outside_the_family_are_left_out(report, names, extension):
    others = {"latency_ms": RNG.random(N_ROWS) * 9, "max_prob": PROBABILITIES.max(1), "fold": ROWS % 5, "text": FILES}
    save(f"s.{extension}", scores(names, **others, label=LABELS if "p0" in names else ANIMALS[LABELS]))
    assert_read_rightly(report(f"s.{extension} --label-column label"))


@pytest.mark.parametrize("stem", ["class_{}", "V{}", "P({})"])
def test_numbers_from_one_with_labels_that_show_neither_end_are_asked_about(report, refusal, stem):
    write("s.csv", lines(",".join(map(stem.format, (1, 2, 3))) + ",label / .7,.2,.1,1 / .1,.8,.1,2"))
    assert_says(refusal("s.csv --label-column label"), "--classes")
    assert report("s.csv --label-column label --classes 1,2,3")["accuracy"] == 1
    assert report("s.csv --label-column label --classes 0,1,2")["accuracy"] == 0


def test_the_last_class_may_show_in_the_last_shard_alone(report):
    frame = scores(["V1", "V2", "V3"], label=LABELS + 1)
    save("a.csv", frame[frame.label < 3])
    save("b.csv", frame[frame.label == 3])
    assert_read_rightly(report("a.csv b.csv --label-column label"))


@pytest.mark.parametrize("stem", ["prob_{}", "{}", "P({})"])
@pytest.mark.parametrize("labels", [LABELS, ANIMALS[LABELS]], ids=["numbers", "text"])
@pytest.mark.parametrize("flag", ["--classes", "--class-names"])
def test_classes_in_another_order_than_the_header_are_refused(refusal, stem, labels, flag):
    save("s.csv", scores(map(stem.format, ANIMALS), label=labels))
    assert_says(refusal(f"s.csv --label-column label {flag} fox,cat,dog"), flag, "fox")


def test_two_families_are_settled_by_score_columns(report, refusal):
    logits = {f"logit_{name}": RNG.random(N_ROWS) for name in ANIMALS}
    save("s.csv", scores([f"prob_{name}" for name in ANIMALS], **logits, label=ANIMALS[LABELS]))
    assert_says(refusal("s.csv --label-column label"), "--score-columns")
    assert_read_rightly(report("s.csv --label-column label --score-columns prob_*"))


def test_a_family_of_unknown_words_beside_another_column_is_asked_about(report, refusal):
    save("s.csv", scores(["red_fox", "grey_fox", "cat"], label=LABELS))
    assert_says(refusal("s.csv --label-column label"), "--score-columns")
    assert_read_rightly(report("s.csv --label-column label --score-columns *"))


def test_score_columns_serve_top_too(run):
    save("s.csv", scores(["p_cat", "p_dog", "p_fox"], loss=5.5, file=FILES))
    run("top s.csv --score-columns p_* -k 1 -o best.npz")
    assert np.array_equal(np.load("best.npz")["indices"][:, 0], PREDICTED)


@pytest.mark.parametrize(
    "flag",
    ["--drop-column", "--score-columns", "--id-column", "--sample-weight-column", "--where-column", "--key"],
)
def test_a_flag_that_names_no_column_is_refused(refusal, flag):
    write("s.csv", lines("p0,p1,p2,latency_ms,label / .7,.2,.1,12.5,0 / .1,.8,.1,9.1,1"))
    assert_says(refusal(f"s.csv --label-column label {flag} latency"), "'latency'")


def test_a_confidence_among_bare_names_is_refused(refusal):
    write("s.csv", lines("cat,dog,fox,confidence,label / 2.5,-1.5,.3,.88,cat / -.2,3.5,.1,.95,dog / .1,.4,2.2,.7,fox"))
    assert_says(refusal("s.csv --label-column label"), "confidence")


@pytest.mark.parametrize("labels", [LABELS, ANIMALS[LABELS]], ids=["numbers", "text"])
@pytest.mark.parametrize("scale", [50, 0.1], ids=["the best of most rows", "spoils the sum"])
def test_a_bare_column_that_is_no_class_stops_the_run(report, refusal, labels, scale):
    save("s.csv", scores(seconds=RNG.random(N_ROWS) * scale, label=labels))
    assert_says(refusal("s.csv --label-column label"), "seconds", "--drop-column|--score-columns")
    assert_read_rightly(report("s.csv --label-column label --drop-column seconds"))


def test_a_class_that_no_label_names_is_still_a_class(report):
    keep = LABELS != 2
    save("s.csv", scores(label=ANIMALS[LABELS])[keep])
    found = report("s.csv --label-column label")
    assert (found["accuracy"], found["n_classes"]) == (pytest.approx(np.mean((LABELS == PREDICTED)[keep])), 3)


def test_a_table_of_everything_needs_only_its_label_column(report):
    others = {"true": ANIMALS[LABELS], "pred": ANIMALS[PREDICTED], "confidence": PROBABILITIES.max(1)}
    save("s.csv", scores(["prob_cat", "prob_dog", "prob_fox"], file=FILES, **others))
    write("two.csv", lines("file,true,pred,confidence,prob_cat,prob_dog / a,cat,cat,.9,.9,.1 / b,cat,dog,.8,.2,.8"))
    assert_read_rightly(report("s.csv --label-column true"))
    assert report("two.csv --label-column true")["accuracy"] == 0.5


def test_multilabel_scores_need_a_column_for_each_label(refusal):
    np.save("flat.npy", [0.9, 0.7, 0.4])
    np.save("flat_truth.npy", [1, 0, 1])
    np.save("wide.npy", PROBABILITIES[:2])
    np.save("narrow_truth.npy", [[1, 0], [0, 1]])
    assert_says(refusal("flat.npy --labels flat_truth.npy --multilabel"), "flat")
    assert_says(refusal("wide.npy --labels narrow_truth.npy --multilabel"), "narrow_truth.npy")


def test_the_report_says_how_it_read_the_input(run, report):
    save("first.csv", scores(["prob_cat", "prob_dog", "prob_fox"], file=FILES)[:400])
    save("second.csv", scores(["prob_cat", "prob_dog", "prob_fox"], file=FILES)[400:])
    save("y.csv", {"file": FILES, "species": ANIMALS[LABELS]})
    found = report("second.csv first.csv --labels y.csv")["input"]
    assert found.pop("files")[:2] == ["second.csv", "first.csv"]
    assert found.pop("label_files") == ["y.csv"]
    assert found == {"key": "file", "label_column": "species", "first_class": "cat", "last_class": "fox"}
    assert_says(run("eval second.csv first.csv --labels y.csv"), r"(?s)second\.csv.*first\.csv", "file", "species")


# Values


@pytest.mark.parametrize("missing", ["NA", "#N/A", "null", "", '""'])
@pytest.mark.parametrize("text", ["t,p / 0,0 / 1,1 / {},1", "t,p / a,a / b,b / b,{}"])
def test_a_missing_value_is_never_a_class(refusal, missing, text):
    write("x.csv", lines(text.format(missing)))
    assert_says(refusal(f"x.csv {TRUE_AND_PREDICTED}"), "line 4", "missing|empty")


@pytest.mark.parametrize("extension", ["parquet", "jsonl"])
@pytest.mark.parametrize("values", [["a", "b", None], [0, 1, None], pandas.Categorical(["a", "b", None])], ids=str)
def test_a_null_is_never_a_class(refusal, extension, values):
    save(f"x.{extension}", {"t": values, "p": [*values[:2], values[1]]})
    assert_says(refusal(f"x.{extension} {TRUE_AND_PREDICTED}"), "missing")


def test_classes_can_list_a_word_for_missing(report):
    write("x.csv", lines("t,p / EU,EU / NA,NA / NA,EU / AS,AS"))
    found = report(f"x.csv {TRUE_AND_PREDICTED} --classes AS,EU,NA")
    assert (found["accuracy"], found["n_classes"]) == (0.75, 3)


def test_a_missing_label_in_a_dropped_row_is_harmless(report):
    write("x.csv", lines("t,p,keep / 0,0,1 / 1,0,1 / NA,1,0"))
    assert report(f"x.csv {TRUE_AND_PREDICTED} --where-column keep")["accuracy"] == 0.5


@pytest.mark.parametrize("extension", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize(
    ("true", "predicted", "accuracy", "n_classes"),
    [
        ("250.1 038 V10", "250.10 38 V10", 1 / 3, 5),
        ("038 1 2", "38 1 2", 2 / 3, 4),
        ("1e3 x y", "1000 x y", 2 / 3, 4),
        ("1.0 2.0 0.0", "1 2 1", 2 / 3, 3),
        (f"{2**60 + 1} {2**60 + 2} 5", f"{2**60 + 2} {2**60 + 1} 5", 1 / 3, 3),
        (f"{2**63 + 1} {2**63 + 2} 5", f"{2**63 + 2} {2**63 + 1} 5", 1 / 3, 3),
    ],
)
def test_columns_that_are_compared_get_one_type(report, extension, true, predicted, accuracy, n_classes):
    frame = pandas.DataFrame({"t": true.split(), "p": predicted.split()})
    save(f"x.{extension}", frame)
    save(f"a.{extension}", frame[:1])
    save(f"b.{extension}", frame[1:])
    for files in (f"x.{extension}", f"a.{extension} b.{extension}"):
        found = report(f"{files} {TRUE_AND_PREDICTED}")
        assert (found["accuracy"], found["n_classes"]) == (pytest.approx(accuracy), n_classes)


def test_fractional_classes_need_classes(report, refusal):
    write("x.csv", lines("t,p / 0.5,0.5 / 1.5,0.5"))
    assert_says(refusal(f"x.csv {TRUE_AND_PREDICTED}"), r"0\.5")
    assert report(f"x.csv {TRUE_AND_PREDICTED} --classes 0.5,1.5")["accuracy"] == 0.5


@pytest.mark.parametrize(
    "rows", ["cat,cat dog fox / dog,dog cat fox", "Cat,cat / Dog,dog", "cat,LABEL_0 / dog,LABEL_1", "1,10 / 2,20"]
)
def test_predictions_that_share_no_class_with_the_labels_are_refused(refusal, rows):
    write("x.csv", lines(f"t,p / {rows}"))
    assert_says(refusal(f"x.csv {TRUE_AND_PREDICTED}"), "predict", "label")


@pytest.mark.parametrize("missing", ["", "NA", "#N/A", "null", "nan", "parquet", "jsonl"])
def test_a_missing_score_is_nan(report, refusal, missing):
    write("x.csv", lines(f"cat,dog,keep,label / .9,.1,1,cat / {missing},.2,0,dog / .6,.4,1,dog"))
    path = f"x.{missing}" if missing in ("parquet", "jsonl") else "x.csv"
    if path != "x.csv":
        save(path, pandas.read_csv("x.csv", na_values=missing))
    assert_says(refusal(f"{path} --label-column label --drop-column keep"), "cat", "--nan-policy last")
    last = report(f"{path} --label-column label --drop-column keep --nan-policy last")
    assert last["accuracy"] == pytest.approx(2 / 3)
    assert report(f"{path} --label-column label --where-column keep")["accuracy"] == 0.5


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("names.csv", ",name / 2,fox / 0,cat / 1,dog"),
        ("names.csv", "name,id / dog,1 / fox,2 / cat,0"),
        ("names.tsv", "index\tname / 0\tcat / 2\tfox / 1\tdog"),
        ("names.json", '{"2": "fox", "0": "cat", "1": "dog"}'),
        ("names.json", '["cat", "dog", "fox"]'),
        ("names.txt", "cat / dog / fox"),
    ],
)
def test_class_names_go_by_their_index(report, path, text):
    np.save("s.npy", PROBABILITIES)
    np.save("y.npy", LABELS)
    write(path, lines(text))
    assert report(f"s.npy --labels y.npy --class-names {path}")["class_names"] == ["cat", "dog", "fox"]


def test_class_names_by_index_are_in_numeric_order_and_have_no_gap(report, refusal):
    np.save("s.npy", np.eye(12))
    np.save("y.npy", np.arange(12))
    write("names.json", json.dumps({str(index): f"c{index}" for index in range(12)}, sort_keys=True))
    write("gap.json", json.dumps({index: f"c{index}" for index in (*range(11), 12)}))
    assert report("s.npy --labels y.npy --class-names names.json")["class_names"] == [f"c{i}" for i in range(12)]
    assert_says(refusal("s.npy --labels y.npy --class-names gap.json"), "gap.json")


# Cells and formats


@pytest.mark.parametrize("cells", [('"Hello', "plain", 'world"'), ('"a', "b", "c"), ('5" nail', '"', '"so" he said')])
def test_stray_quotes_in_a_tsv_swallow_no_row(report, cells):
    for n_before in (0, 5000):
        texts = ["plain"] * n_before + [*cells, "end"]
        write("x.tsv", "text\tt\tp\n" + "".join(f"{text}\t{row % 2}\t0\n" for row, text in enumerate(texts)))
        found = report(f"x.tsv {TRUE_AND_PREDICTED}")
        assert (found["n_samples"], found["accuracy"]) == (n_before + 4, 0.5)


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("x.tsv", {"sep": "\t"}),
        ("x.txt", {"sep": "\t"}),
        ("x.txt", {"sep": " ", "quoting": csv.QUOTE_NONNUMERIC, "index": True, "index_label": False}),
        ("x.csv", {"quotechar": "'"}),
        ("x.csv", {"quoting": csv.QUOTE_NONE, "escapechar": "\\"}),
        ("x.csv", {"sep": ";", "decimal": ","}),
        ("x.csv.gz", {}),
        ("x.tsv.gz", {"sep": "\t"}),
    ],
    ids=str,
)
def test_dialects_with_names_that_hold_commas(report, path, options):
    names = np.array(["tench, Tinca tinca", "goldfish, Carassius auratus", "shark, man-eater, white shark"])
    scores(names, label=names[LABELS]).to_csv(path, **{"index": False} | options)
    found = report(f"{path} --label-column label")
    assert_read_rightly(found)
    assert found["classes"] == names.tolist()


@pytest.mark.parametrize("path", ["x.csv", "x.tsv", "x.jsonl", "x.ndjson", "x.parquet"])
def test_scores_as_a_list_in_one_cell(report, path):
    save(path, {"logits": PROBABILITIES.tolist(), "label": LABELS})
    assert_read_rightly(report(f"{path} --label-column label"))


def test_fixed_shape_tensors(report):
    pq.write_table(
        pa.table({"x": pa.FixedShapeTensorArray.from_numpy_ndarray(PROBABILITIES), "y": LABELS}), "x.parquet"
    )
    assert_read_rightly(report("x.parquet --label-column y"))


def test_hdf5(report):
    with pytest.importorskip("h5py").File("x.h5", "w") as file:
        file["val/scores"], file["val/labels"] = PROBABILITIES, ANIMALS[LABELS].tolist()
    assert_read_rightly(report("x.h5 --label-key val/labels --classes cat,dog,fox"))


def test_float8(report):
    eye = np.eye(3, dtype=ml_dtypes.float8_e4m3fn)
    pytest.importorskip("safetensors.numpy").save_file({"x": eye[PREDICTED], "y": LABELS}, "x.safetensors")
    assert_read_rightly(report("x.safetensors --label-key y"))


@pytest.mark.parametrize("row", [0, 999])
@pytest.mark.parametrize("length", [200_000, 3_000_000])
def test_a_long_cell(report, row, length):
    frame = predictions(label=ANIMALS[LABELS], text="short")
    frame.loc[row, "text"] = "word, " * (length // 6)
    save("x.csv", frame)
    assert_read_rightly(report("x.csv --label-column label --prediction-column pred"))


def test_one_long_label_takes_the_memory_of_its_text(run):
    save("x.csv", {"t": ["x" * 4800] + ["a"] * 50_000, "p": "a"})
    write("names.txt", lines(f"{'x' * 4800} / b / c"))
    np.save("s.npy", np.tile([0.0, 1, 2], (50_000, 1)))
    tracemalloc.start()
    try:
        run(f"eval x.csv {TRUE_AND_PREDICTED}")
        run("top s.npy -k 1 --class-names names.txt -o best.csv")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 4800 * 50_000 / 2


def test_files_that_are_something_else_are_refused_as_that(report, refusal):
    text = lines("t,p / a,a / b,a")
    write("wide.csv", text, "utf-16")
    write("pointer.csv", lines(f"version https://git-lfs.github.com/spec/v1 / oid sha256:{'0' * 64} / size 9"))
    Path("cut.csv.gz").write_bytes(gzip.compress(text.encode() * 99)[:-9])
    Path("book.xlsx").write_bytes(b"PK\3\4")
    os.mkfifo("fifo.csv")
    for path, pattern in [
        ("wide.csv", "(?i)utf-16"),
        ("wide.csv", "--encoding"),
        ("pointer.csv", "Git LFS"),
        ("cut.csv.gz", "truncated"),
        ("book.xlsx", "Excel"),
        ("fifo.csv", "pipe"),
    ]:
        assert_says(refusal(f"{path} {TRUE_AND_PREDICTED}"), path, pattern)
    assert report(f"wide.csv {TRUE_AND_PREDICTED} --encoding utf-16")["accuracy"] == 0.5


# Messages


def test_a_confidence_in_percent_is_named_with_its_cure(refusal):
    write("x.csv", lines("t,p,sureness / a,a,22.08 / b,a,97.5"))
    assert_says(refusal(f"x.csv {TRUE_AND_PREDICTED} --confidence-column sureness"), "sureness", "100|percent")


def test_sparse_scores_get_advice_that_a_command_can_follow(refusal):
    scipy.sparse.save_npz("s.npz", scipy.sparse.csr_array(([1.0, 1.0], ([0, 1], [0, 1])), shape=(2, 10**7)))
    np.save("y.npy", [0, 1])
    message = refusal("s.npz --labels y.npy")
    assert_says(message, "sparse", "--multilabel")
    assert "toarray" not in message


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("t,p / 0.5,1 / 1,1", TRUE_AND_PREDICTED),
        ("t,p / cat,0 / dog,1", TRUE_AND_PREDICTED),
        ("t,p / 0,0 / 1,1", f"{TRUE_AND_PREDICTED} -k 3"),
        ("t,p / 0,0 / 1,7", f"{TRUE_AND_PREDICTED} --n-classes 2"),
        ("t,p,c / 0,0,22.08 / 1,1,.5", f"{TRUE_AND_PREDICTED} --confidence-column c"),
        ("t,p,w / 0,0,-1 / 1,1,1", f"{TRUE_AND_PREDICTED} --sample-weight-column w"),
        ("a,b,t / 22.08,.1,a / .2,.8,b", "--label-column t --score-type probabilities"),
        ("a,b,t / .9,.1,5 / .2,.8,1", "--label-column t"),
    ],
)
def test_messages_are_in_the_commands_own_english(refusal, text, flags):
    write("x.csv", lines(text))
    message = refusal(f"x.csv {flags}")
    assert not re.search(
        r"labels (holds|has|is)\b|predictions (holds|has|is)\b|ions's|: it is \d|y_true|y_pred|\w=", message
    )


def test_a_label_that_spells_an_option_is_quoted_as_it_is(refusal):
    write("x.csv", lines("a,b,t / .9,.1,a / .2,.8,y_true n_bins"))
    assert "'y_true n_bins'" in refusal("x.csv --label-column t")


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ("x0,x1,cat,dog,label / .1,5.5,.9,.1,0 / 3.3,.2,.2,.8,1", "--score-columns"),
        ("class_0,class_1,other,label / .7,.2,.1,0 / .1,.6,.3,1", "--score-columns"),
        ("p0,p1,p95,label / .7,.3,12.5,0 / .2,.8,9.1,1", "--drop-column 'p95'"),
        ("prob_0,label / .9,0 / .2,1", "class 1"),
        ("cat,dog,cat,label / .7,.2,.1,cat / .1,.6,.3,dog", "more than one column 'cat'"),
    ],
)
def test_a_family_that_may_not_be_the_scores_is_asked_about(refusal, text, cure):
    write("s.csv", lines(text))
    assert cure in refusal("s.csv --label-column label")


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("prob_True,prob_False,label / .9,.1,1 / .2,.8,0", ""),
        ("V1,V2,V3,label / .7,.2,.1,1 / .1,.2,.7,3 / .1,.8,.1,0", "--ignore-index 0"),
    ],
)
def test_booleans_number_columns_and_an_ignored_label_does_not(report, text, flags):
    write("s.csv", lines(text))
    assert report(f"s.csv --label-column label {flags}")["accuracy"] == 1


@pytest.mark.parametrize(
    ("predicted", "true"),
    [
        ("time,pred / .5,a / 1.5,b / 2.5,c", "time,label / 1.5,b / .5,a / 2.5,c"),
        ("id,pred / 001,a / 002,b", "image_id,label / 2,b / 1,a"),
        ("file,pred / val/x.jpg,a / val/y.jpg,b", "image_id,label / y,b / x,a"),
    ],
)
def test_a_column_that_is_no_key_can_still_show_another_order(refusal, predicted, true):
    write("p.csv", lines(predicted))
    write("y.csv", lines(true))
    assert "another order" in refusal("p.csv --prediction-column pred --labels y.csv --label-column label")


def test_a_dropped_column_is_still_the_key(report):
    write("s.csv", lines("patient,a,b / 17,.9,.1 / 12,.2,.8"))
    write("y.csv", lines("patient,label / 12,b / 17,a"))
    assert report("s.csv --labels y.csv --drop-column patient")["accuracy"] == 1


@pytest.mark.parametrize(
    ("predicted", "true", "accuracy"),
    [("pred / tiger cat / cat", "label / tiger cat / tabby cat", 0.5), ("pred / 0 / 1", "label / 0,0 / 1,0", 1)],
)
def test_one_column_is_not_split_into_row_names(run, predicted, true, accuracy):
    write("p.csv", lines(predicted))
    write("y.csv", lines(true))
    arguments = "eval p.csv --prediction-column pred --labels y.csv --label-column label --json -"
    flags = " --delimiter ;" if "," in true else ""
    assert json.loads(run(arguments + flags))["accuracy"] == accuracy
    if flags:
        assert "--delimiter" in run(arguments, fails=True)


@pytest.mark.parametrize("text", ["CAT,DOG,label / .9,.1,cat / .2,.8,dog", "The,the,label / .9,.1,The / .2,.8,the"])
def test_a_headers_case_matters_only_where_it_tells_classes_apart(report, text):
    write("s.csv", lines(text))
    assert report("s.csv --label-column label")["accuracy"] == 1
