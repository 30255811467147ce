"""The readers of array formats, behind their one interface."""

import os
import sys
import tracemalloc
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse

import toprank
from toprank.cli.messages import InputError
from toprank.cli.readers import open_file
from toprank.cli.readers.base import Dialect
from toprank.cli.readers.sliced import Sliced, concatenated

SCORES = np.random.default_rng(0).standard_normal((40, 6)).astype(np.float32)
NARROW = ["bfloat16", "float8_e4m3fn", "float8_e5m2"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def opened(path):
    return open_file(Path(path), Dialect())


def only_array(path):
    file = opened(path)
    [name] = file.names
    return file.array(name)


def refusal(path):
    with pytest.raises(InputError) as error:
        np.asarray(only_array(path))
    assert str(error.value).startswith(f"{path}: ")
    return str(error.value).removeprefix(path)


def pytorch():
    return pytest.importorskip("torch", minversion="2.10")


def save_hdf5(path, array, **options):
    with pytest.importorskip("h5py").File(path, "w") as file:
        file.create_dataset("x", data=array, **options)


SAVERS = {
    "plain.npy": np.save,
    "fortran.npy": lambda path, array: np.save(path, array.copy("F")),
    "plain.npz": np.savez,
    "compressed.npz": np.savez_compressed,
    "fortran.npz": lambda path, array: np.savez(path, array.copy("F")),
    "plain.safetensors": lambda path, array: pytest.importorskip("safetensors.numpy").save_file({"x": array}, path),
    "plain.pt": lambda path, array: pytorch().save(pytorch().tensor(array), path),
    "old.PTH": lambda path, array: pytorch().save(pytorch().tensor(array), path, _use_new_zipfile_serialization=False),
    "plain.h5": save_hdf5,
    "compressed.hdf5": lambda path, array: save_hdf5(path, array, compression="gzip" if array.ndim else None),
}


def assert_slices_alike(found, expected, rng):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(np.asarray(found), expected, strict=True)
    for _ in range(30):
        index = tuple(slice(*sorted(rng.integers(0, length + 3, 2).tolist())) for length in expected.shape)
        for cut in (index, index[0], index[:2], slice(index[0].start, None)):
            assert type(found[cut]) is np.ndarray
            np.testing.assert_array_equal(found[cut], expected[cut], strict=True)


@pytest.mark.parametrize("path", SAVERS)
@pytest.mark.parametrize("shape", [(17,), (17, 5), (6, 3, 4), (0, 3)], ids=str)
def test_any_slices_in_any_order(path, shape, rng):
    array = rng.integers(0, 1000, shape).astype(rng.choice(["f2", "f4", "f8", "i8", "i2", "?"]))
    SAVERS[path](path, array)
    assert_slices_alike(only_array(path), array, rng)


@pytest.mark.parametrize("path", SAVERS)
@pytest.mark.parametrize("axis", [0, 1])
def test_the_library_reads_it_in_blocks(path, axis, rng, tiny_blocks):
    scores = rng.standard_normal((50, 70))
    SAVERS[path](path, scores)
    _, indices = toprank.top_k(only_array(path), 3, axis=axis)
    assert np.array_equal(indices, np.argsort(-scores, axis).take(range(3), axis))


@pytest.mark.parametrize("path", SAVERS)
def test_a_single_value_is_refused(path):
    SAVERS[path](path, np.array(1.5))
    assert "single value" in refusal(path)


@pytest.mark.parametrize("path", SAVERS)
@pytest.mark.parametrize("share", [0.3, 0.6, 0.99])
def test_a_truncated_file_is_refused_as_that(path, share):
    SAVERS[path](path, np.tile(SCORES, (40, 1)))
    os.truncate(path, int(Path(path).stat().st_size * share))
    assert "truncated" in refusal(path)


def test_only_arrays_that_lie_by_column_have_chunks(monkeypatch):
    monkeypatch.setattr("toprank.cli.readers.base.BLOCK_BYTES", 500)
    np.save("rows.npy", SCORES)
    np.save("columns.npy", np.asfortranarray(SCORES))
    assert (only_array("rows.npy").chunks, only_array("columns.npy").chunks) == (None, (40, 1))
    save_hdf5("rows.h5", SCORES, chunks=(4, 6))
    save_hdf5("columns.h5", SCORES, chunks=(40, 1))
    assert (only_array("rows.h5").chunks, only_array("columns.h5").chunks) == (None, (40, 1))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("width", [1000, 250])
def test_an_npz_member_read_in_order_is_read_once_in_little_memory(save, width, rng, monkeypatch):
    scores = rng.random((1000, 1000))
    save("x.npz", scores)
    array, sizes, read = only_array("x.npz"), [], zipfile.ZipExtFile.read

    def counted(stream, size=-1):
        data = read(stream, size)
        sizes.append(len(data))
        return data

    monkeypatch.setattr(zipfile.ZipExtFile, "read", counted)
    tracemalloc.start()
    try:
        for row in range(0, 1000, 20):
            for column in range(0, 1000, width):
                index = slice(row, row + 20), slice(column, column + width)
                assert np.array_equal(array[index], scores[index])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert scores.nbytes <= sum(sizes) < 1.01 * scores.nbytes
    assert peak < scores.nbytes / 4


def test_a_damaged_npz_member_blames_its_file():
    np.savez("x.npz", np.zeros(100_000))
    with Path("x.npz").open("r+b") as file:
        file.seek(400_000)
        file.write(b"\xff")
    assert "damaged" in refusal("x.npz")


def test_names():
    np.save("one.npy", SCORES)
    np.savez("two.npz", logits=SCORES, y=SCORES[:, 0])
    assert (opened("one.npy").names, opened("two.npz").names) == ([""], ["logits", "y"])
    torch = pytorch()
    torch.save({"logits": torch.tensor(SCORES, requires_grad=True), "epoch": 3}, "dict.pt")
    assert opened("dict.pt").names == ["logits"]
    assert np.array_equal(only_array("dict.pt"), SCORES)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_sparse_files_come_as_csr(layout):
    scipy.sparse.save_npz("x.npz", scipy.sparse.csr_array(SCORES.clip(0)).asformat(layout))
    matrix = only_array("x.npz")
    assert (matrix.format, matrix.nnz) == ("csr", (SCORES > 0).sum())
    assert np.array_equal(matrix.toarray(), SCORES.clip(0))


def test_the_padding_of_sparse_blocks_never_counts_as_stored():
    scipy.sparse.save_npz("x.npz", scipy.sparse.bsr_array(SCORES.clip(0), blocksize=(2, 2)))
    assert "BSR" in refusal("x.npz")


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("path", ["x.pt", "x.safetensors"])
def test_narrow_floats(dtype, path):
    torch = pytorch()
    tensor = torch.tensor(SCORES).to(getattr(torch, dtype))
    if path == "x.pt":
        torch.save(tensor.T.contiguous().T, path)
    else:
        pytest.importorskip("safetensors.torch").save_file({"x": tensor}, path)
    array = only_array(path)
    assert array.dtype == getattr(ml_dtypes, dtype)
    assert np.array_equal(array[3:9].astype(np.float32), tensor[3:9].float())
    assert np.array_equal(toprank.top_k(array, 1)[0].astype(np.float32), tensor.float().amax(1, keepdim=True))


@pytest.mark.parametrize("compressed", ["", "data/0", "nothing"])
def test_a_pt_file_that_was_zipped_again(compressed):
    SAVERS["plain.pt"]("x.pt", SCORES.round(1))
    with zipfile.ZipFile("x.pt") as old, zipfile.ZipFile("again.pt", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name), zipfile.ZIP_DEFLATED if name.endswith(compressed) else None)
    assert np.array_equal(toprank.top_k(only_array("again.pt"), 6)[0], -np.sort(-SCORES.round(1)))


