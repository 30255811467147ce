"""Random arrays in the dtypes, patterns, shapes and layouts that break vector code."""

import ctypes
import mmap

import ml_dtypes
import numpy as np

FLOATS = [np.float32, np.float64, np.float16, ml_dtypes.bfloat16]
INTEGERS = [np.bool_, np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
TIES = ["first", "last", "optimistic", "pessimistic", "expected"]
PATTERNS = ["random", "ascending", "descending", "constant", "few values", "masked", "extremes", "any bits"]
LAYOUTS = ["c", "fortran", "shuffled axes", "trimmed", "strided", "reversed", "unaligned", "guarded", "swapped"]


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_dtype(rng):
    return pick(rng, FLOATS if rng.random() < 0.7 else INTEGERS)


def random_shape(rng, min_classes=1, max_size=40_000):
    """Class axis last. Lengths gather around multiples of the vector widths."""
    if rng.random() < 0.6:
        n_classes = pick(rng, [2, 4, 8, 16, 32, 48, 64, 96, 128, 256, 1024, 4096]) + rng.integers(-2, 3)
    else:
        n_classes = np.exp(rng.uniform(0, np.log(max_size)))
    n_classes, rows = max(min_classes, int(n_classes)), []
    for _ in range(pick(rng, [0, 1, 1, 1, 1, 2, 3])):
        rows.append(int(np.exp(rng.uniform(0, np.log(max(2, max_size / n_classes / np.prod(rows)))))))
    return (*rng.permutation(rows).astype(int).tolist(), n_classes)


def random_values(rng, shape, dtype, pattern=None, nan=False):
    pattern, is_float = pattern or pick(rng, PATTERNS), dtype in FLOATS
    if dtype is np.bool_:
        values = rng.random(shape) < pick(rng, [0.01, 0.5, 0.99])
    elif pattern == "any bits" or not is_float:
        values = rng.integers(0, 256, (*shape, np.dtype(dtype).itemsize), np.uint8).view(dtype)[..., 0]
    else:
        values = (rng.standard_normal(shape) * 3 - pick(rng, [0, 50])).astype(dtype)
    if pattern in ("constant", "few values"):
        values = rng.choice(values.ravel()[: 1 if pattern == "constant" else 3], shape)
    elif pattern in ("masked", "extremes") and dtype is not np.bool_:
        values = np.where(rng.random(shape) < 0.9, rng.choice(extremes(dtype, pattern), shape), values)
    if is_float:
        with np.errstate(invalid="ignore"):
            values[np.isnan(values)] = pick(rng, [np.nan, -np.nan]) if nan else 0
        if nan:
            spoiled = rng.random(shape) < pick(rng, [0.001, 0.3, 0.99])
            values[spoiled] = rng.choice([np.nan, -np.nan], spoiled.sum())
    if pattern in ("ascending", "descending"):
        order = np.argsort(values.astype(np.float64), axis=-1)
        values = np.take_along_axis(values, order[..., :: 1 if pattern == "ascending" else -1], axis=-1)
    return values


def extremes(dtype, pattern):
    if dtype not in FLOATS:
        return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max][: 1 if pattern == "masked" else 2], dtype)
    info = ml_dtypes.finfo(dtype)
    sizes = np.array([np.inf, 0, info.max, info.smallest_subnormal], dtype)
    return -sizes[:1] if pattern == "masked" else np.concatenate([sizes, -sizes])


def laid_out(rng, values, layout=None):
    """A read-only array equal to `values`, with other strides, alignment or byte order."""
    layout, shape, dtype = layout or pick(rng, LAYOUTS), values.shape, values.dtype
    if layout == "fortran":
        array = np.empty(shape, dtype, order="F")
    elif layout == "shuffled axes":
        axes = rng.permutation(len(shape))
        array = np.empty([shape[axis] for axis in axes], dtype).transpose(np.argsort(axes))
    elif layout == "trimmed":
        array = np.empty([length + 1 for length in shape], dtype, pick(rng, "CF"))[(slice(-1),) * len(shape)]
    elif layout in ("strided", "reversed"):
        steps = [pick(rng, [1, 2] if layout == "strided" else [1, -1]) for _ in shape]
        array = np.empty(np.abs(steps) * shape, dtype, pick(rng, "CF"))[tuple(slice(None, None, s) for s in steps)]
    elif layout == "unaligned":
        array = np.empty(values.nbytes + 1, np.uint8)[1:].view(dtype).reshape(shape, order=pick(rng, "CF"))
    elif layout == "guarded":
        array = beside_unreadable_page(values.nbytes, rng.random() < 0.7).view(dtype)
        array = array.reshape(shape, order=pick(rng, "CF"))
    else:
        array = np.empty(shape, dtype.newbyteorder() if layout == "swapped" and dtype.kind != "V" else dtype)
    array[...] = values
    array.flags.writeable = False
    return array


def beside_unreadable_page(n_bytes, at_end):
    """Bytes that end, or start, where a read would crash."""
    page = mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, (n_bytes // page + 3) * page), np.uint8)
    for offset in (0, len(memory) - page):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + offset), ctypes.c_size_t(page), 0) == 0
    return memory[-page - n_bytes : -page] if at_end else memory[page : page + n_bytes]


def random_scores(rng, shape=None, nan=False, dtype=None, min_classes=1):
    shape = shape or random_shape(rng, min_classes)
    return laid_out(rng, random_values(rng, shape, dtype or random_dtype(rng), nan=nan))


def random_k(rng, n_classes):
    return int(pick(rng, [1, 2, 3, 5, 10, 20, 50, n_classes, n_classes + 1, rng.integers(1, n_classes + 1)]))


# Large enough for threads, for rows cut into parts and pieces, and for every regime of selection.
LARGE_SHAPES = [(1, 1_200_003), (3, 300_001), (17, 70_001), (700, 1001), (9000, 101), (80_003, 7), (5, 37, 4100)]
