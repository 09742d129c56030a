"""Small calls skip the setting up, yet check as much and give the same bits."""

import numpy as np
import pytest
from datasets import exact_sq_distances

import kmeans_fast as kf
from kmeans_fast import _core

pytestmark = pytest.mark.usefixtures("every_isa")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("d", [*range(1, 11), 17, 33])
def test_a_small_call_gives_the_bits_of_a_screened_one(d, dtype):
    rng = np.random.default_rng(d)
    rows = (rng.integers(3, size=(70, d)) + 1e-7 * rng.normal(size=(70, d))).astype(dtype)
    centers, labels, squares = rows[:5] / 3, np.empty(70, np.int32), np.empty(70)
    _core.assign(_core.Rows(rows, 1, screen="differences"), centers, labels, squares)
    for n in (1, 3, 4, 15, 16, 17, 32, 33, 70):
        found = _core.assign_briefly(rows[:n], centers, "euclidean", 1, int, True)
        np.testing.assert_equal(found, (labels[:n], squares[:n]))


@pytest.mark.parametrize("d", [2, 9])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_small_call_names_a_value_that_is_not_finite(value, d):
    for row in (0, 17, 39):
        good = np.random.default_rng(0).random((40, d))
        bad = good.copy()
        bad[row, -1] = value
        for rows, centers in [(bad, good[:3]), (good[:3], bad), (bad, bad)]:
            with pytest.raises(ValueError, match=f"row {row}"):
                kf.assign(rows, centers)


@pytest.mark.parametrize("d", [2, 9])
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_a_small_call_settles_squares_that_leave_float32(scale, d):
    rows = (scale * np.random.default_rng(0).random((40, d))).astype(np.float32)
    labels, squares = kf.assign(rows, rows[:3])
    exact = exact_sq_distances(rows, rows[:3])
    np.testing.assert_array_equal(labels, exact.argmin(axis=1))
    np.testing.assert_allclose(squares, exact.min(axis=1).astype(float), rtol=1e-6)


@pytest.mark.parametrize("kind", [np.int32, np.int64])
def test_a_small_update_checks_as_much_and_gives_the_same_bits(kind):
    """Giving `out` takes the general path."""
    X = np.random.default_rng(3).normal(size=(900, 6))
    labels = (np.arange(1800) % 7).astype(kind)
    for some in (labels[:900], labels[::2], labels[:900].astype(labels.dtype.newbyteorder())):
        expected = kf.update(X, some, 8, out=(np.empty((8, 6)), np.empty(8)))
        np.testing.assert_equal(kf.update(X, some, 8), expected)
    for bad in (-1, 8, np.iinfo(kind).min, np.iinfo(kind).max):
        with pytest.raises(ValueError, match=f"labels has {bad} at row 899"):
            kf.update(X, np.append(labels[:899], kind(bad)), 8)
    with pytest.raises(ValueError, match="labels has shape"):
        kf.update(X, labels, 8)
    X[5, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 5, column 2"):
        kf.update(X, labels[:900], 8)
