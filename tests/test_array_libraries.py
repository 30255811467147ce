import ast
import os
import subprocess
import sys
import textwrap
import tracemalloc

import ml_dtypes
import numpy as np
import pytest

import oracle
import toprank


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "dtype", ["float32", "float64", "float16", "bfloat16", "int64", "uint8", "bool", "float8_e4m3fn"]
)
def test_torch_in_torch_out(torch, rng, dtype):
    tensor = torch.from_numpy(rng.random((4, 7, 90)) * 50).to(getattr(torch, dtype))[:, :-1]
    plain, labels = tensor.double().numpy(), rng.integers(0, 90, (4, 6))
    values, indices = toprank.top_k(tensor, 5)
    assert (values.dtype, indices.dtype) == (tensor.dtype, torch.int64)
    assert np.array_equal(indices, oracle.order(plain)[..., :5])
    assert torch.equal(values.double(), tensor.double().topk(5).values)
    assert np.array_equal(toprank.label_ranks(tensor, torch.from_numpy(labels)), oracle.ranks(plain, labels))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_torch_keeps_its_gradient(torch, dtype):
    tensor = torch.tensor([[1.0, 5.0], [3.0, 2.0], [4.0, 0.0]], dtype=getattr(torch, dtype), requires_grad=True)
    toprank.top_k(tensor * 2, 2, axis=0).values.sum().backward()
    assert tensor.grad.tolist() == [[0, 2], [2, 2], [2, 0]]
    assert toprank.top_k_accuracy(tensor, [1, 0, 1], 1) == 2 / 3


def test_torch_lazy_negation(torch):
    negated = torch.tensor([1j, 3j, 2j]).conj().imag
    assert negated.is_neg()
    assert toprank.top_k(negated, 2).values.tolist() == [-1, -2]


def test_torch_options_may_be_tensors(torch):
    options = {"where": torch.tensor([True, False, True]), "sample_weight": torch.tensor([1.0, 5.0, 3.0]).bfloat16()}
    assert toprank.top_k_accuracy(torch.eye(3), torch.tensor([0, 1, 1]), torch.tensor(1), **options) == 0.25


def test_torch_sparse_is_refused(torch):
    with pytest.raises(TypeError, match="to_dense"):
        toprank.top_k(torch.eye(3).to_sparse(), 1)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int32", "float8_e5m2"])
def test_jax_in_jax_out(rng, dtype):
    jax = pytest.importorskip("jax")
    array = jax.numpy.asarray(rng.random((6, 90)) * 50).astype(dtype)
    values, indices = toprank.top_k(array, 5)
    expected = jax.lax.top_k(array.astype("float32"), 5)
    assert isinstance(values, jax.Array)
    assert isinstance(indices, jax.Array)
    assert (values.dtype, values.device) == (array.dtype, array.device)
    assert np.array_equal(values.astype("float32"), expected[0])
    assert np.array_equal(indices, expected[1])
    assert toprank.label_ranks(array, indices[:, 2]).tolist() == [3] * 6


@pytest.mark.usefixtures("tiny_blocks")
@pytest.mark.parametrize("dtypes", [{}, {0: "int64", 3: "float32"}, {1: "Float64", 2: "Int64"}])
def test_pandas_is_read_by_position(rng, dtypes):
    pandas = pytest.importorskip("pandas")
    scores, labels = rng.integers(0, 9, (40, 5)).astype(float), rng.integers(0, 5, 40)
    frame = pandas.DataFrame(scores, index=rng.permutation(40)).astype(dtypes)
    assert np.array_equal(toprank.top_k(frame, 3).indices, oracle.order(scores)[:, :3])
    names = np.array(list("vwxyz"))
    for dtype in ("category", "string", object):
        series = pandas.Series(names[labels], frame.index, dtype=dtype)
        assert np.array_equal(toprank.label_ranks(frame, series, classes=names), oracle.ranks(scores, labels))


