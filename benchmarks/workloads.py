"""Generated scores, and the peers that are installed."""

import importlib
import importlib.util
import tracemalloc

import ml_dtypes
import numpy as np

MILLION = 1_000_000


def optional(name):
    return importlib.import_module(name) if importlib.util.find_spec(name.partition(".")[0]) else None


torch, faiss, sklearn = optional("torch"), optional("faiss"), optional("sklearn.metrics")


def make_scores(n_rows, n_classes, kind="float32"):
    """`kind` is a dtype's name or a pattern."""
    scores = np.random.default_rng(0).standard_normal((n_rows, n_classes), dtype=np.float32)
    match kind:
        case "ascending":
            return np.sort(scores)
        case "descending":
            return -np.sort(scores)
        case "constant":
            return np.ones_like(scores)
        case "softmax with denormals":
            scores = np.exp(20 * (scores - scores.max(axis=1, keepdims=True)))
            return scores / scores.sum(axis=1, keepdims=True)
        case "half NaN":
            return np.where(np.roll(scores, 1) > 0, scores, np.nan)
        case "every other column":
            return scores.repeat(2, axis=1)[:, ::2]
        case "reversed":
            return scores[:, ::-1]
        case "byte-swapped":
            return scores.astype(scores.dtype.newbyteorder())
        case "int64" | "int32" | "uint8":
            return (scores * 20 + 128).astype(kind)
        case "bool":
            return scores > 2
        case "three values":
            return scores.round().clip(-1, 1)
        case "mostly -inf":
            return np.where(scores > 1.3, scores, -np.inf)
        case "Fortran order":
            return np.asfortranarray(scores)
        case "bfloat16":
            return scores.astype(ml_dtypes.bfloat16)
    return scores.astype(kind)


def make_labels(scores):
    """Labels under which about 70% of the rows are right."""
    rng, (n_rows, n_classes) = np.random.default_rng(1), scores.shape
    return np.where(rng.random(n_rows) < 0.7, scores.argmax(axis=1), rng.integers(0, n_classes, n_rows))


def as_tensor(scores):
    if scores.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(scores.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(scores)


def suits_torch(scores):
    return torch and scores.dtype.isnative and scores.dtype != bool and min(scores.strides) >= 0


def describe(n_rows, n_classes, kind):
    return f"{n_rows:,} x {n_classes:,} {kind}"


def by_argpartition(scores, k):
    if k == scores.shape[-1]:
        return np.argsort(scores)[..., ::-1]
    if k == 1:
        return scores.argmax(axis=-1)
    best = np.argpartition(scores, -k, axis=-1)[..., -k:]
    return np.take_along_axis(best, np.argsort(np.take_along_axis(scores, best, -1))[..., ::-1], -1)


def selection_peers(scores, k):
    peers = {}
    if scores.dtype != ml_dtypes.bfloat16:
        peers["argsort"] = lambda: np.argsort(scores)[..., : -k - 1 : -1]
        peers["argpartition or argmax"] = lambda: by_argpartition(scores, k)
        if hasattr(np, "top_k"):
            peers["numpy.top_k"] = lambda: np.top_k(scores, k)
    if suits_torch(scores):
        tensor = as_tensor(scores)
        peers["torch.topk"] = lambda: tensor.topk(k)
    if faiss and scores.dtype == np.float32 and k <= 4096:
        peers["faiss.kmax"] = lambda: faiss.kmax(scores, k)
    return peers


def accuracy_peers(scores, labels):
    peers = {}
    if scores.dtype != ml_dtypes.bfloat16:
        peers["NumPy counting"] = lambda: count_above(scores, labels)
        if sklearn and scores.shape[1] > 2 and np.isfinite(scores.min()):
            classes = np.arange(scores.shape[1])
            peers["scikit-learn"] = lambda: sklearn.top_k_accuracy_score(labels, scores, k=5, labels=classes)
    if suits_torch(scores):
        tensor, target = as_tensor(scores), torch.from_numpy(labels)[:, None]
        peers["torch.topk"] = lambda: tensor.topk(min(5, scores.shape[1])).indices.eq(target).sum(0)
    return peers


def count_above(scores, labels):
    if scores.shape[1] > 10_000 and scores.flags.c_contiguous:  # row by row, the comparison stays in the cache
        return [np.count_nonzero(row > row[label]) for row, label in zip(scores, labels, strict=True)]
    return np.count_nonzero(scores > np.take_along_axis(scores, labels[:, None], 1), axis=1)


METRIC_CASES = [
    (100, MILLION, "float32"),
    (50, MILLION, "float64"),
    (2000, 50_257, "bfloat16"),
    (50_000, 1000, "float32"),
    (50_000, 1000, "Fortran order"),
    (2 * MILLION, 10, "float32"),
]


def peak_megabytes(call):
    """The most that `call` allocates at once through Python, NumPy and the kernel."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6
