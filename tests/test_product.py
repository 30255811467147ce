"""A product's selections and ranks are exactly those of its matrix, whichever screen, threads and batches find them."""

import math
import pickle
import signal
import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import oracle
import toprank
from awkward import TIES, pick
from reports import assert_same
from toprank import Product
from toprank._inputs.factors import Factors
from toprank._kernel.product.search import Search
from toprank._sources.product import search as product_search

PATTERNS = [
    "normal", "skewed", "long tail", "small integers", "equal rows", "nearly equal rows", "cancelling", "huge", "tiny",
    "denormal", "any size", "aligned", "zero rows", "not finite",
]  # fmt: skip


def defined_scores(features, weights, bias=None):
    """The definition, in NumPy: 16 running sums that are added by halves, then the rest, then the bias."""
    is_narrow = all(np.asarray(part).itemsize < 8 for part in (features, weights, bias) if part is not None)
    with np.errstate(all="ignore"):
        terms = np.asarray(features, float)[..., None, :] * np.asarray(weights, float)
        whole = terms.shape[-1] // 16 * 16
        sums, rest = np.zeros((*terms.shape[:-1], 16)), np.zeros(terms.shape[:-1])
        for start in range(0, whole, 16):
            sums += terms[..., start : start + 16]
        while sums.shape[-1] > 1:
            sums = np.add(*np.split(sums, 2, axis=-1))
        for place in range(whole, terms.shape[-1]):
            rest += terms[..., place]
        scores = sums[..., 0] + rest + (0 if bias is None else np.asarray(bias, float))
        return scores.astype(np.float32 if is_narrow else np.float64)


def hostile_factors(rng, pattern=None, dtype=None):
    """Features, weights and a bias that strain a screen's error bound."""
    pattern, dtype = pattern or pick(rng, PATTERNS), dtype or pick(rng, [np.float32] * 3 + [np.float64])
    n_rows, n_classes = pick(rng, [1, 3, 7, 17, 40, 70]), pick(rng, [2, 5, 13, 250, 700])
    depth = pick(rng, [1, 3, 16, 31, 64, 65, 130, 200])
    features, weights = rng.standard_normal((n_rows, depth)), rng.standard_normal((n_classes, depth))
    bias, reach = rng.standard_normal(n_classes), np.log10(np.finfo(dtype).max)
    if pattern == "skewed":
        features[:, 0], weights[:, 0] = 20 * features[:, 0] + 10 ** rng.uniform(2, 8), 0.05 * weights[:, 0] - 1
    elif pattern == "long tail":
        weights *= rng.lognormal(0, 3, (n_classes, 1))
    elif pattern == "small integers":
        features, weights, bias = features.round(), weights.round(), bias.round()
    elif pattern in ("equal rows", "nearly equal rows"):
        weights, bias = weights[rng.integers(0, 2, n_classes)], 0 * bias
        weights *= 1 + (pattern != "equal rows") * 10 ** rng.uniform(-16, -3) * rng.standard_normal(weights.shape)
    elif pattern == "cancelling":
        half, size = depth // 2, 10 ** rng.uniform(0, 7)
        features[:, half : 2 * half] = features[:, :half] = features[:, :half] * size
        weights[:, half : 2 * half] = weights[:, half : 2 * half] / size - weights[:, :half]
    elif pattern in ("huge", "tiny", "denormal"):
        low, high = {"huge": (0.2, 0.6), "tiny": (-0.65, -0.2), "denormal": (-1.15, 0.3)}[pattern]
        sizes = 10 ** (reach * rng.uniform(low, high, 2).clip(-323 / reach))
        features, weights, bias = features * sizes[0], weights * sizes[1], bias * min(math.prod(sizes.tolist()), 1e300)
    elif pattern == "any size":
        spread = pick(rng, [5, 15, reach - 1])
        features, weights, bias = (
            part * 10 ** rng.uniform(-spread, spread, part.shape) for part in (features, weights, bias)
        )
    elif pattern == "aligned":  # every term has one sign and about one size, which is the worst case for 16-bit sums
        signs = rng.choice([-1, 1], depth)
        features, weights = (
            signs * rng.choice([-1, 1], (len(part), 1)) * (1 + part / 99) for part in (features, weights)
        )
    elif pattern == "zero rows":
        features[rng.random(n_rows) < 0.5], weights[rng.random(n_classes) < 0.5] = 0, 0
    if pattern in ("not finite", "zero rows"):
        for part in (features, weights, bias):
            odd = [np.inf, -np.inf, np.nan, np.finfo(dtype).min, np.finfo(dtype).max]
            part.flat[rng.integers(0, part.size, rng.integers(0, 3))] = pick(rng, odd)
    with np.errstate(over="ignore"):
        return features.astype(dtype), weights.astype(dtype), bias.astype(dtype) if rng.random() < 0.5 else None


