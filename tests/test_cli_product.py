"""The command with --weights, --bias and --exclude, against scores that are built and masked in NumPy."""

import io
import json

import numpy as np
import pytest
import scipy.sparse

import toprank
from command import run  # noqa: F401

# ruff: noqa: F811

pandas = pytest.importorskip("pandas")
pytest.importorskip("pyarrow")
safetensors = pytest.importorskip("safetensors.numpy")

N_ROWS, DEPTH, N_CLASSES = 41, 12, 9
RNG = np.random.default_rng(0)
FEATURES, WEIGHTS = RNG.standard_normal((N_ROWS, DEPTH)).round(3), RNG.standard_normal((N_CLASSES, DEPTH))
BIAS, LABELS = RNG.standard_normal(N_CLASSES), RNG.integers(0, N_CLASSES, N_ROWS)
SCORES = FEATURES @ WEIGHTS.T + BIAS
IDS = np.where(RNG.random((N_ROWS, 4)) < 0.7, RNG.integers(0, N_CLASSES, (N_ROWS, 4)), -1)
IDS[7], IDS[40] = [0, 1, 1, 0], [1, 0, 0, 0]  # alone in a shard or a block, these look like a matrix
MASK = (IDS[:, :, None] == np.arange(N_CLASSES)).any(axis=1)
NOTHING = np.zeros_like(MASK)
HEAD = "--weights w.npy --bias b.npy"
SOURCES = ["s.npy", f"f.npy {HEAD}"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("toprank.cli.readers.base.BLOCK_BYTES", 500)
    arrays = {"f": FEATURES, "w": WEIGHTS, "b": BIAS, "y": LABELS, "s": SCORES, "ids": IDS, "mask": MASK}
    for name, array in arrays.items():
        np.save(name, array)
    scipy.sparse.save_npz("sparse.npz", scipy.sparse.coo_array(MASK))


@pytest.fixture
def check_eval(run):
    def check(arguments, mask=NOTHING):
        report = json.loads(run(f"eval {arguments} -k 1,3 --score-type logits --json -"))
        own = SCORES[np.arange(N_ROWS), LABELS]
        kept = np.where(mask & (np.arange(N_CLASSES) != LABELS[:, None]), -np.inf, SCORES)
        ranks = 1 + (kept > own[:, None]).sum(axis=1)
        assert report["mrr"] == pytest.approx(np.mean(1 / ranks))
        assert report["calibration"]["log_loss"] == pytest.approx(np.mean(np.logaddexp.reduce(kept, axis=1) - own))
        return report

    return check


@pytest.fixture
def check_top(run):
    def check(arguments, mask=NOTHING):
        run(f"top {arguments} -k 7 -o best.npz")
        kept = np.where(mask, -np.inf, SCORES)
        values = np.sort(kept)[:, :-8:-1]
        with np.load("best.npz") as best:
            assert np.allclose(best["values"], values)
            assert np.array_equal(best["indices"], np.where(values == -np.inf, -1, np.argsort(-kept)[:, :7]))

    return check


def save_shards(pattern, array, cuts=(0, 7, 8, 20, 30)):
    """In the order in which a shell lists them."""
    names = [pattern.format(8 + shard) for shard in range(len(cuts) + 1)]
    for name, part in zip(names, np.split(array, cuts), strict=True):
        scipy.sparse.save_npz(name, scipy.sparse.csr_array(part)) if name.endswith(".npz") else np.save(name, part)
    return sorted(names)


@pytest.mark.parametrize("suffix", ["npz", "safetensors", "pt", "h5"])
def test_a_head_among_a_models_other_arrays(check_eval, check_top, run, suffix):
    arrays, path = {"fc.weight": WEIGHTS, "fc.bias": BIAS, "other": WEIGHTS + 1}, f"model.{suffix}"
    if suffix == "npz":
        np.savez(path, **arrays)
    elif suffix == "safetensors":
        safetensors.save_file(arrays, path)
    elif suffix == "pt":
        torch = pytest.importorskip("torch")
        torch.save({name: torch.tensor(array) for name, array in arrays.items()}, path)
    else:
        with pytest.importorskip("h5py").File(path, "w") as file:
            file.update(arrays)
    head = f"--weights {path} --weights-key fc.weight --bias-key fc.bias"
    assert check_eval(f"f.npy --labels y.npy {head}")["input"]["weights_files"] == [path]
    check_top(f"f.npy {head}")
    assert "--weights-key" in run(f"top f.npy --weights {path}", fails=True)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("exclusions", ["ids.npy", "mask.npy", "sparse.npz"])
def test_each_form_of_exclusions(check_eval, check_top, source, exclusions):
    check_eval(f"{source} --labels y.npy --exclude {exclusions}", MASK)
    check_top(f"{source} --exclude {exclusions}", MASK)


@pytest.mark.parametrize(("pattern", "array"), [("e{}.npy", IDS), ("e{}.npy", MASK), ("e{}.npz", MASK)])
def test_exclusions_keep_step_with_the_shards(check_eval, check_top, monkeypatch, pattern, array):
    monkeypatch.setattr("toprank.cli.scores.BLOCK_BYTES", 40)  # so that a block's exclusions stay on disk
    features = " ".join(save_shards("f{}.npy", FEATURES))
    exclusions = " ".join(f"--exclude {name}" for name in save_shards(pattern, array))
    for arguments in (f"{features} {exclusions}", f"f.npy {exclusions}", f"{features} --exclude ids.npy"):
        check_eval(f"{arguments} {HEAD} --labels y.npy", MASK)
        check_top(f"{arguments} {HEAD}", MASK)


def test_everything_in_one_file(check_eval, check_top):
    np.savez("all.npz", hidden=FEATURES, labels=LABELS, seen=IDS)
    check_eval(f"all.npz {HEAD} --label-key labels --exclude-key seen", MASK)
    check_top(f"all.npz {HEAD} --label-key labels --exclude-key seen", MASK)


def test_rows_with_two_axes_and_classes_that_come_first(check_top, run):
    np.save("f.npy", FEATURES[:, None])
    np.save("ids.npy", IDS[:, None])
    check_top(f"f.npy {HEAD} --exclude ids.npy", MASK)
    np.save("s.npy", SCORES.T)
    np.save("mask.npy", MASK.T)
    check_top("s.npy --axis 0 --exclude mask.npy", MASK)
    assert "--axis" in run(f"top f.npy {HEAD} --axis 0", fails=True)


@pytest.mark.parametrize(
    "names", [[f"f{n}" for n in range(DEPTH)], [*range(1, DEPTH + 1)], [*"abcdefghij", "x1", "x2"]]
)
def test_a_tables_features_are_no_classes(check_eval, check_top, names):
    table = pandas.DataFrame(FEATURES, columns=names).assign(id=np.arange(N_ROWS), label=LABELS)
    table.to_csv("f.csv", index=False)
    report = check_eval(f"f.csv {HEAD} --label-column label --exclude ids.npy", MASK)
    assert (report["input"]["first_class"], report["input"]["last_class"]) == ("0", "8")
    check_top(f"f.csv {HEAD} --label-column label --exclude ids.npy", MASK)
    assert np.load("best.npz").files == ["indices", "values"]


def test_numbered_features_go_in_order_and_lists_serve_too(check_eval):
    pandas.DataFrame(FEATURES).add_prefix("f").sort_index(axis=1).to_parquet("sorted.parquet")
    pandas.DataFrame({"embedding": [*FEATURES], "text": "words"}).to_parquet("lists.parquet")
    for name in ("sorted", "lists"):
        check_eval(f"{name}.parquet {HEAD} --labels y.npy")


def test_a_join_never_misaligns_exclusions(check_eval, run):
    keys = [f"user{row}" for row in range(N_ROWS)]
    pandas.DataFrame(FEATURES).add_prefix("f").assign(user=keys).to_csv("f.csv", index=False)
    truth = pandas.DataFrame({"user": keys, "label": LABELS})
    truth.to_csv("same.csv", index=False)
    truth[::-1].to_csv("moved.csv", index=False)
    check_eval(f"f.csv {HEAD} --labels moved.csv")
    check_eval(f"f.csv {HEAD} --labels same.csv --exclude ids.npy", MASK)
    assert "ids.npy has no key" in run(f"eval f.csv {HEAD} --labels moved.csv --exclude ids.npy", fails=True)


def test_compare_with_a_shared_head_or_one_for_each_model(run):
    other_features, other_weights = FEATURES + RNG.standard_normal(FEATURES.shape), WEIGHTS[::-1]
    np.save("g.npy", other_features)
    np.save("v.npy", other_weights)
    for heads, weights in (("--weights w.npy", WEIGHTS), ("--weights w.npy --weights v.npy", other_weights)):
        found = json.loads(run(f"compare f.npy g.npy {heads} --labels y.npy --exclude ids.npy -k 2 --json -"))
        models = {"f.npy": FEATURES @ WEIGHTS.T, "g.npy": other_features @ weights.T}
        assert found["accuracy"] == pytest.approx(toprank.compare(models, LABELS, k=2, exclude=MASK).accuracy)


def test_multilabel_scores_from_a_head(run):
    found, expected = (json.loads(run(f"eval {source} --labels mask.npy --multilabel --json -")) for source in SOURCES)
    assert found["precision_at"] == expected["precision_at"]


@pytest.mark.parametrize("source", ["s.npy --exclude mask.npy", "stored.npz"])
def test_an_empty_place_has_no_name(run, source):
    scipy.sparse.save_npz("stored.npz", scipy.sparse.csr_array(np.where(MASK, 0, SCORES)))
    arguments = f"top {source} -k {N_CLASSES} --class-names a,b,c,d,e,f,g,h,i"
    last = pandas.read_csv(io.StringIO(run(arguments)), keep_default_na=False)
    assert np.array_equal(last["index_9"] == -1, MASK.any(axis=1))
    assert np.array_equal(last["name_9"] == "", MASK.any(axis=1))
    run(f"{arguments} -o best.parquet")
    assert [names[-1] for names in pandas.read_parquet("best.parquet")["names"]] == last["name_9"].tolist()


def test_ids_are_written_as_the_labels_are(check_eval, run):
    np.save("y.npy", LABELS + 1)
    np.save("ids.npy", np.where(IDS < 0, -1, IDS + 1))
    classes = "--classes 1,2,3,4,5,6,7,8,9"
    check_eval(f"s.npy --labels y.npy --exclude ids.npy {classes}", MASK)
    assert "boolean matrix" in run(f"top s.npy --exclude ids.npy {classes}", fails=True)


@pytest.mark.parametrize("command", ["top -o out.csv", "eval --labels y.npy"])
def test_an_error_names_the_file_and_its_row(run, command):
    wrong = IDS.copy()
    wrong[27, 1] = N_CLASSES
    exclusions = " ".join(f"--exclude {name}" for name in save_shards("e{}.npy", wrong))
    assert "e12.npy, row 7" in run(f"{command} f.npy {HEAD} {exclusions}", fails=True)
    features = " ".join(save_shards("f{}.npy", np.where(np.arange(N_ROWS)[:, None] == 27, np.nan, FEATURES)))
    assert "f12.npy, row 7" in run(f"{command} {features} {HEAD}", fails=True)


@pytest.mark.parametrize("command", ["top -o out.csv", "eval --labels y.npy"])
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("f.npy --weights turned.npy", ["turned.npy", "--weights", "transpos"]),
        ("s.npy --weights w.npy", ["s.npy", "w.npy"]),
        ("f.npy --weights w.npy --bias b3.npy", ["--bias"]),
        ("s.npy --weights b.npy", ["b.npy", "--sample-weight"]),
        ("s.npy --weights f.csv", ["f.csv", "not a table", "--sample-weight"]),
        ("s.npy --bias b.npy", ["--weights"]),
        ("f.npy --weights w.npy --weights w.npy", ["once"]),
        ("s.npy --exclude f.csv", ["f.csv", "table"]),
        ("s.npy --exclude short.npy", ["41 rows", "short.npy has 40"]),
        ("f.csv --exclude short.npy", ["41 rows", "short.npy has 40"]),
        ("f.csv --exclude long.npy", ["41 rows", "long.npy has 82"]),
        ("f.npy --exclude mask.npy", ["mask.npy", "--exclude"]),
    ],
)
def test_refusals(run, command, arguments, words):
    pandas.DataFrame(FEATURES).add_prefix("c").to_csv("f.csv", index=False)
    for name, array in {"turned": WEIGHTS.T, "short": IDS[1:], "long": np.tile(IDS, (2, 1)), "b3": BIAS[:3]}.items():
        np.save(name, array)
    message = run(f"{command} {arguments}", fails=True)
    assert all(word in message for word in words), message


def test_flags_that_do_not_go_together_and_inputs_that_are_kept(run):
    assert "--exclude" in run("eval s.npy --labels mask.npy --multilabel --exclude ids.npy", fails=True)
    assert "--weights" in run("eval y.npy --labels y.npy --prediction-key p --weights w.npy", fails=True)
    np.savez("head.npz", WEIGHTS)
    for output in ("head.npz", "sparse.npz"):
        assert "is an input" in run(f"top f.npy --weights head.npz --exclude sparse.npz -o {output}", fails=True)
