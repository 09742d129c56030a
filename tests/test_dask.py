"""Dask arrays on the local schedulers, against the same rows in memory."""

import pickle

import numpy as np
import pytest
from datasets import blobs, same_partition
from numpy.testing import assert_allclose, assert_array_equal

import kmeans_fast as kf

da = pytest.importorskip("dask.array")

X, TRUTH = blobs(1200, 5, 6, spread=0.2)
WEIGHTS = np.where(np.arange(1200) < 300, 0, np.arange(1200) % 4)
AWKWARD = ((0, 1, 299, 0, 700, 200, 0), (2, 3))


def spread(rows=X):
    return da.from_array(rows, AWKWARD)


def assert_same_fit(found, expected):
    assert isinstance(found.labels_, da.Array)
    assert_array_equal(found.labels_.compute(), expected.labels_, strict=True)
    assert found.cluster_centers_.dtype == expected.cluster_centers_.dtype
    assert_allclose(found.cluster_centers_, expected.cluster_centers_, rtol=1e-6, atol=1e-12)
    for name in [
        "inertia_",
        "total_ss_",
        "cluster_wcss_",
        "cluster_sizes_",
        "cluster_weights_",
        "n_iter_",
    ]:
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "u1"])
@pytest.mark.parametrize(
    ("metric", "weights", "tol"), [("euclidean", None, 0), ("cosine", WEIGHTS, 1e-3)]
)
def test_the_same_start_gives_the_same_fit(dtype, metric, weights, tol):
    rows = (20 * X + 100).astype(dtype)
    rows[500] = 0
    options = {"init": rows[:9], "metric": metric, "tol": tol}
    found = kf.KMeans(9, **options).fit(spread(rows), sample_weight=weights)
    assert_same_fit(found, kf.KMeans(9, **options).fit(rows, sample_weight=weights))


@pytest.mark.parametrize("init", ["k-means||", "random", lambda X, k, random_state: X[:k]])
def test_a_seed_gives_the_start_that_it_gives_in_memory(init):
    options = {"init": init, "n_init": 2, "random_state": 1, "refine": None}
    found = kf.KMeans(7, **options).fit(spread(), sample_weight=da.from_array(WEIGHTS, 500))
    assert_same_fit(found, kf.KMeans(7, **options).fit(X, sample_weight=WEIGHTS))


def test_blocks_that_are_read_for_every_pass_converge_far_from_the_origin():
    rows = X + 1e6
    found = kf.KMeans(8, init=rows[:8], tol=0).fit(spread() + 1e6)
    assert_same_fit(found, kf.KMeans(8, init=rows[:8], tol=0).fit(rows))


def test_empty_clusters_take_the_same_rows():
    rows = np.concatenate([X[:1100], np.repeat(9 * X[:5], 20, axis=0)])
    options = {"init": np.repeat(X[:2], 4, axis=0), "tol": 0}
    assert_same_fit(kf.KMeans(8, **options).fit(spread(rows)), kf.KMeans(8, **options).fit(rows))


def test_too_few_distinct_rows_warn():
    with pytest.warns(kf.ConvergenceWarning, match="only 6 distinct rows"):
        assert kf.KMeans(8, random_state=0).fit(spread(X[TRUTH])).inertia_ == 0


def test_the_default_refines_until_every_cluster_is_found():
    rows, truth = blobs(6000, 8, 40, spread=0.15, seed=3)
    array = da.from_array(rows, (2500, 8))
    found = {
        refine: sum(
            same_partition(kf.k_means(array, 40, refine=refine, random_state=s)[1].compute(), truth)
            for s in range(4)
        )
        for refine in ("auto", None)
    }
    assert found[None] < found["auto"] == 4