@pytest.fixture(params=["chosen", "bytes", "float32"])
def every_screen(request, monkeypatch):
    """With short feeds and bands, and threads for even a small product."""
    monkeypatch.setattr(product_search, "FIRST_FEED_CLASSES", 300)
    if request.param != "chosen":
        chosen = product_search.arithmetics_for
        monkeypatch.setattr(
            product_search,
            "arithmetics_for",
            lambda factors, n_rows, kind: chosen(factors, n_rows, kind) if kind else (request.param, request.param),
        )


def test_the_matrix_is_the_same_on_every_target(rng, cases, every_simd_level):
    for _ in cases[::3]:
        factors = hostile_factors(rng)
        built, expected = np.asarray(Product(*factors)), defined_scores(*factors)
        assert built.dtype == expected.dtype
        assert np.array_equal(built, expected, equal_nan=True)


def test_the_definition_is_the_product(rng):
    features, weights, _ = hostile_factors(rng, "normal", np.float64)
    assert np.asarray(Product(features, weights)) == pytest.approx(features @ weights.T, abs=1e-12)


def test_selection_under_attack(rng, cases, every_simd_level, every_screen):
    for _ in cases:
        factors, k, mode = hostile_factors(rng), pick(rng, [1, 2, 5, 30, 1000]), pick(rng, ["largest", "smallest"])
        scores = defined_scores(*factors)
        found = toprank.top_k(Product(*factors), k, mode=mode, nan_policy="last", n_threads=pick(rng, [1, 2, 3]))
        assert np.array_equal(found.indices, oracle.order(scores, mode)[:, :k])
        assert np.array_equal(found.values, np.take_along_axis(scores, found.indices, 1), equal_nan=True)


def test_ranks_and_predictions_under_attack(rng, cases, every_simd_level, every_screen):
    for _ in cases:
        factors, ties = hostile_factors(rng), pick(rng, TIES)
        scores, options = defined_scores(*factors), {"nan_policy": "last", "n_threads": pick(rng, [1, 2, 3])}
        labels = rng.integers(0, scores.shape[1], len(scores))
        ranks = toprank.label_ranks(Product(*factors), labels, ties=ties, **options)
        assert np.array_equal(ranks, oracle.ranks(scores, labels, ties))
        score_type = pick(rng, [None, "logits"])
        ours, theirs = (
            toprank.row_metrics(given, labels, score_type=score_type, **options)
            for given in (Product(*factors), scores)
        )
        assert np.array_equal(ours.rank, theirs.rank)
        assert np.array_equal(ours.predicted, theirs.predicted)