@pytest.mark.parametrize("version", ["1.13.1", "2.6.0+cu124", "2.9.1"])
def test_an_old_pytorch_loads_nothing(version, monkeypatch):
    torch = pytorch()
    torch.save(torch.ones(3), "x.pt")
    monkeypatch.setattr(torch, "__version__", version)
    monkeypatch.delattr(torch, "load")
    assert "upgrade to 2.10" in refusal("x.pt")


def test_a_pt_file_of_anything_else():
    torch = pytorch()
    for saved, message in [([1, 2], "must hold a tensor"), (torch.eye(2).to_sparse(), "dense"), (Path(), "unsafe")]:
        torch.save(saved, "x.pt")
        assert message in refusal("x.pt")


def test_hdf5_datasets_by_path_and_of_text():
    h5py = pytest.importorskip("h5py")
    names = ["é", "tiger cat", "038"]
    with h5py.File("x.h5", "w") as file:
        file["val/logits"], file["val/text"], file["bytes"] = SCORES, names, np.char.encode(names)
    file = opened("x.h5")
    assert file.names == ["bytes", "val/logits", "val/text"]
    assert np.array_equal(file.array("val/logits"), SCORES)
    assert file.array("val/text")[:].tolist() == file.array("bytes")[:].tolist() == names


def test_hdf5_never_leads_to_another_file():
    h5py = pytest.importorskip("h5py")
    save_hdf5("other.h5", SCORES)
    SCORES.tofile("raw")
    layout = h5py.VirtualLayout(SCORES.shape, "f4")
    layout[:] = h5py.VirtualSource("other.h5", "x", SCORES.shape)
    with h5py.File("links.h5", "w") as file:
        file["far"], file["near"] = h5py.ExternalLink("other.h5", "/"), h5py.SoftLink("/far/x")
    with h5py.File("stored.h5", "w") as file:
        file.create_dataset("x", SCORES.shape, "f4", external=[("raw", 0, SCORES.nbytes)])
    with h5py.File("virtual.h5", "w") as file:
        file.create_virtual_dataset("x", layout)
    assert opened("links.h5").names == []
    assert "other files" in refusal("stored.h5")
    assert "other files" in refusal("virtual.h5")


