"""The two steps write into the caller's arrays, and `assign` takes weights."""

import numpy as np
import pytest
from datasets import blobs
from numpy.testing import assert_allclose, assert_array_equal

import kmeans_fast as kf
from kmeans_fast import reference

X, TRUTH = blobs(200, 3, 4)
WEIGHTS = np.arange(200.0) % 5


def test_a_callers_own_loop():
    centers, sizes = X[:4].copy(), np.empty(4)
    out = np.empty(200, np.int32), np.empty(200)
    for _ in range(20):
        labels, costs = kf.assign(X, centers, WEIGHTS, out=out)
        assert kf.update(X, labels, 4, WEIGHTS, out=(centers, sizes))[0] is centers
    expected = reference.lloyd(X, X[:4], sample_weight=WEIGHTS)
    assert labels is out[0]
    assert costs is out[1]
    assert_array_equal(labels, expected.labels)
    assert_allclose(centers, expected.centers)
    assert costs.sum() == pytest.approx(expected.inertia)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (np.empty(200, np.int32), "out must be a pair"),
        ((np.empty(200, np.int64), np.empty(200)), r"out\[0\] must be .* int32 array of shape"),
        ((np.empty(200, np.int32), np.empty(199)), r"out\[1\] must be .* shape \(200,\)"),
        ((np.empty(200, np.int32), np.empty(400)[::2]), "C-ordered"),
        ((np.empty(200, np.int32), np.frombuffer(bytes(1600))), "writable"),
        ((np.empty(200, np.int32), WEIGHTS), r"out\[1\] shares memory"),
        ((np.empty(200, np.int32), X.ravel()[:200]), r"out\[1\] shares memory"),
    ],
)
def test_unfit_arrays_are_refused(out, message):
    with pytest.raises(ValueError, match=message):
        kf.assign(X, X[:4], WEIGHTS, out=out)


def test_centres_may_not_overwrite_rows():
    with pytest.raises(ValueError, match=r"out\[0\] shares memory"):
        kf.update(X, TRUTH, 4, out=(X[:4], np.empty(4)))
