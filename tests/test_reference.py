"""The oracle itself, against a worked example and scikit-learn."""

import numpy as np
from datasets import blobs
from sklearn import cluster

from kmeans_fast import reference


def test_the_two_steps_on_a_worked_example():
    X = [[0, 0], [2, 0], [4, 3]]
    labels, squares = reference.assign(X, [[0, 0], [4, 0], [50, 50]])
    assert (labels.tolist(), squares.tolist()) == ([0, 0, 1], [0, 4, 9])
    centers, sizes = reference.update(X, labels, 3, [1, 3, 2])
    np.testing.assert_array_equal(centers, [[1.5, 0], [4, 3], [np.nan, np.nan]])
    assert sizes.tolist() == [4, 2, 0]


def test_a_weighted_fit_equals_scikit_learns():
    X, weights = blobs(800, 5, 9, spread=0.8)[0], np.linspace(0.1, 4, 800)
    start, _ = reference.kmeans_plusplus(X, 7, sample_weight=weights, random_state=3)
    run = reference.lloyd(X, start, sample_weight=weights)
    theirs = cluster.KMeans(7, tol=0, random_state=3).fit(X, sample_weight=weights)
    np.testing.assert_array_equal(run.labels, theirs.labels_)
    np.testing.assert_allclose(run.centers, theirs.cluster_centers_)
    np.testing.assert_allclose((run.inertia, run.n_iter), (theirs.inertia_, theirs.n_iter_))
