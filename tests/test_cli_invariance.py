"""However the same data is written, the command gives the same answer, or a refusal that names the cause."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest

from command import RefusedError, run  # noqa: F401

# ruff: noqa: F811

pytest.importorskip("pyarrow")
pandas = pytest.importorskip("pandas")

WORDS = ["cat", "car", "dog", "tiger cat", "émeu", "negative", "positive", "Iris-setosa", "B-PER", "x_ray"]
STEMS = ["prob_{}", "class_{}_prob", "P({})", "logit[{}]"]
KEYS = {
    "row numbers": lambda rows: rows,
    "scattered numbers": lambda rows: rows * 37 + 1001,
    "64-bit numbers": lambda rows: 2**62 + rows,
    "padded numbers": lambda rows: [f"{row:05}" for row in rows],
    "file names": lambda rows: [f"val/{row}.jpg" for row in rows],
}
FORMATS = ["csv", "semicolons.csv", "csv.gz", "tsv", "txt", "parquet", "jsonl"]
# Ways that leave something open, and what a refusal must then mention.
HAZARDS = {
    "repeated keys": "'(id|image_id|file)'",
    "a lost row": "'(id|image_id|file)'",
    "a bare index as the key": "index",
    "a second key that is fresh": "--id-column",
    "a stray column among bare names": "seconds",
    "a second family": "--score-columns",
    "shards with their columns in other orders": "columns",
}


@dataclass
class Data:
    """Each class is some row's label and some row's prediction."""

    classes: np.ndarray
    probabilities: np.ndarray
    labels: np.ndarray
    weights: np.ndarray | None

    @classmethod
    def random(cls, rng):
        n_classes, n_rows = rng.integers(2, 6), rng.integers(24, 60)
        kinds = [rng.permutation(WORDS), np.arange(5), np.arange(1, 6), rng.choice(np.arange(10, 120), 5, False)]
        probabilities, labels = rng.dirichlet(np.ones(n_classes), n_rows), rng.integers(0, n_classes, n_rows)
        probabilities[:n_classes] = (probabilities[:n_classes] + np.eye(n_classes)) / 2
        labels = np.where(rng.random(n_rows) < 0.6, probabilities.argmax(1), labels)
        labels[:n_classes] = range(n_classes)
        weights = rng.random(n_rows) + 0.1 if rng.random() < 0.3 else None
        return cls(pick(rng, kinds)[:n_classes], probabilities, labels, weights)

    def assert_is_answered_by(self, report, has_scores):
        hits = self.probabilities.argmax(1) == self.labels
        weights = np.ones(len(hits)) if self.weights is None else self.weights
        recalls = [np.average(hits, weights=weights * (self.labels == label)) for label in range(len(self.classes))]
        assert (report["n_samples"], report["n_classes"]) == self.probabilities.shape
        assert report["accuracy"] == pytest.approx(np.average(hits, weights=weights))
        assert report["balanced_accuracy"] == pytest.approx(np.mean(recalls))
        if has_scores:
            ranks = (self.probabilities >= np.take_along_axis(self.probabilities, self.labels[:, None], 1)).sum(1)
            assert report["mrr"] == pytest.approx(np.average(1 / ranks, weights=weights))


@dataclass
class Writing:
    """One random way to write the data. `arguments` is the command that reads it."""

    rng: np.random.Generator
    data: Data
    hazard: str | None
    arguments: list = field(default_factory=list)

    def __post_init__(self):
        hazard = self.hazard or ""
        self.has_scores = self.chance(0.7) or "names" in hazard or "family" in hazard
        outputs, truth = self.scores() if self.has_scores else self.predictions(), self.truth()
        if self.data.weights is not None:
            outputs = outputs.assign(weight=self.data.weights)
            self.arguments += ["--sample-weight-column", "weight"]
        if "key" in hazard or "row" in hazard or self.chance(0.7):
            self.write_apart(outputs, truth)
        else:
            both = self.moved(outputs.join(truth))
            self.arguments += self.shards("both", both, index=self.chance(0.3))

    def chance(self, share):
        return self.rng.random() < share

    def moved(self, frame):
        rows = np.arange(len(frame))
        swapped = np.r_[rows[:-9], rows[-4:], rows[-9:-4]]
        return frame.iloc[pick(self.rng, [rows, rows[::-1], swapped, self.rng.permutation(rows)])]

    def scores(self):
        is_bare = self.hazard == "a stray column among bare names" or (not self.hazard and self.chance(0.3))
        stem = "{}" if is_bare else pick(self.rng, STEMS)
        frame = pandas.DataFrame(self.data.probabilities, columns=[stem.format(name) for name in self.data.classes])
        if self.hazard == "a second family":
            return frame.assign(**{f"old_{name}": self.rng.random(len(frame)) for name in self.data.classes})
        if self.hazard == "a stray column among bare names":
            return frame.assign(seconds=self.rng.random(len(frame)) * pick(self.rng, [0.3, 50]))
        if is_bare and self.data.classes.dtype.kind == "i":  # a first row of whole numbers could be data
            self.arguments += ["--header"]
        return frame if is_bare else self.with_extras(frame)

    def predictions(self):
        self.arguments += ["--prediction-column", "pred"]
        return self.with_extras(pandas.DataFrame({"pred": self.data.classes[self.data.probabilities.argmax(1)]}))

    def with_extras(self, frame):
        extras = {
            "latency": self.rng.random(len(frame)) * 20,
            "confidence": self.data.probabilities.max(1),
            "epoch": 7,
            "comment": self.rng.choice(["fine", 'a "hard" one', "blurred, dark"], len(frame)),
        }
        return frame.assign(**{name: values for name, values in extras.items() if self.chance(0.3)})

    def truth(self):
        labels = self.data.classes[self.data.labels]
        self.arguments += ["--label-column", "label"]
        return pandas.DataFrame({"label": labels * 1.0 if labels.dtype.kind == "i" and self.chance(0.2) else labels})

    def write_apart(self, outputs, truth):
        rows = np.arange(len(truth))
        if self.hazard == "a bare index as the key":
            outputs, truth, index = self.moved(outputs), self.moved(truth), True
        elif self.hazard or self.chance(0.8):
            keys = pick(self.rng, [*KEYS.values()])(rows // 2 if self.hazard == "repeated keys" else rows)
            ours, theirs = pick(self.rng, [("id", "id"), ("file", "file"), ("id", "image_id")])
            outputs, truth = self.moved(outputs.assign(**{ours: keys})), self.moved(truth.assign(**{theirs: keys}))
            index = self.chance(0.3)
            if self.hazard == "a second key that is fresh":
                outputs, truth = outputs.assign(row=rows + 5000), truth.assign(row=rows + 5000)
            if self.hazard == "a lost row":
                truth = truth[:-1]
            if not self.hazard and self.chance(0.2):
                self.arguments += ["--id-column", ours if ours == theirs else f"{ours}={theirs}"]
            outputs, truth = outputs.reset_index(drop=True), truth.reset_index(drop=True)
        else:
            index = False
        self.arguments += self.shards("outputs", outputs, index)
        self.arguments += [f"--labels={path}" for path in self.shards("truth", truth, index)]

    def shards(self, name, frame, index):
        """The files' names, in the order in which a shell would give them."""
        frame = frame[self.rng.permutation(frame.columns)]
        extension = pick(self.rng, [kind for kind in FORMATS if not (index and kind == "jsonl")])
        n_shards = pick(self.rng, [1, 1, 1, 2, 3, 11])
        paths = [f"{name}-{number}.{extension}" for number in range(n_shards)]
        for path, rows in zip(paths, np.array_split(np.arange(len(frame)), n_shards), strict=True):
            if self.hazard == "shards with their columns in other orders":
                frame = frame[self.rng.permutation(frame.columns)]
            save(path, frame.iloc[rows], index)
        return sorted(paths)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def save(path, frame, index):
    if path.endswith("parquet"):
        frame.to_parquet(path, index=None if index else False, row_group_size=16)
    elif path.endswith("jsonl"):
        Path(path).write_text("".join(json.dumps(row) + "\n" for row in frame.to_dict("records")))
    elif "semicolons" in path:
        frame.to_csv(path, index=index, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n")
    else:
        frame.to_csv(path, index=index, sep="," if "csv" in path else "\t")


@pytest.fixture
def writings(rng, tmp_path, monkeypatch):
    """Writes each case in a folder of its own, which pytest keeps for a look after a failure."""
    monkeypatch.setattr("toprank.cli.readers.base.BLOCK_BYTES", 400)

    def writings(cases, hazard=None):
        for case in cases:
            (tmp_path / str(case)).mkdir()
            monkeypatch.chdir(tmp_path / str(case))
            yield Writing(rng, Data.random(rng), hazard)

    return writings


def check(run, writing):
    try:
        report = json.loads(run("eval --json -", *writing.arguments))
        writing.data.assert_is_answered_by(report, writing.has_scores)
    except Exception as error:
        error.add_note(f"In {Path.cwd()}: toprank eval {' '.join(writing.arguments)}")
        raise


def test_every_plain_way_gives_the_right_answer(run, writings, cases):
    for writing in writings(cases):
        check(run, writing)


@pytest.mark.parametrize("hazard", HAZARDS)
def test_a_doubtful_way_gives_the_right_answer_or_names_the_doubt(run, writings, cases, hazard):
    for writing in writings(cases[::6], hazard):
        try:
            check(run, writing)
        except RefusedError as error:
            if not re.search(HAZARDS[hazard], str(error)):
                raise