def test_pandas_missing_values_and_text_columns():
    pandas = pytest.importorskip("pandas")
    with pytest.raises(ValueError, match="row 1, column 0 is NaN"):
        toprank.top_k(pandas.DataFrame({"a": [1.0, None], "b": [2.0, 3.0]}, dtype="Float64"), 1)
    assert toprank.top_k(pandas.DataFrame([[None, 1]], dtype="Int64"), 2, nan_policy="last").indices.tolist() == [
        [1, 0]
    ]
    with pytest.raises(ValueError, match="too large"):
        toprank.top_k(pandas.DataFrame({"a": [float(2**60)], "b": [2**60 + 1]}), 1)
    with pytest.raises(ValueError, match="missing labels"):
        toprank.label_ranks(np.eye(2), [0, 1], classes=[0, 1], ignore_index=pandas.NA)
    with pytest.raises(TypeError, match="not numbers"):
        toprank.top_k(pandas.DataFrame({"id": ["x"], "b": [2.0]}), 1)
    with pytest.raises(ValueError, match="row 1 is <NA>"):
        toprank.label_ranks(np.eye(2), pandas.Series(["a", None], dtype="string"), classes=["a", "b"], ignore_index="?")


def test_a_memory_map(rng, tmp_path):
    scores = rng.random((20, 300), np.float32)
    np.save(tmp_path / "scores.npy", scores)
    indices = toprank.top_k(np.load(tmp_path / "scores.npy", mmap_mode="r"), 4).indices
    assert np.array_equal(indices, oracle.order(scores)[:, :4])


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.zeros((12, 1_000_001), np.float32)[:, :-1],
        lambda: np.zeros((24, 1_000_000), ml_dtypes.bfloat16, order="F"),
        lambda: np.zeros((3, 5, 1_000_000), np.float32)[:, :-1],
        lambda: np.zeros((12, 1_000_000), ">f4"),
        lambda: np.zeros((1, 12_000_000), ">f4"),
    ],
    ids=["view", "fortran bfloat16", "3-D view", "swapped", "one swapped row"],
)
def test_the_matrix_is_never_copied_whole(make):
    scores = make()
    labels = np.zeros(scores.shape[:-1], int)
    assert peak_bytes(lambda: toprank.top_k(scores, 5)) < scores.nbytes * 0.6
    assert peak_bytes(lambda: toprank.label_ranks(scores, labels)) < scores.nbytes * 0.6


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (np.array([1j, 2]), r"scores\.real"),
        (np.ma.masked_array([1.0, 2.0], [True, False]), "filled"),
        ([np.ma.masked_array([1.0, 2.0], [True, False])], "filled"),
        (np.zeros(2, "V2"), "bfloat16"),
        (np.array(["1", "2"]), "numbers alone"),
        (np.array(["2020-01-01"], "M8[D]"), "numbers alone"),
        ([1.0, None], "numbers alone"),
        ([[1.0, 2.0], [3.0]], "rectangular"),
        (1.0, "single number"),
    ],
)
def test_what_cannot_be_read_is_refused(scores, message):
    with pytest.raises((TypeError, ValueError), match=message):
        toprank.top_k(scores, 1)


def test_scipy_sparse_is_refused():
    import scipy.sparse

    with pytest.raises(TypeError, match=r"scores is sparse.*make it dense"):
        toprank.label_ranks(scipy.sparse.csr_array(np.eye(2)), [0, 1])


def printed_by(script, **environment):
    command = [sys.executable, "-c", textwrap.dedent(script)]
    return subprocess.check_output(command, env=os.environ | environment, text=True, timeout=300).strip()


def test_torch_keeps_its_tangent(torch):
    forward = torch.autograd.forward_ad
    with forward.dual_level():
        dual = forward.make_dual(torch.tensor([1.0, 5.0, 3.0]), torch.tensor([10.0, 20.0, 30.0]))
        assert [part.tolist() for part in forward.unpack_dual(toprank.top_k(dual, 2).values)] == [[5, 3], [20, 30]]


@pytest.mark.parametrize("transform", ["functionalize", "vmap", "grad", "jacfwd"])
def test_torch_func_is_refused(torch, transform):
    with pytest.raises(TypeError, match=r"scores is inside a torch\.func transform"):
        getattr(torch.func, transform)(lambda scores: toprank.top_k(scores * 2, 1).values.sum())(torch.eye(3))


