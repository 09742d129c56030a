"""The C functions, called through ctypes. test_wheel.py builds real callers."""

import ctypes

import numpy as np
import pytest
from datasets import blobs

import kmeans_fast as kf
from kmeans_fast import capi


def address(array):
    return None if array is None else array.ctypes.data


def assign(work, X, centers):
    labels, squares = np.empty(len(X), np.int32), np.empty(len(X))
    status = capi.assign(work, address(X), len(X), *map(address, (centers, labels, squares)))
    return status, labels, squares


def update(work, X, labels, k, weights=None):
    centers, sizes = np.empty((k, X.shape[1]), X.dtype), np.empty(k)
    arrays = labels, weights, centers, sizes
    return capi.update(work, address(X), len(X), *map(address, arrays)), centers, sizes


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("d", "k"), [(1, 1), (3, 7), (17, 40), (130, 300)])
@pytest.mark.parametrize("n_threads", [1, 5])
def test_one_workspace_gives_pythons_bits_at_any_size_and_scale(every_isa, dtype, d, k, n_threads):
    rng = np.random.default_rng(0)
    data, _ = blobs(12_000, d, 9)
    cases = [(12_000, 1, 0), (1, 1, 0), (700, 1e-12, 0), (33, 1e9, 0), (9_001, 1, 1e4)]
    with capi.workspace(dtype, len(data), d, k, n_threads) as work:
        for n, scale, offset in cases:
            X, centers = ((rows * scale + offset).astype(dtype) for rows in (data[:n], data[-k:]))
            labels, squares = kf.assign(X, centers)
            np.testing.assert_equal(assign(work, X, centers), (capi.OK, labels, squares))
            for weights in (None, rng.random(n)):
                expected = capi.OK, *kf.update(X, labels, k, weights)
                np.testing.assert_equal(update(work, X, labels, k, weights), expected)


def test_no_rows_leave_every_cluster_empty():
    X = np.empty((0, 2))
    with capi.workspace(float, 10, 2, 3) as work:
        status, labels, _ = assign(work, X, np.ones((3, 2)))
        assert status == capi.OK
        expected = capi.OK, np.full((3, 2), np.nan), np.zeros(3)
        np.testing.assert_equal(update(work, X, labels, 3), expected)


@pytest.mark.parametrize(
    ("name", "value", "step", "expected"),
    [
        ("X", np.nan, "assign", capi.BAD_VALUE),
        ("X", 1e200, "assign", capi.BAD_VALUE),
        ("centers", np.inf, "assign", capi.BAD_VALUE),
        ("X", np.nan, "update", capi.BAD_VALUE),
        ("labels", -1, "update", capi.BAD_LABEL),
        ("labels", 20, "update", capi.BAD_LABEL),
        ("weights", -1, "update", capi.BAD_WEIGHT),
        ("weights", np.nan, "update", capi.BAD_WEIGHT),
        ("weights", 1e101, "update", capi.BAD_WEIGHT),
    ],
)
def test_bad_data_gets_its_status_and_the_workspace_recovers(name, value, step, expected):
    X, _ = blobs(30_000, 16, 20)
    good = {
        "X": X,
        "centers": X[:20],
        "labels": kf.assign(X, X[:20])[0],
        "weights": np.ones(len(X)),
    }
    bad = good | {name: good[name].copy()}
    bad[name].flat[-1] = value

    def call(X, centers, labels, weights):
        return (
            assign(work, X, centers) if step == "assign" else update(work, X, labels, 20, weights)
        )

    with capi.workspace(X.dtype, *X.shape, 20) as work:
        before = call(**good)
        assert (before[0], call(**bad)[0]) == (capi.OK, expected)
        np.testing.assert_equal(call(**good), before)


@pytest.mark.parametrize("step", ["assign", "update"])
def test_bad_pointers_and_counts_are_refused(step):
    X, centers, labels, sizes = np.ones((5, 2)), np.ones((1, 2)), np.zeros(5, np.int32), np.ones(1)
    arrays = {"assign": (centers, labels, None), "update": (labels, None, centers, sizes)}[step]
    function = getattr(capi, step)
    with capi.workspace(float, 4, 2, 1) as work:
        good = [work, address(X), 4, *map(address, arrays)]
        assert function(*good) == capi.OK
        changes = [(0, None), (1, None), (1, good[1] + 1), (2, 5), (2, -1), (3, None)]
        for position, value in changes:
            assert function(*good[:position], value, *good[position + 1 :]) == capi.BAD_ARGUMENT


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((2, 10, 2, 3, 0), capi.BAD_ARGUMENT),
        ((capi.FLOAT32, 0, 2, 3, 0), capi.BAD_ARGUMENT),
        ((capi.FLOAT32, 10, 0, 3, 0), capi.BAD_ARGUMENT),
        ((capi.FLOAT32, 10, 2, 2**27 + 1, 0), capi.BAD_ARGUMENT),
        ((capi.FLOAT32, 10, 2, 3, -1), capi.BAD_ARGUMENT),
        ((capi.FLOAT32, 2**62, 2**62, 3, 0), capi.BAD_ARGUMENT),
        ((capi.FLOAT32, 2**47, 1, 3, 0), capi.NO_MEMORY),
    ],
)
def test_create_refuses_and_leaves_a_null_workspace(arguments, expected):
    handle = ctypes.c_void_p(1)
    assert capi.create(*arguments, ctypes.byref(handle)) == expected
    assert handle.value is None
    with pytest.raises(MemoryError if expected == capi.NO_MEMORY else ValueError):
        capi.check(expected)


@pytest.mark.parametrize("dtype", [np.int32, np.float16, np.dtype(float).newbyteorder()])
def test_other_types_are_refused_by_name(dtype):
    with pytest.raises(ValueError, match=r"dtype is .* 'float32', 'float64'"):
        capi.workspace(dtype, 1, 1, 1).__enter__()


def test_the_addresses_are_the_functions():
    explain = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_int)(capi.addresses["explain"])
    assert b"label" in explain(capi.BAD_LABEL)
    assert len({explain(status) for status in range(capi.NO_MEMORY + 2)}) == capi.NO_MEMORY + 2