@pytest.mark.parametrize("n_threads", [1, 2, 3, 4])
@pytest.mark.parametrize(("n_rows", "n_classes", "k"), [(1, 60_000, 9), (37, 30_000, 7), (1100, 2500, 40)])
def test_rows_and_classes_split_between_threads(rng, every_simd_level, n_threads, n_rows, n_classes, k):
    features, weights = (rng.integers(-4, 5, (n, 24)).astype(np.float32) for n in (n_rows, n_classes))
    scores, labels = features @ weights.T, rng.integers(0, n_classes, n_rows)  # exact, and full of ties
    product, options = Product(features, weights), {"n_threads": n_threads}
    exclude = [{int(rng.integers(n_classes)), best} for best in scores.argmax(axis=1).tolist()]
    assert np.array_equal(
        toprank.top_k(product, k, exclude=exclude, **options), toprank.top_k(scores, k, exclude=exclude)
    )
    for score_type in (None, "logits"):
        ours = toprank.evaluate(product, labels, score_type=score_type, exclude=exclude, **options)
        theirs = toprank.evaluate(scores, labels, score_type=score_type, exclude=exclude)
        assert ours.scalars() == pytest.approx(theirs.scalars(), rel=1e-5)
        assert ours.mrr_tie_range == pytest.approx(theirs.mrr_tie_range)
        assert (ours.confusion != theirs.confusion).nnz == 0


@pytest.mark.parametrize("arithmetic", ["bytes", "float32", "float64"])
def test_a_screen_settles_nearly_every_score(rng, every_simd_level, arithmetic):
    """A screen that settled nothing would still give right answers. These factors need centring and balancing."""
    features, weights = rng.standard_normal((20, 96)), rng.standard_normal((10_000, 96))
    features[:, 0], weights[:, 0] = 20 * features[:, 0] + 200, 0.05 * weights[:, 0] - 1
    band = product_search.Band(Factors(features, weights, None), features, 1, None, 1)
    n_scored = Search(features, len(weights), False, 5, 1).feed(weights, None, 0, band.screening(arithmetic))
    assert 20 * 5 < n_scored < 0.02 * 20 * len(weights)


@pytest.mark.parametrize("order", ["random", "sampled classes best", "ties", "NaN"])
def test_a_guessed_floor_is_checked(rng, order):
    features, weights = rng.standard_normal((9, 8), np.float32), rng.standard_normal((5000, 8), np.float32)
    bias, k = np.zeros(5000, np.float32), 256
    bias[::8] = {"sampled classes best": 9, "NaN": np.nan}.get(order, 0)
    product = Product(*(part.round() if order == "ties" else part for part in (features, weights)), bias)
    scores = np.asarray(product)
    for exclude in (None, scores > 3):
        ours, theirs = (toprank.top_k(given, k, exclude=exclude, nan_policy="last") for given in (product, scores))
        assert np.array_equal(ours, theirs)


def test_exclusions(rng, cases, every_simd_level, every_screen):
    for _ in cases[::2]:
        factors, k = hostile_factors(rng), pick(rng, [1, 5, 300])
        product, scores = Product(*factors), defined_scores(*factors)
        options = {"exclude": rng.random(scores.shape) < pick(rng, [0.02, 0.5, 0.99]), "nan_policy": "last"}
        for ours, theirs in zip(toprank.top_k(product, k, **options), toprank.top_k(scores, k, **options), strict=True):
            assert np.array_equal(ours, theirs, equal_nan=True)
        labels = rng.integers(0, scores.shape[1], len(scores))
        ours, theirs = (toprank.row_metrics(given, labels, **options) for given in (product, scores))
        assert np.array_equal(ours.rank, theirs.rank)
        assert np.array_equal(ours.predicted, theirs.predicted)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-4), (np.float64, 1e-11)])
def test_losses_agree_to_rounding(rng, cases, every_simd_level, dtype, tolerance):
    for _ in cases[::5]:
        features, weights, bias = hostile_factors(rng, pick(rng, ["normal", "small integers", "equal rows"]), dtype)
        if bias is not None:
            bias[1::3] = -np.inf
        scores = defined_scores(features, weights, bias)
        labels = np.where(rng.random(len(scores)) < 0.5, scores.argmax(axis=1), 0)
        found = toprank.row_metrics(Product(features, weights, bias), labels, score_type="logits")
        confidence, loss = oracle.softmax_figures(scores, labels)
        assert found.confidence == pytest.approx(confidence, rel=tolerance)
        assert found.loss == pytest.approx(loss, rel=tolerance, abs=0)  # the tiny ones too