def test_a_frame_has_unknown_chunks_and_names():
    pd, dd = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    frame = dd.from_pandas(pd.DataFrame(X, columns=list("abcde")).assign(w=WEIGHTS), npartitions=3)
    rows, expected = frame[list("abcde")], kf.KMeans(6, init=X[:6])
    assert_same_fit(kf.KMeans(6, init=X[:6]).fit(rows.to_dask_array()), expected.fit(X))
    found = kf.KMeans(6, init=X[:6]).fit(rows, sample_weight=frame.w)
    assert_same_fit(found, expected.fit(X, sample_weight=WEIGHTS))
    assert list(found.feature_names_in_) == list("abcde")
    assert_allclose(found.score(rows), expected.score(X))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_a_model_answers_lazily(metric):
    model = kf.KMeans(6, metric=metric, random_state=0).fit(X)
    for method in model.predict, model.transform, model.outlier_scores:
        lazy, expected = method(spread()), method(X)
        assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
        assert_allclose(pickle.loads(pickle.dumps(lazy)).compute(), expected, atol=1e-9)
    for weights in None, 2, WEIGHTS:
        assert_allclose(model.score(spread(), None, weights), model.score(X, None, weights))


@pytest.mark.parametrize("n", [1200, 60_000])
def test_elbow_agrees_with_memory(n):
    rows, truth = blobs(n, 5, 4, spread=0.2)
    options = {"init": "k-means||", "random_state": 0, "sample_weight": 1 + np.arange(n) % 2}
    found = kf.elbow(da.from_array(rows, (n // 3, 5)), range(1, 7), **options)
    expected = kf.elbow(rows, range(1, 7), **options)
    assert found.best_k == expected.best_k == 4
    assert_allclose(found.wcss, expected.wcss, rtol=0.02)
    for name, scores in expected.scores.items():
        assert_allclose(found.scores[name][:3], scores[:3], rtol=1e-4)
    assert same_partition(found.model(4).labels_.compute(), truth)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows, weights: rows.__setitem__(([700, 701, 1100], 3), np.nan),
        lambda rows, weights: rows.__setitem__((1100, 4), 1e200),
        lambda rows, weights: rows.__imul__(1e-170),
        lambda rows, weights: weights.__setitem__(900, -1),
        lambda rows, weights: weights.fill(0),
    ],
)
def test_bad_values_get_the_error_that_they_get_in_memory(spoil):
    rows, weights = X.copy(), np.ones(len(X))
    spoil(rows, weights)
    with pytest.raises(ValueError) as expected:
        kf.KMeans(3, random_state=0).fit(rows, sample_weight=weights)
    with pytest.raises(ValueError) as found:
        kf.KMeans(3, random_state=0).fit(spread(rows), sample_weight=da.from_array(weights, 500))
    assert str(found.value) == str(expected.value)


def test_a_mask_survives_the_joining_of_columns():
    masked = da.ma.masked_equal(spread(), X[1100, 4])
    with pytest.raises(ValueError, match="NaN at row 1100, column 4"):
        kf.KMeans(3).fit(masked)


def test_a_lazy_answer_names_the_row_in_the_whole_array():
    rows = X.copy()
    rows[1100, 4] = np.inf
    labels = kf.KMeans(3).fit(X).predict(spread(rows))
    with pytest.raises(ValueError, match="infinity at row 1100, column 4"):
        labels.compute()


@pytest.mark.parametrize(
    "call",
    [
        lambda X: kf.KMeans(trim=0.1).fit(X),
        lambda X: kf.KMeans(metric="manhattan").fit(X),
        lambda X: kf.KMeans(refine="deep").fit(X),
        lambda X: kf.KMeans(init="random-partition").fit(X),
        lambda X: kf.KMeans(init="plain-k-means++").fit(X),
        lambda X: kf.KMeans(1, trim=0.1).fit(np.eye(5)).score(X),
        lambda X: kf.elbow(X, [2, 3], gap=True),
        lambda X: kf.MiniBatchKMeans().fit(X),
        lambda X: kf.BisectingKMeans().fit(X),
        lambda X: kf.silhouette_score(X, TRUTH),
        lambda X: kf.assign(X, np.eye(5)),
        lambda X: kf.update(X, TRUTH, 6),
        lambda X: kf.kmeans_plusplus(X, 6),
        lambda X: kf.trace(X, 6),
    ],
)
def test_what_cannot_be_honoured_says_so(call):
    with pytest.raises(ValueError, match="Dask"):
        call(spread())
