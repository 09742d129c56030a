"""k-means|| in memory."""

import numpy as np
import pytest
from datasets import blobs, same_partition
from scipy import sparse

import kmeans_fast as kf

PLAIN = {"init": "k-means||", "refine": None, "random_state": 0}


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_it_reaches_every_distant_group(metric):
    X, truth = blobs(900, 6, 30, spread=1e-4)
    assert same_partition(kf.KMeans(30, metric=metric, **PLAIN).fit_predict(X), truth)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows_give_the_dense_result(metric):
    X, weights = blobs(600, 12, 9)[0].clip(0.3) - 0.3, np.arange(600) % 3
    model = kf.KMeans(9, metric=metric, **PLAIN)
    dense = model.fit_predict(X, sample_weight=weights)
    assert model.fit_predict(sparse.csr_array(X), sample_weight=weights).tolist() == dense.tolist()


def test_trimmed_rows_hold_no_centre():
    X, truth = blobs(1000, 3, 4, spread=0.01)
    X[:10] *= 1e3
    labels = kf.KMeans(4, trim=0.01, **PLAIN).fit_predict(X)
    assert (labels[:10] == -1).all()
    assert same_partition(labels[10:], truth[10:])


def test_trace_and_elbow_start_from_it():
    X, _ = blobs(500, 2, 5)
    expected = kf.KMeans(5, tol=0, **PLAIN).fit(X).inertia_
    assert list(kf.trace(X, 5, init="k-means||", random_state=0))[-1].wcss == expected
    np.testing.assert_allclose(kf.elbow(X, [5, 6], tol=0, **PLAIN).wcss[0], expected)