def test_a_product_of_probabilities(rng):
    mixtures, topics = rng.dirichlet(np.ones(6), 40), rng.dirichlet(np.ones(90), 6).T
    product, labels = Product(mixtures, topics), rng.integers(0, 90, 40)
    assert_same(
        *(toprank.evaluate(given, labels, score_type="probabilities") for given in (product, np.asarray(product)))
    )
    with pytest.raises(ValueError, match="row 0 sums to 2"):
        toprank.evaluate(Product(2 * mixtures, topics), labels, score_type="probabilities")


@pytest.mark.parametrize("batch", [1, 7, 64, 300])
def test_a_label_never_beats_itself(rng, batch):
    product = Product(rng.standard_normal((300, 96), np.float32), rng.standard_normal((3000, 96), np.float32))
    labels, evaluator = np.asarray(product).argmax(axis=1), toprank.Evaluator(score_type="logits")
    for start in range(0, 300, batch):
        evaluator.update(product[start : start + batch], labels[start : start + batch])
    assert evaluator.report().accuracy == 1


def test_weights_that_change_in_place(rng):
    features, weights = rng.standard_normal((20, 8)), rng.standard_normal((500, 8)).astype(np.float16)
    product = Product(features, weights)
    worst = toprank.top_k(product, 3, mode="smallest").indices
    np.negative(weights, out=weights)
    assert np.array_equal(toprank.top_k(product, 3).indices, worst)


def test_any_float_dtype_layout_or_place(rng, tmp_path):
    features, weights = (rng.integers(-8, 9, shape) / 4 for shape in ((2, 9, 20), (400, 20)))
    scores, labels = features @ weights.T, rng.integers(0, 400, (2, 9))
    np.save(tmp_path / "weights.npy", weights.astype(np.float32))
    kinds = [weights.astype(dtype) for dtype in (np.float16, ml_dtypes.bfloat16, ">f4", ml_dtypes.float8_e4m3fn)]
    kinds += [np.asfortranarray(weights), weights.repeat(2, 0)[::2], weights[::-1].copy()[::-1], weights.tolist()]
    for given in [*kinds, np.load(tmp_path / "weights.npy", mmap_mode="r")]:
        product = Product(features.astype(np.float16), given)
        assert np.array_equal(toprank.top_k(product, 4), toprank.top_k(scores, 4))
        assert np.array_equal(toprank.label_ranks(product, labels), oracle.ranks(scores, labels))


def test_factors_on_disk(rng, tmp_path):
    file = pytest.importorskip("h5py").File(tmp_path / "factors.h5", "w")
    factors = rng.standard_normal((3, 30, 40)), rng.standard_normal((5000, 40)), rng.standard_normal(5000)
    stored = Product(*(file.create_dataset(name, data=part) for name, part in zip("fwb", factors, strict=True)))
    labels, where = rng.integers(0, 5000, (3, 30)), rng.random((3, 30)) < 0.7
    assert_same(*(toprank.evaluate(given, labels, where=where) for given in (stored, defined_scores(*factors))))


def test_tensors_give_tensors_without_a_gradient():
    torch = pytest.importorskip("torch")
    head, hidden = torch.nn.Linear(8, 50).bfloat16(), torch.randn(3, 4, 8).bfloat16().requires_grad_()
    values, indices = toprank.top_k(Product(hidden, head.weight, head.bias)[:, :-1], 5)
    expected = (hidden.double() @ head.weight.double().T + head.bias.double())[:, :-1].float()
    assert (values.dtype, values.requires_grad) == (torch.float32, False)
    assert torch.equal(values, expected.topk(5).values)
    assert torch.equal(values, expected.gather(-1, indices))