@pytest.mark.filterwarnings("ignore:.*quantize")
def test_torch_tensors_without_plain_values_are_refused(torch):
    quantized = torch.quantize_per_tensor(torch.eye(3), 0.1, 0, torch.qint8)
    fake = torch._subclasses.FakeTensorMode().from_tensor(torch.eye(3))
    for tensor, message in ((torch.eye(3, device="meta"), "meta"), (quantized, "dequantize"), (fake, "fake")):
        with pytest.raises(TypeError, match=f"scores .*{message}"):
            toprank.top_k(tensor, 1)
        with pytest.raises(TypeError, match=f"y_true .*{message}"):
            toprank.evaluate(np.eye(3), tensor)


def test_a_dtensor_is_refused(torch, tmp_path, monkeypatch):
    from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh

    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.distributed.init_process_group("gloo", init_method=(tmp_path / "store").as_uri(), rank=0, world_size=1)
    try:
        spread = distribute_tensor(torch.eye(3), init_device_mesh("cpu", (1,)), [Shard(0)])
        with pytest.raises(TypeError, match="full_tensor"):
            toprank.top_k(spread, 1)
        assert toprank.top_k(spread.full_tensor(), 1).indices.tolist() == [[0], [1], [2]]
    finally:
        torch.distributed.destroy_process_group()


@pytest.mark.usefixtures("torch")
@pytest.mark.parametrize("imports", ["toprank, torch", "torch._dynamo, toprank"])
def test_a_call_inside_torch_compile_is_a_graph_break(imports):
    script = f"""
        import {imports}
        graphs = []

        def backend(graph, inputs):
            graphs.append([node.name for node in graph.graph.nodes if node.op.startswith("call")])
            return graph

        def step(scores, labels, evaluator):
            scores = scores.sin()
            best = toprank.top_k(scores, 2)
            evaluator.update(scores, labels)
            report = toprank.evaluate(scores, labels, score_type="logits")
            several = toprank.evaluate_multilabel(scores, scores > 0.5, threshold=0.3)
            figures = report.accuracy, report.macro.f1, str(report), evaluator.report().mrr, several.scalars()
            return repr(figures), toprank.top_k_accuracy(scores, labels, 2), best.values.cos().tolist()

        for dtype in (torch.float32, torch.bfloat16):
            batch = torch.rand(30, 6).to(dtype), torch.arange(30) % 6
            compiled = torch.compile(step, backend=backend)
            assert compiled(*batch, toprank.Evaluator()) == step(*batch, toprank.Evaluator())
        print(sorted({{name for graph in graphs for name in graph}}))
    """
    traced = ast.literal_eval(printed_by(script))
    assert {"scores"} <= set(traced) <= {"scores", "gt", "cos"}  # the caller's own steps, and none of toprank's


@pytest.mark.parametrize("transform", ["jit", "vmap", "grad"])
def test_jax_tracers_are_refused(transform):
    jax = pytest.importorskip("jax")
    with pytest.raises(TypeError, match="scores is a JAX tracer"):
        getattr(jax, transform)(lambda scores: toprank.top_k(scores, 1).values.sum())(jax.numpy.eye(3))


def test_jax_results_lie_where_their_input_does():
    pytest.importorskip("jax")
    script = """
        import contextlib, jax, numpy as np, toprank
        from jax.sharding import NamedSharding, PartitionSpec as P

        scores = np.random.default_rng(0).random((8, 12), np.float32)
        expected, mesh = toprank.top_k(scores, 3), jax.make_mesh((2, 2), ("rows", "classes"))
        for spec, rows in ((P("rows"), P("rows")), (P("rows", "classes"), P("rows")), (P(None, "classes"), P())):
            for context in (contextlib.nullcontext, lambda: jax.set_mesh(mesh)):
                with context():
                    sharded = jax.device_put(scores, NamedSharding(mesh, spec))
                    best = toprank.top_k(sharded, 3)
                    assert np.array_equal(best, expected)
                    assert best.indices.sharding.is_equivalent_to(NamedSharding(mesh, rows), 2)
                    assert toprank.evaluate(sharded, best.indices[:, 0]).accuracy == 1
        free, placed = (toprank.top_k(jax.device_put(scores, to), 3).values for to in (None, jax.devices()[2]))
        print(free.committed, placed.committed, placed.device.id)
    """
    assert (
        printed_by(script, XLA_FLAGS="--xla_force_host_platform_device_count=4", JAX_PLATFORMS="cpu") == "False True 2"
    )
