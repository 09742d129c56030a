"""The steps of a trace are those of a fit."""

from itertools import pairwise

import numpy as np
import pytest
from datasets import assert_nearest, blobs

import kmeans_fast as kf

X, _ = blobs(400, 2, 5)
WITH_EMPTY_CLUSTERS = np.array([[0, 0], [0, 0], [1, 1], [99, 99]])


@pytest.mark.parametrize("weights", [None, np.arange(len(X)) % 3])
@pytest.mark.parametrize("init", ["k-means++", "forgy", "random-partition", WITH_EMPTY_CLUSTERS])
def test_each_step_is_sound_and_the_last_is_the_fit(init, weights):
    steps = list(kf.trace(X, 4, init=init, random_state=0, sample_weight=weights))
    model = kf.KMeans(4, init=init, n_init=1, tol=0, refine=None, random_state=0)
    model.fit(X, sample_weight=weights)
    kinds = ["start", *["assign", "update"] * (model.n_iter_ - 1), "assign"]
    assert [step.kind for step in steps] == kinds
    assert steps[0].labels is steps[0].wcss is None
    np.testing.assert_array_equal(steps[-1].centers, model.cluster_centers_)
    np.testing.assert_array_equal(steps[-1].labels, model.labels_)
    for before, step in pairwise(steps):
        squares = ((X - step.centers[step.labels]) ** 2).sum(axis=1)
        assert step.wcss == pytest.approx((squares * (1 if weights is None else weights)).sum())
        assert step.wcss <= (before.wcss or np.inf) * (1 + 1e-12)
        if step.kind == "assign":
            np.testing.assert_array_equal(step.centers, before.centers)
            assert_nearest(X, step.centers, step.labels)
        else:
            np.testing.assert_allclose(step.centers, kf.update(X, step.labels, 4, weights)[0])


def test_a_trace_without_a_seed_can_be_read_twice():
    steps = kf.trace(X, 5, init="forgy")
    assert [step.wcss for step in steps] == [step.wcss for step in steps]


def test_max_iter_ends_on_an_assignment():
    steps = kf.trace(X, 5, init=X[:5], max_iter=1)
    assert [step.kind for step in steps] == ["start", "assign", "update", "assign"]


def test_errors():
    with pytest.raises(ValueError, match="init is 'best'"):
        kf.trace(X, 2, init="best")
    with pytest.raises(ValueError, match="NaN at row 2"):
        list(kf.trace([[0], [1], [np.nan]], 2, init=[[0], [1]]))