def test_it_slices_by_rows_alone(rng):
    product = Product(rng.standard_normal((4, 5, 3)), rng.standard_normal((3, 3)))
    scores, mask = np.asarray(product), rng.random((4, 5)) < 0.5
    for index in (1, slice(1, 3), (slice(None), -1), [2, 0], mask, (..., 1, slice(None)), (0, 1), (None, 0)):
        assert np.array_equal(product[index], scores[index])
    for index in ((..., 0), (0, 0, slice(2)), (..., [2, 1, 0]), (mask, 0)):
        with pytest.raises(IndexError, match="by its rows alone"):
            product[index]
    assert np.array_equal(pickle.loads(pickle.dumps(product)), scores)
    assert (len(product), product.shape, product.dtype) == (4, (4, 5, 3), np.float64)


@pytest.mark.parametrize(("n_rows", "n_classes", "depth"), [(0, 5, 3), (4, 0, 3), (4, 5, 0)])
def test_empty_factors(n_rows, n_classes, depth):
    factors = np.ones((n_rows, depth)), np.ones((n_classes, depth)), np.arange(float(n_classes))
    assert np.array_equal(toprank.top_k(Product(*factors), 2), toprank.top_k(defined_scores(*factors), 2))


def test_nan_is_named_by_its_place():
    features, weights = np.ones((9, 4)), np.ones((700, 4))
    features[3, 0], weights[600, 0] = 0, np.inf
    for call in (lambda product: toprank.top_k(product, 1), lambda product: toprank.evaluate(product, [0] * 9)):
        with pytest.raises(ValueError, match="row 3, column 600 is NaN"):
            call(Product(features, weights))
    assert toprank.evaluate(Product(features, weights), [600] * 9, where=np.arange(9) != 3).accuracy == 1


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        (((5, 8), (100, 7)), r"features has depth 8, but weights has shape \(100, 7\)"),
        (((5, 8), (8, 100)), "transposed"),
        (((5, 8), (8,)), "a row for each class"),
        (((5, 8), (100, 8), (8,)), "bias has shape"),
    ],
)
def test_shapes_that_do_not_fit(shapes, message):
    with pytest.raises(ValueError, match=message):
        Product(*map(np.ones, shapes))


def test_other_refusals():
    product = Product(np.ones((2, 3)), np.ones((4, 3)))
    with pytest.raises(TypeError, match="features has dtype int64"):
        Product(np.ones((2, 3), np.int64), np.ones((4, 3)))
    with pytest.raises(ValueError, match="last axis"):
        toprank.top_k(product, 1, axis=0)
    with pytest.raises(ValueError, match="y_true at row 1 is 4"):
        toprank.label_ranks(product, [0, 4])


def test_the_matrix_is_never_built(rng):
    product = Product(rng.standard_normal((200, 16), np.float32), rng.standard_normal((200_000, 16)).astype(np.float16))
    tracemalloc.start()
    toprank.top_k(product, 3)
    toprank.evaluate(product, [0] * 200, score_type="logits")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < math.prod(product.shape) * 4 / 8


def test_ctrl_c_is_seen_between_short_feeds(rng, monkeypatch):
    """Python handles a signal between two feeds, so none may be long."""
    sizes, feeds = [], product_search.feeds

    def noting_sizes(factors, n_rows):
        for columns in feeds(factors, n_rows):
            sizes.append((columns.stop - columns.start) * n_rows * factors.depth)
            if len(sizes) == 8:
                signal.raise_signal(signal.SIGINT)
            yield columns

    monkeypatch.setattr(product_search, "feeds", noting_sizes)
    weights = np.broadcast_to(rng.standard_normal(64, np.float32), (10**9, 64))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        toprank.label_ranks(Product(np.full((500, 64), np.nan, np.float32), weights), [0] * 500)
    signal.signal(signal.SIGINT, before)
    assert len(sizes) == 8
    assert max(sizes) <= product_search.MAX_FEED_PRODUCTS