@pytest.mark.parametrize("path", ["plain.npy", "plain.npz", "plain.h5"])
def test_records_are_refused(path):
    SAVERS[path](path, np.zeros(3, "f4,i8"))
    assert "records" in refusal(path)


@pytest.mark.parametrize(
    ("path", "module", "message"), [("x.h5", "h5py", "install h5py"), ("x.pt", "torch", "PyTorch")]
)
def test_a_missing_library_is_named(path, module, message, monkeypatch):
    Path(path).touch()
    monkeypatch.setitem(sys.modules, module, None)
    assert message in refusal(path)


@pytest.mark.parametrize("path", ["x.npy", "x.pt", "x.safetensors", "x.csv", "x.csv.gz", "x.parquet", "x.bin"])
def test_stand_ins_are_refused_as_what_they_are(path):
    Path(path).write_text(f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n")
    assert "Git LFS pointer" in refusal(path)
    Path(path).unlink()
    os.mkfifo(path)
    assert "pipe" in refusal(path)


@pytest.mark.parametrize(("path", "message"), [("x.xlsx", "Excel"), ("x.pkl", ".npy, .npz"), ("x.npy.gz", ".csv.gz")])
def test_other_formats_are_refused(path, message):
    Path(path).touch()
    assert message in refusal(path)


@pytest.mark.parametrize("path", ["x.npy", "x.npz", "x"])
def test_a_missing_file(path):
    assert "No such file" in refusal(path)


def test_concatenated_parts(rng):
    whole = rng.random((60, 3, 2))
    parts = np.split(whole, [0, 7, 7, 8, 30, 60])
    for number in (1, 2, 4):
        np.savez_compressed(f"{number}.npz", parts[number])
        parts[number] = only_array(f"{number}.npz")
    assert_slices_alike(concatenated(parts), whole, rng)
    assert_slices_alike(concatenated([whole[:0], whole[:0]]), whole[:0], rng)


def test_a_block_reads_only_the_parts_that_it_lies_in():
    touched = []

    def part(number):
        return Sliced((10,), np.dtype(int), lambda index: touched.append(number) or np.full(10, number)[index])

    assert concatenated([part(number) for number in range(100)])[508:520].tolist() == [50] * 2 + [51] * 10
    assert touched == [50, 51]


@pytest.mark.parametrize(
    "parts",
    [
        [np.array([2**63 + 1], np.uint64), np.array([-1, 2**60 + 1])],
        [np.array([2.0**100], ml_dtypes.bfloat16), np.array([1 + 2**-10], np.float16)],
        [np.array([448], ml_dtypes.float8_e4m3fn), np.array([57344], ml_dtypes.float8_e5m2), np.array([77], np.int8)],
        [np.array(["a"]), np.array(["longer"])],
        [np.array([]), np.array([2**60 + 1])],
    ],
)
def test_parts_of_different_dtypes_lose_nothing(parts):
    assert concatenated(parts)[:].tolist() == [value for part in parts for value in part.tolist()]
